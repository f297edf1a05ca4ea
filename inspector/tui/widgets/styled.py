"""A widget that draws `render`'s lines in the theme's colours."""

from rich.style import Style
from rich.text import Text
from textual.strip import Strip
from textual.widget import Widget

from inspector.render.text import ROLES, segments

# The app has these, since Textual would match the stylesheet against each again at every change of a widget's focus.
ROLE_CLASSES = {f"role--{role}" for role in ROLES}
_ROLES_WITH_A_BACKGROUND = ("added-word", "removed-word", "match", "chosen")


class Styled(Widget):
    _palette: dict[str, Style] | None = None

    def notify_style_update(self) -> None:
        super().notify_style_update()
        self._palette = None

    @property
    def palette(self) -> dict[str, Style]:
        if self._palette is None:
            self._palette = {}
            for role in ROLES:
                style = self.app.get_component_styles(f"role--{role}").rich_style
                if role not in _ROLES_WITH_A_BACKGROUND:  # so that the cursor shows through
                    style = style.without_color + Style(color=style.color)
                self._palette[role] = style
        return self._palette

    def strip(self, text: Text, width: int, highlight: Style | None = None) -> Strip:
        base = self.rich_style + highlight
        return Strip(segments(text, self.palette, base)).adjust_cell_length(width, base)

"""A widget that draws `render`'s lines in the theme's colours."""

from typing import ClassVar

from rich.style import Style
from rich.text import Text
from textual.strip import Strip
from textual.widget import Widget

from inspector.render.text import ROLES, segments

_ROLES_WITH_A_BACKGROUND = ("added-word", "removed-word", "match", "chosen")


class Styled(Widget):
    COMPONENT_CLASSES: ClassVar[set[str]] = {f"role--{role}" for role in (*ROLES, "cursor")}
    _palette: dict[str, Style] | None = None

    def notify_style_update(self) -> None:
        super().notify_style_update()
        self._palette = None

    @property
    def palette(self) -> dict[str, Style]:
        if self._palette is None:
            self._palette = {}
            for role in (*ROLES, "cursor"):
                style = self.get_component_rich_style(f"role--{role}")
                if role != "cursor" and role not in _ROLES_WITH_A_BACKGROUND:  # so that the cursor shows through
                    style = style.without_color + Style(color=style.color)
                self._palette[role] = style
        return self._palette

    def strip(self, text: Text, width: int, is_cursor: bool = False) -> Strip:
        base = self.rich_style + self.palette["cursor"] if is_cursor else self.rich_style
        return Strip(segments(text, self.palette, base)).adjust_cell_length(width, base)

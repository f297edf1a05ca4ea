"""The line under the panes that gives the doctor's cause. It takes no room while there is none."""

from typing import TYPE_CHECKING

from textual.strip import Strip

from inspector.render.text import line
from inspector.tui.keys import shown_key
from inspector.tui.widgets.styled import Styled

if TYPE_CHECKING:
    from inspector.api.checks import Finding

# On a narrower screen the cause needs all the room.
_ROOM_FOR_A_HINT = 100


class CauseBar(Styled):
    def __init__(self) -> None:
        super().__init__(id="cause")
        self.display = False
        self._finding: Finding | None = None
        self._hint = ("", "")

    def show_finding(self, finding: "Finding | None", hint: tuple[str, str]) -> None:
        if (finding, hint) != (self._finding, self._hint):
            self._finding, self._hint, self.display = finding, hint, finding is not None
            self.refresh()

    def render_line(self, y: int) -> Strip:
        width = self.size.width
        if self._finding is None:
            return Strip.blank(width, self.rich_style)
        from inspector.render.findings import finding_line

        key, meaning = self._hint
        hint = (
            line("  ", (shown_key(self.screen, key), "key"), (f" {meaning}", "dim"))
            if width >= _ROOM_FOR_A_HINT
            else line()
        )
        return self.strip(line(" ", finding_line(self._finding, width - 2 - hint.cell_len), hint), width)

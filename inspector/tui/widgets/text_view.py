"""Lines of text to read, already wrapped."""

from collections.abc import Callable

from rich.text import Text

from inspector.render.text import line
from inspector.tui.widgets.line_list import LineList


class TextView(LineList[str | Text]):
    def draw(self, item: str | Text, part: int, width: int) -> Text:
        return line(item)

    def searchable(self) -> Callable[[str | Text], str]:
        return str

    def action_move(self, distance: int) -> None:
        """The text moves at once, as in a pager."""
        self.scroll_relative(y=distance, animate=False, immediate=True)
        super().action_move(distance)

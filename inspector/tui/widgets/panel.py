"""A framed area that shows a few lines about the selected row."""

from collections.abc import Callable, Iterable

from rich.text import Text
from textual.strip import Strip

from inspector.render.text import line
from inspector.tui.widgets.styled import Styled

# Given the width and the height.
Drawing = Callable[[int, int], Iterable[Text]]


class Panel(Styled):
    def __init__(self, id: str) -> None:
        super().__init__(id=id)
        self._drawing: Drawing = lambda _width, _height: ()
        self._lines: list[Text] | None = None

    def show(self, drawing: Drawing) -> None:
        self._drawing, self._lines = drawing, None
        self.refresh()

    def on_resize(self) -> None:
        self.show(self._drawing)

    def render_line(self, y: int) -> Strip:
        if self._lines is None:
            self._lines = list(self._drawing(self.size.width - 2, self.size.height))
        return self.strip(line(" ", self._lines[y] if y < len(self._lines) else ""), self.size.width)

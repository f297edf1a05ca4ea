"""A single line at the top or the bottom of a screen."""

from rich.text import Text
from textual.strip import Strip

from inspector.render.text import Part, between, line, width_of
from inspector.tui.widgets.styled import Styled


class Bar(Styled):
    def __init__(self, id: str) -> None:
        super().__init__(id=id)
        self.left = self.right = Text()

    def show(self, left: Part, right: Part = "") -> None:
        if (line(left), line(right)) != (self.left, self.right):
            self.left, self.right = line(left), line(right)
            self.refresh()

    def show_keys(self, keys: list[tuple[str, str]], always: list[tuple[str, str]]) -> None:
        """As many of `keys` as fit beside `always`."""
        right = _hints(always)
        room = (self.size.width or self.app.size.width) - width_of(right.plain) - 4
        while width_of(_hints(keys).plain) > room and keys:
            keys = keys[:-1]
        self.show(_hints(keys), right)

    def render_line(self, y: int) -> Strip:
        width = self.size.width
        return self.strip(line(" ", between(self.left, self.right, width - 2)), width)


def _hints(keys: list[tuple[str, str]]) -> Text:
    parts: list[Part] = []
    for key, meaning in keys:
        parts += ["  " if parts else "", (key, "key"), (f" {meaning}", "dim")]
    return line(*parts)

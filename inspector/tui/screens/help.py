"""The keys, taken from the bindings of the screen below, and what the marks mean."""

from collections.abc import Iterable, Iterator
from itertools import accumulate, zip_longest
from typing import Any, ClassVar

from rich.text import Text
from textual.app import App, ComposeResult
from textual.binding import Binding, BindingType
from textual.dom import DOMNode
from textual.screen import Screen

from inspector.render.text import fit, line, wrap
from inspector.render.threads import INFERRED_DONE, STATUS_MARKS
from inspector.tui.keys import declared_bindings, key_name, keys_of
from inspector.tui.screens.base import BaseScreen
from inspector.tui.side_screens import SIDE_SCREENS
from inspector.tui.topics import TOPICS
from inspector.tui.widgets.line_list import LineList
from inspector.tui.widgets.text_view import TextView

_KEY_WIDTH = 13
_COLUMN_WIDTH = 74
_WIDEST_COLUMN = 92
_GUTTER = 3
_FRAME = 5
_REMAPPING = (
    "The word at the right of a key is its id. Give it other keys under [keys] in ~/.config/lgi/config.toml, or under "
    "[tool.lgi.keys] in pyproject.toml:",
    'next-turn = "ctrl+n"',
)
_MOUSE = Binding("click", "", "Select a row, a tab or ▸; twice, open it")
_MARKS = (
    (STATUS_MARKS["done"], "Done"),
    (STATUS_MARKS["failed"], "Failed: a task raised an error"),
    (STATUS_MARKS["interrupted"], "Interrupted: waiting for an answer"),
    (STATUS_MARKS["unfinished"], "Unfinished: work is left, with no error. It may be running now"),
    (STATUS_MARKS["pending"], "A task that is due and has not finished"),
    (("✓?", "good"), f"Probably done. {INFERRED_DONE}"),
    (("○", "dim"), "A step that changed nothing, or a middleware's that left the messages alone"),
    (("▾ ───", "bar"), "A turn: its time, how long it ran, its tokens and their estimated cost"),
    (("→ ←", "dim"), "A call to a tool, and its result"),
    (("‖ ✗", "dim"), "Dimmed: a question that was answered, or an error that the run got past"),
    (("f()", "node"), "A call to the tool f. f(name) ran the subagent of that name"),
    (("!", "bad"), "A row that cannot be read"),
    (("▲", "warning"), "The doctor has found something here; D says what"),
    (("◆", "warning"), "The marked step, which Diff compares with"),
    (("≈", "warning"), "Inferred from writes, and not stored in the checkpoint"),
    (("⋯", "dim"), "Several supersteps, of which only the last was saved"),
    (("size", "dim"), "The checkpoint's stored bytes, without its writes; Δ is the change"),
    (("took", "dim"), "Time since the parent, with any wait for an answer or a retry"),
)


def own_bindings(node: DOMNode, stop_at: type = DOMNode) -> Iterator[Binding]:
    """Those of `declared_bindings` that a user can be told of."""
    for binding in declared_bindings(type(node), stop_at):
        if binding.description and (
            not isinstance(node, App) or node.check_action(binding.action.partition("(")[0], ())
        ):
            yield binding


class HelpScreen(BaseScreen):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("q,question_mark", "leave", "Close", id="help-close")]
    ALWAYS_HINTED: ClassVar = [("esc", "back")]

    def __init__(self, below: Screen[Any]) -> None:
        super().__init__()
        self._below = below
        self._focused_below = below.focused
        self.view = TextView(self.jobs, "text")
        self.view.border_title = "Help"

    def compose(self) -> ComposeResult:
        yield self.view
        yield self.footer

    def hints(self) -> list[tuple[str, str]]:
        return [("j/k", "scroll"), ("/", "search")]

    def on_resize(self) -> None:
        width = self.app.size.width - _FRAME
        is_wide = width >= 2 * _COLUMN_WIDTH
        column = width // 2 if is_wide else width
        sections = list(self._sections(max(min(column, _WIDEST_COLUMN) - _KEY_WIDTH - 2 - _GUTTER * is_wide, 10)))
        self.view.set_items(_side_by_side(sections, column) if is_wide else [row for rows in sections for row in rows])

    def _sections(self, width: int) -> Iterator[list[Text]]:
        for title, bindings in self._topics().items():
            if bindings:
                yield _section(
                    title, [((self._keys(key), "key"), key.description, key.id or "") for key in bindings], width
                )
        yield _section("Marks", [(sign, meaning, "") for sign, meaning in _MARKS], width)
        yield _section("Your own keys", [(("", ""), text, "") for text in _REMAPPING], width)

    def _keys(self, binding: Binding) -> str:
        return " ".join(map(key_name, keys_of(self, binding)))

    def _topics(self) -> dict[str, list[Binding]]:
        pane = self._focused_below
        own = list(own_bindings(self._below))
        taken = {key for binding in own for key in binding.key.split(",")}
        shared = [binding for binding in own_bindings(self.app) if binding.key not in taken]
        # The other screens open a topic, and the keys that end the app close the list.
        screens = [binding for binding in shared if binding.id in SIDE_SCREENS]
        bindings = [*screens, *own, *(binding for binding in shared if binding not in screens)]
        return {
            "Here": [
                *(own_bindings(pane, stop_at=LineList) if pane else ()),
                *(key for key in bindings if not key.group),
            ],
            **{topic.description: [key for key in bindings if key.group == topic] for topic in TOPICS},
            "Moving": [*(binding for binding in LineList.BINDINGS if isinstance(binding, Binding)), _MOUSE],
        }


def _section(title: str, meanings: Iterable[tuple[tuple[str, str], str, str]], width: int) -> list[Text]:
    """Each meaning is with its binding's id."""
    rows = [line((title, "strong"))]
    for (sign, role), meaning, name in meanings:
        parts = list(wrap(meaning, width))
        parts += [""] * (len(parts[-1]) + len(name) + 2 > width and bool(name))
        for number, part in enumerate(parts, 1):
            shown = name.rjust(width - len(part)) if name and number == len(parts) else ""
            rows.append(line((f"  {sign * (number == 1):<{_KEY_WIDTH - 1}} ", role), part, (shown, "dim")))
    return [*rows, line("")]


def _side_by_side(sections: list[list[Text]], width: int) -> list[Text]:
    """Two columns, as even as whole sections allow."""
    rows = [row for section in sections for row in section]
    middle = min(accumulate(map(len, sections)), key=lambda end: abs(2 * end - len(rows)))
    pairs = zip_longest(rows[:middle], rows[middle:], fillvalue=line(""))
    return [line(fit(left, width), right) for left, right in pairs]

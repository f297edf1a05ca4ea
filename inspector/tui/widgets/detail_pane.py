"""The tabbed outline of the selected step. Its cursor and folds stay on their fields as the step changes."""

from collections.abc import Callable
from functools import partial
from typing import ClassVar, NamedTuple

from textual.binding import Binding, BindingType
from textual.content import Content

from inspector.render.details import unreadable
from inspector.render.entries import Address, Row, flatten
from inspector.render.safe import safe
from inspector.support.errors import InspectorError
from inspector.support.paths import Path
from inspector.tui.jobs import Jobs
from inspector.tui.selection import Reading, Selected, Selection
from inspector.tui.tabs import TABS
from inspector.tui.widgets.outline_list import OutlineList, nearest
from inspector.tui.widgets.tab_title import tab_title

_ROOM_FOR_TABS = sum(len(name) + 2 for name in TABS) + 6


class Page(NamedTuple):
    rows: list[Row]
    caption: str


class DetailPane(OutlineList):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("enter", "open", "Read the value in full", id="read")]
    HINTS: ClassVar = [
        ("enter", "read all"),
        ("h/l", "fold"),
        ("J/K", "step"),
        ("e", "edit"),
        ("B", "blame"),
        ("[/]", "tab"),
        ("</>", "change"),
        ("p", "pin"),
        ("y", "copy"),
        ("/", "search"),
        ("+", "zoom"),
    ]

    def __init__(self, selection: Selection, jobs: Jobs) -> None:
        super().__init__(jobs, "details")
        self._selection = selection
        self.tab = next(iter(TABS))
        self._folds_by_tab: dict[str, dict[Address, bool]] = {tab: {} for tab in TABS}
        self.folds = self._folds_by_tab[self.tab]
        # Where the user left the cursor. It is kept through steps at which that field does not exist.
        self._wanted: dict[str, Address] = {}
        self._wanted_path: Path | None = None
        self._width_made_for = 0
        self._show_tabs()

    @property
    def field(self) -> Path | None:
        """The field of the state that is under the cursor."""
        return self.current.entry.path if self.current and TABS[self.tab].has_fields else None

    def plan(self, selected: Selected) -> Reading:
        tab, folds = TABS[self.tab], dict(self.folds)
        width = self._width_made_for = self.entry_width

        def read() -> Callable[[], None]:
            try:
                entries = list(tab.entries(selected, width))
            except InspectorError as error:
                entries = unreadable(error, width)
            return partial(self._show, Page(list(flatten(entries, folds)), tab.caption(selected)), "")

        return read

    def show_nothing(self, notice: str) -> None:
        self._show(Page([], ""), notice)

    def _show(self, page: Page, notice: str) -> None:
        self.empty_notice = notice
        path, self._wanted_path = self._wanted_path, None
        if path and (row := _row_about(page.rows, path)):
            self._wanted[self.tab] = row.address
        wanted = self._wanted.get(self.tab)
        if wanted is None:
            self.set_items(page.rows, len(page.rows) - 1 if TABS[self.tab].opens_at_its_end else 0)
        else:
            was_there = self.current is not None and self.current.address == wanted
            self.set_items(page.rows, nearest(page.rows, wanted), hold_place=was_there)
            self.reveal_cursor()
        self.border_subtitle = Content(safe(page.caption))

    def forget_places(self) -> None:
        self._wanted.clear()

    def reveal(self, tab: str, address: Address) -> None:
        self._wanted[tab] = address
        self._folds_by_tab[tab].update({address[:length]: True for length in range(1, len(address) + 1)})
        self.action_tab(tab)

    def aim_at(self, path: Path) -> None:
        """Put the cursor on this field when the next page comes."""
        self._wanted_path = path

    def action_tab(self, tab: str) -> None:
        self.tab, self.folds = tab, self._folds_by_tab[tab]
        self._show_tabs()
        self._selection.publish()

    def _show_tabs(self) -> None:
        self.border_title = tab_title("4 ", TABS, self.tab, is_tight=self.size.width < _ROOM_FOR_TABS)

    def cycle_tab(self, direction: int) -> None:
        names = list(TABS)
        self.action_tab(names[(names.index(self.tab) + direction) % len(names)])

    def cursor_moved(self) -> None:
        if self.current:
            self._wanted[self.tab] = self.current.address

    def on_resize(self) -> None:
        self._show_tabs()
        if self.size.width and self.entry_width != self._width_made_for:
            self._selection.publish()

    def action_open(self) -> None:
        self.action_read()


def _row_about(rows: list[Row], path: Path) -> Row | None:
    """The row of that field, or else of the nearest one that holds it or is in it."""
    related = [row for row in rows if (own := row.entry.path) and own[: len(path)] == path[: len(own)]]
    return min(related, key=lambda row: abs(len(row.entry.path or ()) - len(path)), default=None)

"""The tabbed outline of the selected step. Its cursor and folds stay on their fields as the step changes."""

from collections.abc import Callable
from functools import partial
from itertools import chain
from typing import ClassVar, NamedTuple

from textual.binding import Binding, BindingType
from textual.content import Content
from textual.message import Message

from inspector.render.details import unreadable
from inspector.render.entries import Address, Row, flatten
from inspector.render.safe import safe
from inspector.support.errors import InspectorError
from inspector.support.keys import Key
from inspector.support.paths import Path
from inspector.tui.jobs import Jobs
from inspector.tui.report import Report
from inspector.tui.screens.viewer import ViewerScreen
from inspector.tui.selection import Reading, Selected, Selection
from inspector.tui.tabs import TABS
from inspector.tui.tabs.tab import Room
from inspector.tui.widgets.outline_list import OutlineList, nearest
from inspector.tui.widgets.tab_title import tab_title

# What the border keeps of its title's line.
_CORNERS = 4
_ROOM_FOR_TWO_COLUMNS = 110
_SHORT_NAMES = {name: tab.short_name for name, tab in TABS.items() if tab.short_name}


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

    class Led(Message):
        """The user chose an entry that leads to a step, or to a list of them."""

        def __init__(self, to: Key | Report) -> None:
            super().__init__()
            self.to = to

    def __init__(self, selection: Selection, jobs: Jobs) -> None:
        super().__init__(jobs, "details")
        self._selection = selection
        self.tab = self._shown_tab = next(iter(TABS))
        self._folds_by_tab: dict[str, dict[Address, bool]] = {tab: {} for tab in TABS}
        self.folds = self._folds_by_tab[self.tab]
        # Where the user left the cursor. It is kept through steps at which that field does not exist.
        self._wanted: dict[str, Address] = {}
        self._wanted_path: Path | None = None
        self._made_for = Room(0, 0)
        self._plain_tabs: set[str] = set()
        # Whether the terminal is.
        self.is_wide = False
        self._show_tabs()

    @property
    def field(self) -> Path | None:
        """The field of the state that is under the cursor."""
        return self.current.entry.path if self.current and TABS[self.tab].has_fields else None

    def plan(self, selected: Selected) -> Reading:
        tab, folds = TABS[self.tab], dict(self.folds)
        room = self._made_for = self._room

        def read() -> Callable[[], None]:
            caption = ""
            try:
                entries, caption = tab.page(selected, room)
                entries = list(entries)
            except InspectorError as error:
                entries = unreadable(error, room.width)
            return partial(self._show, Page(list(flatten(entries, folds)), caption), "")

        return read

    def show_nothing(self, notice: str) -> None:
        self._show(Page([], ""), notice)

    def _show(self, page: Page, notice: str) -> None:
        self.empty_notice = notice
        path, self._wanted_path = self._wanted_path, None
        if path and (row := _row_about(page.rows, path)):
            self._wanted[self.tab] = row.address
        wanted = self._wanted.get(self.tab)
        current = [place for place, row in enumerate(page.rows) if row.entry.is_current]
        if current:
            top = self.scroll_offset.y if self._shown_tab == self.tab else 0
            self.set_items(page.rows, next((n for n in current if page.rows[n].address == wanted), current[0]))
            self._scroll_lines(top)
            self._reveal_around_cursor()
        elif wanted is None:
            first = next((place for place, row in enumerate(page.rows) if not row.entry.is_decoration), 0)
            self.set_items(page.rows, len(page.rows) - 1 if TABS[self.tab].opens_at_its_end else first)
        else:
            was_there = self.current is not None and self.current.address == wanted
            self.set_items(page.rows, nearest(page.rows, wanted), hold_place=was_there)
            self.reveal_cursor()
        self._shown_tab = self.tab
        self.border_subtitle = Content(safe(page.caption))

    def _reveal_around_cursor(self) -> None:
        margin = min(self.page_size // 3, 4)
        self._scroll_lines(min(max(self.top, self.cursor + margin + 1 - self.page_size), self.cursor - margin))

    @property
    def _room(self) -> Room:
        is_wide = self.is_wide or self.entry_width >= _ROOM_FOR_TWO_COLUMNS
        return Room(self.entry_width, self.size.height, is_wide, self.tab in self._plain_tabs)

    @property
    def view_hints(self) -> list[tuple[str, str]]:
        """The key for the tab's other view, and that view's name."""
        tab, room = TABS[self.tab], self._room
        return [("v", tab.views[not room.is_plain])] if tab.views and (room.is_wide or not tab.needs_width) else []

    def switch_view(self) -> None:
        self._plain_tabs ^= {self.tab}
        self._selection.publish()

    def action_read(self) -> None:
        if self.current:
            self.app.push_screen(ViewerScreen(self.current.entry, is_raw=self.tab in self._plain_tabs))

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
        self.border_title = tab_title("4 ", TABS, self.tab, self.size.width - _CORNERS, _SHORT_NAMES)

    def cycle_tab(self, direction: int) -> None:
        names = list(TABS)
        self.action_tab(names[(names.index(self.tab) + direction) % len(names)])

    def cursor_moved(self) -> None:
        if self.current:
            self._wanted[self.tab] = self.current.address

    def on_resize(self) -> None:
        self._show_tabs()
        if self.size.width and self._room != self._made_for:
            self._selection.publish()

    def move_to(self, index: int) -> None:
        rows, index = self.items, max(min(index, len(self.items) - 1), 0)
        onward, back = range(index, len(rows)), range(index, -1, -1) if rows else range(0)
        places = chain(onward, back) if index > self.cursor else chain(back, onward)
        super().move_to(next((place for place in places if not rows[place].entry.is_decoration), index))

    def action_open(self) -> None:
        self._follow(0, self.action_read)

    def action_fold(self, is_open: bool) -> None:
        self._follow(1 if is_open else -1, partial(super().action_fold, is_open))

    def _follow(self, direction: int, otherwise: Callable[[], None]) -> None:
        leads_to, row = TABS[self._shown_tab].leads_to, self.current
        if leads_to is None or row is None:
            otherwise()
            return

        def go(to: Key | Report | str | None) -> None:
            if to is None:
                otherwise()
            elif isinstance(to, str):
                self.notify(to, severity="warning", timeout=2)
            else:
                self._wanted[self._shown_tab] = row.address
                self.post_message(self.Led(to))

        self.jobs.run("follow", partial(leads_to, row.entry, direction), go)


def _row_about(rows: list[Row], path: Path) -> Row | None:
    """The row of that field, or else of the nearest one that holds it or is in it."""
    related = [row for row in rows if (own := row.entry.path) and own[: len(path)] == path[: len(own)]]
    return min(related, key=lambda row: abs(len(row.entry.path or ()) - len(path)), default=None)

"""The tabbed outline of the selected step. Its cursor and folds stay on their fields as the step changes."""

from collections.abc import Callable
from typing import ClassVar, NamedTuple

from rich.text import Text
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.message import Message

from inspector.render.entries import INDENT, Address, Entry, Row, flatten
from inspector.render.safe import safe
from inspector.render.text import between
from inspector.tui.jobs import Jobs
from inspector.tui.screens.viewer import ViewerScreen
from inspector.tui.tabs import TABS, Selection, Tab, caption_for, entries_for
from inspector.tui.widgets.line_list import GUTTER, LineList
from inspector.tui.widgets.tab_title import tab_title

_SCROLLBAR = 1


class Page(NamedTuple):
    entries: list[Entry]
    rows: list[Row]
    caption: str


class DetailPane(LineList[Row]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("l,right", "fold(True)", "Unfold", id="unfold"),
        Binding("h,left", "fold(False)", "Fold, or go to the parent", id="fold"),
        Binding("space", "toggle_fold", "Fold or unfold", id="toggle"),
        Binding("enter", "open", "Read the value in full", id="read"),
    ]
    HINTS: ClassVar = [
        ("enter", "read all"),
        ("h/l", "fold"),
        ("J/K", "step"),
        ("[/]", "tab"),
        ("y", "copy"),
        ("Y", "path"),
        ("/", "search"),
        ("+", "zoom"),
    ]

    class Outdated(Message):
        """The tab or the width has changed, so the page must be made again."""

    def __init__(self, jobs: Jobs) -> None:
        super().__init__(jobs, "details")
        self.tab: Tab = "Diff"
        self._page = Page([], [], "")
        self._folds: dict[Tab, dict[Address, bool]] = {tab: {} for tab in TABS}
        # Where the user left the cursor. It is kept through steps at which that field does not exist.
        self._wanted: dict[Tab, Address] = {}
        self._width_made_for = 0
        self._title_tabs()

    def plan(self, selection: Selection) -> Callable[[], Page]:
        """The work of making this tab's page, to be run in a job."""
        tab, folds = self.tab, dict(self._folds[self.tab])
        width = self._width_made_for = self._entry_width

        def make() -> Page:
            entries = entries_for(tab, selection, width)
            return Page(entries, list(flatten(entries, folds)), caption_for(tab, selection))

        return make

    def show(self, page: Page, notice: str = "") -> None:
        self.jobs.cancel("fold")
        self._page, self.empty_notice = page, notice
        wanted = self._wanted.get(self.tab)
        if wanted is None:  # a conversation is read from its end
            self.set_items(page.rows, len(page.rows) - 1 if self.tab == "Messages" else 0)
        else:
            was_there = self.current is not None and self.current.address == wanted
            self.set_items(page.rows, _nearest(page.rows, wanted), hold_place=was_there)
            self.reveal_cursor()
        self.border_subtitle = Content(safe(page.caption))

    def forget_places(self) -> None:
        self._wanted.clear()

    def reveal(self, tab: Tab, address: Address) -> None:
        self._wanted[tab] = address
        self._folds[tab].update({address[:length]: True for length in range(1, len(address) + 1)})
        self.action_tab(tab)

    def action_tab(self, tab: Tab) -> None:
        self.tab = tab
        self._title_tabs()
        self.post_message(self.Outdated())

    def cycle_tab(self, direction: int) -> None:
        self.action_tab(TABS[(TABS.index(self.tab) + direction) % len(TABS)])

    def cursor_moved(self) -> None:
        if self.current:
            self._wanted[self.tab] = self.current.address

    def draw(self, item: Row, part: int, width: int) -> Text:
        return between(item.label, item.entry.note, width)

    def searchable(self) -> Callable[[Row], str]:
        return lambda row: f"{row.label.plain}\n{row.hidden_text}"

    def on_resize(self) -> None:
        if self.size.width and self._entry_width != self._width_made_for:
            self.post_message(self.Outdated())

    def action_fold(self, is_open: bool) -> None:
        row = self.current
        if row is None:
            return
        if row.entry.can_open and is_open != row.is_open:
            self._wanted[self.tab] = row.address
            self._folds[self.tab][row.address] = is_open
            page, folds = self._page, dict(self._folds[self.tab])

            def refold() -> Page:
                return page._replace(rows=list(flatten(page.entries, folds)))

            def show(refolded: Page) -> None:
                self.show(refolded)
                self.reveal_below(self.cursor + len(refolded.rows) - len(page.rows))

            if is_open and row.entry.is_heavy:
                self.jobs.run("fold", refold, show, label="opening")
            else:
                show(refold())
        elif is_open and row.is_open:
            self.action_move(1)
        elif not is_open and len(row.address) > 1:
            self.move_to(_nearest(self._page.rows, row.address[:-1]))

    def action_toggle_fold(self) -> None:
        if self.current and self.current.entry.can_open:
            self.action_fold(not self.current.is_open)

    def action_open(self) -> None:
        if self.current:
            self.app.push_screen(ViewerScreen(self.current.entry))

    @property
    def _entry_width(self) -> int:
        """Leaves room for the scrollbar even when there is none, so that its coming rewraps nothing."""
        return max(self.size.width - GUTTER - _SCROLLBAR - INDENT, 16)

    def _title_tabs(self) -> None:
        self.border_title = tab_title("4 ", TABS, self.tab)


def _nearest(rows: list[Row], address: Address) -> int:
    """The row at an address or, failing that, the closest one above it in the outline."""
    best, depth = 0, 0
    for place, row in enumerate(rows):
        if len(row.address) > depth and address[: len(row.address)] == row.address:
            best, depth = place, len(row.address)
    return best

"""The main screen's keys for following a value and for finding fault."""

from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar

from textual.binding import Binding, BindingType

from inspector.analysis.finding import Finding
from inspector.analysis.provenance.tracking import Tracker, nearest_change
from inspector.codec.channels import is_bookkeeping
from inspector.history.database import Database
from inspector.history.thread import Thread
from inspector.support.keys import Key
from inspector.support.paths import Path
from inspector.tui.marks import QUICK_BYTES, examine, flagged_steps
from inspector.tui.messages import Inquiry
from inspector.tui.screens.main import MainScreen
from inspector.tui.widgets.line_list import LineList

_THREAD, _FILE = "this thread", "all threads"


class InvestigatingScreen(MainScreen):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("B", "blame", "Blame: every step that changed this field", id="blame"),
        Binding("less_than_sign", "change(-1)", "Go to this field's previous change", id="previous-change"),
        Binding("greater_than_sign", "change(1)", "Go to this field's next change", id="next-change"),
        Binding("p", "pin", "Pin this field in view, or unpin it", id="pin"),
        Binding("c", "compare", "Compare this branch with the marked or the other one", id="compare"),
        Binding("T", "stats", "Time and tokens by node", id="stats"),
    ]

    def __init__(self, database: Database, thread_id: str | None = None, owns_database: bool = False) -> None:
        super().__init__(database, thread_id, owns_database)
        self._examined: Thread | None = None
        self._has_examined_file = False
        # The field last jumped along. It is kept while the cursor stays, since Diff may have no row for it.
        self._followed: tuple[object, Tracker] | None = None

    def tick(self) -> None:
        super().tick()
        thread = self.timeline.thread
        if thread is None or thread is self._examined or self.jobs.lanes - {"watch"}:
            return
        is_whole = not self._has_examined_file and self.file_bytes <= QUICK_BYTES
        self._examined, self._has_examined_file = thread, True
        if is_whole or thread.size <= QUICK_BYTES:
            only = None if is_whole else thread.id
            self.jobs.run(
                "examine", partial(examine, self.database, only), partial(self.flag, only), failed=lambda _: None
            )

    def flag(self, thread_id: str | None, findings: list[Finding]) -> None:
        """The findings are all that there are, of one thread or of the file."""
        kept = (
            {} if thread_id is None else {id_: keys for id_, keys in self.threads.flagged.items() if id_ != thread_id}
        )
        self.threads.flagged = self.timeline.flagged = kept | flagged_steps(findings)
        self.threads.refresh()
        self.timeline.refresh()

    def search_scopes(self, pane: LineList[Any]) -> list[str]:
        if pane is self.threads:
            return ["filter", _FILE]
        return [_THREAD, _FILE, "rows"] if pane is self.timeline else ["rows", _THREAD, _FILE]

    def search_values(self, scope: str, text: str, is_regex: bool) -> None:
        from inspector.tui.inquiries import search_screen

        self.post_message(
            Inquiry(search_screen(self.database, self.timeline.thread if scope == _THREAD else None, text, is_regex))
        )

    def _with_field(self, act: Callable[[Thread, Key, Path], object], state_only: bool = True) -> None:
        thread, row, path = self.timeline.thread, self.timeline.current, self.field
        if path and state_only and is_bookkeeping(str(path[0])):
            self.notify("This is not part of the state. Choose a field at a later step.", severity="warning", timeout=3)
        elif thread and row and path:
            act(thread, row.key, path)
        else:
            self.notify("Put the cursor on a field of the state first, in pane 3 or 4.", severity="warning", timeout=3)

    def action_blame(self) -> None:
        from inspector.tui.inquiries import blame_screen

        self._with_field(lambda *field: self.post_message(Inquiry(blame_screen(self.database, *field))))

    def action_pin(self) -> None:
        def pinned(tracker: Tracker) -> None:
            self.pins.toggle(tracker)
            self.lay_out_panes()
            self.show_step()

        self._with_field(
            lambda *field: self.jobs.run("field", partial(Tracker.latest, *field), pinned, label="reading")
        )

    def action_change(self, direction: int) -> None:
        def jump(thread: Thread, key: Key, path: Path) -> None:
            followed = self._followed[1] if self._followed and self._followed[0] == self._cursors else None

            def look() -> tuple[Tracker, tuple[Key, Path] | None]:
                tracker = followed or Tracker.latest(thread, key, path)
                return tracker, nearest_change(thread, key, tracker, direction)

            self.jobs.run("field", look, arrive, label="looking for a change")

        def arrive(result: tuple[Tracker, tuple[Key, Path] | None]) -> None:
            tracker, found = result
            self._followed = (self._cursors, tracker)
            if found is None:
                self.notify(f"No {'later' if direction > 0 else 'earlier'} step on this branch changes it.", timeout=2)
            else:
                self.details.aim_at(found[1])
                self.timeline.go_to(found[0])

        self._with_field(jump)

    @property
    def _cursors(self) -> object:
        """Changes when the user chooses another field."""
        return self.details.moves, self.channels.moves, self.threads.moves, self.pane is self.channels

    def action_compare(self) -> None:
        from inspector.tui.inquiries import comparison_screen

        if self.timeline.thread and self.timeline.current:
            screen = comparison_screen(self.database, self.timeline.thread, self.timeline.current.key, self.marked)
            self.post_message(Inquiry(screen))

    def action_stats(self) -> None:
        from inspector.tui.inquiries import stats_screen

        if self.timeline.thread:
            self.post_message(Inquiry(stats_screen(self.database, self.timeline.thread)))

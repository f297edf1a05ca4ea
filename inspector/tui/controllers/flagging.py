"""Running the doctor unasked, for the marks beside threads and steps, and the line that says what is wrong."""

from typing import TYPE_CHECKING

from inspector.api.views import ThreadView
from inspector.tui.controllers.controller import Controller
from inspector.tui.controllers.following import Following
from inspector.tui.widgets.cause_bar import CauseBar

if TYPE_CHECKING:
    from inspector.api.checks import Finding, Flagged

# Examined unasked only when that is over in a moment. D examines a file of any size.
_QUICK_BYTES = 10_000_000
# The cause of a failure is worth a longer look.
_TROUBLED_BYTES = 100_000_000


class Flagging(Controller):
    _examined: ThreadView | None = None

    def opened(self) -> None:
        self._findings: dict[str, list[Finding]] = {}
        self._bar = CauseBar()
        self.screen.mount(self._bar, after=self.panes)
        self.selection.observe(self._show_cause)

    def tick(self) -> None:
        thread = self.selection.step and self.selection.step.thread
        if thread is None or thread is self._examined or self.jobs.lanes - {"watch"}:
            return
        # A size of 0 is that of a store that does not know its own.
        is_whole = self._examined is None and 0 < self.screen.controller(Following).file_bytes <= _QUICK_BYTES
        self._examined = thread

        def examine() -> "Flagged | None":
            from inspector.api.checks import doctor

            return doctor(self.source, None if is_whole else thread.id).run().flagged()

        layout = self.panes.timeline.shown
        is_troubled = layout is not None and layout.status in ("failed", "interrupted")
        if is_whole or thread.bytes <= (_TROUBLED_BYTES if is_troubled else _QUICK_BYTES):
            self.jobs.run("examine", examine, self.flag)

    def flag(self, found: "Flagged | None") -> None:
        if found is None:
            return
        threads, timeline = self.panes.threads, self.panes.timeline
        kept = {id_: keys for id_, keys in threads.flagged.items() if found.thread_id not in (None, id_)}
        threads.flagged = timeline.flagged = kept | found.steps
        threads.refresh()
        timeline.refresh()
        self._findings = {**self._findings, found.thread_id: []} if found.thread_id else {}
        self._findings.update(found.findings)
        self._show_cause()

    def _show_cause(self) -> None:
        """The finding at the cursor's row, or else the thread's first."""
        row = self.selection.row
        findings = self._findings.get(row.key.thread_id, []) if row else []
        here = (row.members or (row.key,)) if row else ()
        flagged = self.panes.timeline.flagged.get(row.key.thread_id, ()) if row else ()
        at_the_cursor = (each for each in findings if each.key in here and each.key in flagged)
        finding = next(at_the_cursor, findings[0] if findings else None)
        is_elsewhere = finding is not None and finding.key in flagged and finding.key not in here
        self._bar.show_finding(finding, ("w", "go") if is_elsewhere else ("D", "more"))

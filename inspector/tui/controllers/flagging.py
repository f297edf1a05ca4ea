"""Running the doctor unasked, for the marks beside threads and steps."""

from typing import TYPE_CHECKING

from inspector.api.views import ThreadView
from inspector.tui.controllers.controller import Controller
from inspector.tui.controllers.following import Following

if TYPE_CHECKING:
    from inspector.api.checks import Flagged

# Examined unasked only when that is over in a moment. D examines a file of any size.
_QUICK_BYTES = 10_000_000


class Flagging(Controller):
    _examined: ThreadView | None = None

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

        if is_whole or thread.bytes <= _QUICK_BYTES:
            self.jobs.run("examine", examine, self.flag)

    def flag(self, found: "Flagged | None") -> None:
        if found is None:
            return
        threads, timeline = self.panes.threads, self.panes.timeline
        kept = {id_: keys for id_, keys in threads.flagged.items() if found.thread_id not in (None, id_)}
        threads.flagged = timeline.flagged = kept | found.steps
        threads.refresh()
        timeline.refresh()

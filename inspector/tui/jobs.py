"""Work off the UI thread. In each lane only the newest job matters, and it cancels the one before."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import TypeVar

from textual.dom import DOMNode
from textual.worker import get_current_worker

from inspector.render.safe import safe
from inspector.support.cancel import Cancelled, cancellable, stop_if_cancelled
from inspector.support.errors import InspectorError
from inspector.tui.messages import Faulted

T = TypeVar("T")
# Work that ends sooner than this is never announced.
_NOTICEABLE_SECONDS = 0.25


@dataclass
class _Job:
    label: str | None
    started: float = field(default_factory=time.monotonic)
    cancelled: bool = False
    on_cancel: Callable[[], object] | None = None


class Jobs:
    def __init__(self, node: DOMNode, after_job: Callable[[], None] | None = None) -> None:
        """`after_job` runs in the job's own thread, however the job ends."""
        self._after_job = after_job
        self._node = node
        self._running: dict[str, _Job] = {}
        self._lanes: dict[str, threading.Lock] = {}
        self._local = threading.local()
        # What each lane last failed with, since work that nobody asked for may fail again and again.
        self._said: dict[str, str] = {}

    def run(
        self,
        lane: str,
        work: Callable[[], T],
        done: Callable[[T], object],
        *,
        label: str | None = None,
        failed: Callable[[InspectorError], object] | None = None,
        on_cancel: Callable[[], object] | None = None,
    ) -> None:
        """`done` and `failed` run on the UI thread. With a `label`, slow work is shown and Esc can cancel it.

        With no `failed`, an error is shown as a notice. A fault in lgi itself always is.
        """
        self.cancel(lane)
        job = self._running[lane] = _Job(label, on_cancel=on_cancel)
        turn = self._lanes.setdefault(lane, threading.Lock())

        def finish(callback: Callable[[], object]) -> None:
            if self._running.get(lane) is job:
                del self._running[lane]
                callback()

        def in_thread() -> None:
            self._local.job, worker = job, get_current_worker()
            outcome: Callable[[], object]
            try:
                with turn, cancellable(lambda: job.cancelled or worker.is_cancelled):
                    stop_if_cancelled()
                    outcome = partial(done, work())
            except Cancelled:
                return
            except InspectorError as error:
                outcome = partial(failed, error) if failed else partial(self._report, lane, job, error)
            except Exception as error:
                self._node.app.post_message(Faulted(error))
                outcome = partial(failed or (lambda _: None), own_fault(error))
            finally:
                if self._after_job:
                    self._after_job()
            self._node.call_later(finish, outcome)

        # Textual's worker is in a cycle, and would keep all that the job refers to until the next collection.
        once = [in_thread]
        self._node.run_worker(lambda: once.pop()(), name=lane, group=lane, thread=True, description=lane)

    def report(self, label: str) -> None:
        """From inside a job: say how far it has come."""
        self._local.job.label = label

    def send(self, callback: Callable[[], object]) -> None:
        """From inside a job: run `callback` on the UI thread, unless the job is cancelled by then."""
        job = self._local.job
        self._node.call_later(lambda: None if job.cancelled else callback())

    def cancel(self, lane: str) -> None:
        if job := self._running.pop(lane, None):
            job.cancelled = True

    def cancel_slow(self) -> bool:
        """Cancel what the user can see running, and say whether there was any."""
        slow = self._slow()
        for lane, job in slow.items():
            self.cancel(lane)
            if job.on_cancel:
                job.on_cancel()
        return bool(slow)

    def is_running(self, *lanes: str) -> bool:
        return any(lane in self._running for lane in lanes)

    @property
    def lanes(self) -> set[str]:
        return set(self._running)

    @property
    def progress(self) -> str | None:
        return next((job.label for job in self._slow().values()), None)

    def _slow(self) -> dict[str, _Job]:
        since = time.monotonic() - _NOTICEABLE_SECONDS
        return {lane: job for lane, job in self._running.items() if job.label and job.started < since}

    def _report(self, lane: str, job: _Job, error: InspectorError) -> None:
        if job.label or self._said.get(lane) != str(error):
            self._said[lane] = str(error)
            self._node.app.notify(safe(str(error)), severity="error", markup=False)


def own_fault(error: Exception) -> InspectorError:
    return InspectorError(
        f"lgi could not show this, through a fault of its own ({error!r:.200}). Press ! for the details to report."
    )

"""How a recorded run ended, which checkpoints only hint at."""

from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from inspector.history.snapshot import Status
from inspector.store.recorded import REPLAYED, Attempt, Invocation
from inspector.support.times import time_of_id

if TYPE_CHECKING:
    from inspector.store.sqlite.recording import Recording

_ERRORS = ("failed", "recursion_limit")
# The program, or its user, ended the run.
_CUT_SHORT = ("cancelled", "abandoned")


class Raised(NamedTuple):
    type: str
    message: str


class Ending:
    """Of one invocation of a thread's outermost graph."""

    def __init__(self, recording: "Recording", invocation: Invocation) -> None:
        self.recording, self.invocation = recording, invocation
        # None if it has not ended, or was killed.
        self.outcome = invocation.outcome
        self.is_an_error = self.outcome in _ERRORS

    @cached_property
    def attempts(self) -> list[Attempt]:
        rows = self.recording.attempts(self.invocation.thread_id).rows
        return [each for each in rows if each.invocation_id == self.invocation.invocation_id]

    @cached_property
    def raised(self) -> Raised | None:
        return self._raised(self.invocation.error_value)

    @cached_property
    def raiser(self) -> Attempt | None:
        """The task that raised the run's error, if a task did."""
        failed = (each for each in reversed(self.attempts) if each.outcome == "failed" and self.raised)
        return next((each for each in failed if self._raised(each.error_value) == self.raised), None)

    @property
    def has_asked(self) -> bool:
        """Otherwise a question in the rows is an earlier run's."""
        return any(each.outcome == "interrupted" for each in self.attempts)

    @property
    def pid(self) -> int | None:
        return self._number(self.invocation.process_value, "pid")

    @property
    def recursion_limit(self) -> int | None:
        return self._number(self.invocation.settings_value, "config", "recursion_limit")

    def is_the_last_word(self, head_id: str) -> bool:
        """Not if the thread has been edited since, nor for a replay, whose ending is not recorded."""
        if self.outcome == REPLAYED:
            return False
        ended_at = self.invocation.ended_at or self.recording.info().ended_at
        return ended_at is None or head_id == self.invocation.last_checkpoint_id or _made_at(head_id) <= ended_at

    def status(self, of_rows: Status, head_id: str) -> Status:
        """Rows outlive a retry, and some endings leave none."""
        if of_rows == "unknown":
            return of_rows
        if self.is_an_error:
            return "failed"
        if self.outcome is not None and self.outcome not in _CUT_SHORT:
            return of_rows
        if of_rows == "interrupted" and self.has_asked:
            return of_rows
        # Under durability="exit", nothing of this run need have been saved.
        is_unsaved = self.outcome is None and _made_at(head_id) < self.invocation.started_at
        return "done" if of_rows == "done" and not is_unsaved else "unfinished"

    def _number(self, value_id: int | None, *path: str) -> int | None:
        found = None if value_id is None else self.recording.value(value_id)
        for name in path:
            found = found and found.fields.get(name)
        return found.primitive if found and isinstance(found.primitive, int) else None

    def _raised(self, value_id: int | None) -> Raised | None:
        value = None if value_id is None else self.recording.value(value_id)
        kind = value and value.text_field("type")
        return Raised(kind, value.text_field("message") or "") if value and kind else None


def endings_of(recording: "Recording | None", thread_id: str) -> list[Ending]:
    """Oldest first."""
    if recording is None:
        return []
    return [Ending(recording, each) for each in recording.invocations(thread_id).rows if not each.checkpoint_ns]


def last_ending(endings: list[Ending], head_id: str) -> Ending | None:
    return endings[-1] if endings and endings[-1].is_the_last_word(head_id) else None


def thread_status(recording: "Recording | None", thread_id: str, head_id: str, of_rows: Status) -> Status:
    ending = last_ending(endings_of(recording, thread_id), head_id)
    return ending.status(of_rows, head_id) if ending else of_rows


def _made_at(checkpoint_id: str) -> float:
    return time_of_id(checkpoint_id) or 0

"""What a recording measured of a thread: each try at a task, and the calls made in it."""

from collections.abc import Iterator
from typing import NamedTuple

from inspector.codec.channels import START
from inspector.codec.messages import Usage, usage_of
from inspector.store.recorded import Attempt, RecordedCall
from inspector.store.sqlite.recording import Recording
from inspector.support.cancel import stop_if_cancelled


class Try(NamedTuple):
    attempt: Attempt
    # None for the task itself.
    tool: str | None
    # None if it never ended.
    seconds: float | None
    # How the try before it ended, if it goes on with the same work.
    follows: str | None


class Measurements:
    def __init__(self, recording: Recording | None, thread_id: str) -> None:
        self._recording = recording
        calls, attempts = (recording.calls(thread_id), recording.attempts(thread_id)) if recording else (None, None)
        self._attempts = {each.attempt_id: each for each in attempts.rows} if attempts else {}
        self._calls = [call for call in calls.rows if call.attempt_id in self._attempts] if calls else []
        self.has_model_calls = any(call.kind == "model" for call in self._calls)
        self.tried = {each.task_id for each in self._attempts.values()}
        done = [each for each in self._attempts.values() if each.outcome in ("done", "handed_off")]
        self.finished = {each.task_id for each in done}
        # The checkpoints that measured tasks made.
        self.made = {each.next_checkpoint_id for each in done}

    def tries(self) -> Iterator[Try]:
        last: dict[object, str | None] = {}

        def of(row: Attempt | RecordedCall, attempt: Attempt, tool: str | None, work: object) -> Try:
            follows, last[work] = last.get(work), None if row.outcome == "done" else row.outcome or "cancelled"
            return Try(attempt, tool, None if row.ended_at is None else max(row.ended_at - row.started_at, 0), follows)

        for attempt in self._attempts.values():
            if attempt.node != START:
                yield of(attempt, attempt, None, attempt.task_id)
        for call in self._calls:
            if call.kind == "tool":
                attempt = self._attempts[call.attempt_id]
                yield of(call, attempt, call.name, (attempt.task_id, call.name, call.tool_call_id))

    def replies(self) -> Iterator[tuple[Attempt, object, Usage]]:
        """With what marks the message. A model that hands the work to another reports the same reply twice."""
        ends: dict[object, float] = {}
        for call in self._calls:
            stop_if_cancelled()
            if call.kind != "model" or call.response_value is None or self._recording is None:
                continue
            reply = self._recording.value(call.response_value)
            mark = reply.text_field("id") or reply.digest
            is_inside_another = call.started_at < ends.get((call.attempt_id, mark), 0)
            if not is_inside_another and (usage := usage_of(reply)):
                ends[call.attempt_id, mark] = call.ended_at or 0
                yield self._attempts[call.attempt_id], mark, usage

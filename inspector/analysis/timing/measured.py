"""Spans as the recorder timed them: each try at a task, with its calls and its subgraphs' tasks inside it."""

from collections.abc import Iterator
from itertools import pairwise

from inspector.analysis.calls.nesting import Nesting
from inspector.analysis.timing.spans import Span
from inspector.codec.channels import START
from inspector.history.namespaces import caller_of
from inspector.history.task import tool_title
from inspector.history.thread import Thread
from inspector.store.recorded import STORE, Attempt, RecordedCall
from inspector.store.sqlite.recording import Recording
from inspector.support.cancel import stop_if_cancelled
from inspector.support.keys import Key


class MeasuredSpans:
    def __init__(self, thread: Thread, recording: Recording, nesting: Nesting) -> None:
        self._thread, self._nesting = thread, nesting
        self._calls: dict[int, list[RecordedCall]] = {}
        for call in recording.calls(thread.id).rows:
            self._calls.setdefault(call.attempt_id, []).append(call)
        self._outermost: list[Attempt] = []
        self._inside: dict[int, list[Attempt]] = {}
        # Attempts are in the order they began, so a subgraph's belong to its caller's latest try.
        latest: dict[str | tuple[str, str], int] = {}
        for attempt in recording.attempts(thread.id).rows:
            node, task_id = caller_of(ns := attempt.checkpoint_ns)
            if ns == thread.top:
                self._outermost.append(attempt)
            elif (caller := latest.get(task_id or (ns.rpartition("|")[0], node))) is not None:
                self._inside.setdefault(caller, []).append(attempt)
            latest[attempt.task_id] = latest[ns, attempt.node] = attempt.attempt_id

    def spans(self, keys: list[Key]) -> list[Span]:
        """Of consecutive steps of the outermost graph. Empty unless the recorder saw the last of them made."""
        ids = {key.checkpoint_id for key in keys}
        made = {key.checkpoint_id for key in keys if self._thread.outline(key).source == "loop"}
        own = [
            each
            for each in self._outermost
            if each.next_checkpoint_id in made or (each.checkpoint_id in ids and not self._made_a_step(each))
        ]
        if made and max(made) not in {each.next_checkpoint_id for each in own}:  # as in a replay's file
            return []
        spans = list(self._spans(own))
        for before, after in pairwise(own):
            if before.invocation_id != after.invocation_id:
                ended = max(each.ended_at or each.started_at for each in own if each.attempt_id <= before.attempt_id)
                key = self._key(after)
                spans.append(Span(("wait", after.attempt_id), "wait", "", ended, after.started_at, "done", key))
        return sorted(spans, key=lambda span: span.start)

    def _made_a_step(self, attempt: Attempt) -> bool:
        key = self._thread.key(attempt.checkpoint_ns, attempt.next_checkpoint_id or "")
        return key in self._thread and self._thread.outline(key).source == "loop"

    def _key(self, attempt: Attempt) -> Key:
        key = self._thread.key(attempt.checkpoint_ns, attempt.next_checkpoint_id or attempt.checkpoint_id)
        return key if key in self._thread else self._nesting.nearest_saved(key)

    def _spans(self, attempts: list[Attempt]) -> Iterator[Span]:
        tries: dict[str, int] = {}
        for attempt in attempts:
            stop_if_cancelled()
            if attempt.node == START:
                continue
            key, inner = self._key(attempt), self._inside.get(attempt.attempt_id, [])
            calls = [_call(call, key, attempt.task_id) for call in self._calls.get(attempt.attempt_id, ())]
            name, tools = attempt.node, [call for call in calls if call.kind == "tool"]
            # A model's call has an id. A node that calls a tool by itself keeps its own name.
            is_asked = any(call.tool_call_id for call in self._calls.get(attempt.attempt_id, ()))
            if (
                len(tools) == 1
                and is_asked
                and all(call.kind != "model" or call.start > tools[0].start for call in calls)
            ):
                name = tool_title(tools[0].name.removesuffix("()"), self._subagent(inner))
                if inner:  # which the call would only repeat
                    calls.remove(tools[0])
            tries[attempt.task_id] = tries.get(attempt.task_id, 0) + 1
            if tries[attempt.task_id] > 1:
                name += f" try {tries[attempt.task_id]}"
            inside = tuple(sorted([*calls, *self._spans(inner)], key=lambda span: span.start))
            times = attempt.started_at, attempt.ended_at
            yield Span(attempt.attempt_id, "task", name, *times, attempt.outcome, key, attempt.task_id, inside)

    def _subagent(self, inner: list[Attempt]) -> str | None:
        return self._thread.subagent(inner[0].checkpoint_ns) if inner else None


def _call(call: RecordedCall, key: Key, task_id: str) -> Span:
    span = Span(("call", call.call_id), "model", call.name, call.started_at, call.ended_at, call.outcome, key, task_id)
    if call.kind == STORE:
        return span._replace(kind="store", name=f"store.{call.name}")
    return span._replace(kind="tool", name=tool_title(call.name)) if call.kind == "tool" else span

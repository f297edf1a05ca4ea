"""Tools that ran again because their node did, after a question or an error."""

from collections.abc import Iterator
from typing import NamedTuple

from inspector.analysis.doctor.context import RuleContext
from inspector.codec.approvals import approvals_in
from inspector.codec.message_summary import Call, MessageSummary, summary_of
from inspector.codec.plain import to_plain
from inspector.history.task import Task
from inspector.store.recorded import Attempt, RecordedCall
from inspector.support.cancel import stop_if_cancelled
from inspector.support.keys import Key
from inspector.support.paths import Path

_QUESTION_SEARCHED = 20_000
_SHORTEST_TELLING = 4


class Rerun(NamedTuple):
    # The checkpoint that the task started from.
    key: Key
    node: str
    calls: list[Call]
    # Otherwise it failed.
    has_asked: bool
    is_recorded: bool
    path: Path = ()


def recorded_reruns(context: RuleContext) -> Iterator[Rerun]:
    """A tool that returned in a try that was cut short, and again, with the same arguments, in a later invocation."""
    thread, recording = context.thread, context.recording
    if recording is None:
        return
    attempts = {attempt.attempt_id: attempt for attempt in recording.attempts(thread.id).rows}
    returned_in: dict[tuple[object, ...], Attempt] = {}
    repeated: dict[Attempt, list[RecordedCall]] = {}
    for call in recording.calls(thread.id).rows:
        stop_if_cancelled()
        attempt = attempts.get(call.attempt_id)
        if attempt is None or call.kind != "tool" or call.outcome != "done":
            continue
        same = attempt.task_id, call.name, call.tool_call_id or _arguments(context, call)
        earlier = returned_in.get(same)
        if earlier and earlier.invocation_id != attempt.invocation_id and earlier.outcome != "done":
            repeated.setdefault(earlier, []).append(call)
        returned_in[same] = attempt
    for attempt, calls in repeated.items():
        if (key := thread.key(attempt.checkpoint_ns, attempt.checkpoint_id)) in thread:
            given = (call.arguments_value and to_plain(recording.value(call.arguments_value)) for call in calls)
            made = [Call(call.name, args) for call, args in zip(calls, given, strict=True)]
            yield Rerun(key, attempt.node, made, attempt.outcome == "interrupted", True)


def _arguments(context: RuleContext, call: RecordedCall) -> bytes | None:
    return context.recording.value(call.arguments_value).digest if context.recording and call.arguments_value else None


def inferred_rerun(context: RuleContext, key: Key) -> Iterator[Rerun]:
    """`key` is a step that added several tool results."""
    thread = context.thread
    step = thread.step(key)
    for task in step.tasks if step.parent else ():
        # A subgraph goes on from its own last checkpoint.
        if task.kind != "node" or not (task.questions or task.error) or thread.namespace_of(task):
            continue
        for row in task.updates:
            answered = {summary.answers for summary in filter(None, map(summary_of, row.value.items))} - {None}
            if len(answered) > max(1, len(task.answers)) and step.parent:
                conversation = thread.state(key).values.get(row.channel)
                made = map(summary_of, conversation.items[-2 * len(answered) :] if conversation else ())
                calls = [call for summary in made for call in _calls_of(summary) if call.id in answered]
                if others := _not_asked_about(context, task, calls):
                    start = step.parent.outline.key
                    yield Rerun(start, task.name, others, bool(task.questions), False, (row.channel,))


def _calls_of(summary: MessageSummary | None) -> list[Call]:
    return summary.calls if summary else []


def _not_asked_about(context: RuleContext, task: Task, calls: list[Call]) -> list[Call]:
    """A call that the question names is the one that asked, or one that waited for approval."""
    if any(map(approvals_in, task.questions)):
        return []
    asked = " ".join(context.quote(question, _QUESTION_SEARCHED) for question in task.questions)

    def is_named(call: Call) -> bool:
        texts = [call.id, *(call.args.values() if isinstance(call.args, dict) else ())]
        telling = (text for text in texts if isinstance(text, str) and len(text) >= _SHORTEST_TELLING)
        return f'"{call.name}"' in asked or any(text in asked for text in telling)

    return [call for call in calls if not is_named(call)]

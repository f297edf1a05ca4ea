"""The interrupts of a step, at any depth, and which of them an answer is for. They are read from the file alone."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from inspector.codec.value import Value
from inspector.history.thread import Thread
from inspector.replay.approvals import approval_of
from inspector.replay.request import Request
from inspector.replay.trail import callers, is_stopped, runs_of
from inspector.support.errors import InspectorError, listing
from inspector.support.keys import Key


class Question(NamedTuple):
    key: Key
    task_id: str | None
    # Its place among its task's interrupts.
    place: int
    # The task that asks, after each task that it runs inside, as `node` or `node[index]`.
    labels: list[str]
    value: Value

    @property
    def asker(self) -> str:
        return " > ".join(self.labels)

    def reply(self, answer: Any, may_change: bool = False) -> Any:
        """What the node is given. `may_change` says that it may ask something else when it runs again."""
        approval = approval_of(self.value)
        return approval.reply(answer, may_change) if approval else answer


def asked_at(thread: Thread, trail: list[Key]) -> list[Question]:
    """Those that wait at this step or, if the run went on from it, those that were asked there."""
    return list(_within(thread, trail[-1], callers(thread, trail), {}, is_stopped(thread, trail)))


def waiting(thread: Thread, inward: Mapping[Key, str]) -> list[Question]:
    """At a checkpoint in `inward`, only within the task of that label: the tasks beside it are left alone."""
    return list(_within(thread, thread.head(), [], inward, True))


def addressed(questions: list[Question], node: str | None, trail: list[Key]) -> list[Question]:
    """An agent and its subagents share node names, so the graph that the run starts in is searched first."""
    if node is None:
        return questions
    start, deepest = len(trail) - 1, max((len(question.labels) for question in questions), default=0)
    for depth in (*range(start, deepest), *range(start)):
        labelled = ((each, each.labels[depth]) for each in questions if depth < len(each.labels))
        if found := [each for each, label in labelled if label == node or label.startswith(f"{node}[")]:
            return found
    return []


def first_reply(thread: Thread, trail: list[Key], request: Request, forks: bool) -> tuple[Question, Any] | None:
    """Checks the first answer, if its question is known. A later one's may depend on what runs in between."""
    if request.input or (not request.answers and request.answer_to is None):
        return None
    asked = asked_at(thread, trail)
    found = addressed(asked, request.answer_to, trail)
    if not forks and not asked:
        raise InspectorError("No question is waiting at this step. Name the step at which it was asked.")
    if not forks and not found:
        labels = list(dict.fromkeys(label for question in asked for label in question.labels))
        raise InspectorError(f"'{request.answer_to}' is not waiting for an answer. These are: {listing(labels, 10)}.")
    if not found or not request.answers:
        return None
    return found[0], found[0].reply(request.answers[0], may_change=bool(request.edits))


def _within(
    thread: Thread, key: Key, above: list[str], inward: Mapping[Key, str], only_waiting: bool
) -> Iterator[Question]:
    for task in thread.snapshot(key).tasks:
        if not (task.is_scheduled or task.kind == "handler"):
            continue
        may_ask = not task.finished if only_waiting else bool(task.questions)
        if not may_ask or inward.get(key, task.label) != task.label:
            continue
        labels = [*above, task.label]
        # A subgraph's interrupt is stored again on each task that it runs inside.
        inner = [
            question
            for run in runs_of(thread, key, task)
            for checkpoint_id in (run.checkpoint_ids[-1:] if only_waiting else run.checkpoint_ids)
            for question in _within(thread, thread.key(run.ns, checkpoint_id), labels, inward, only_waiting)
        ]
        own = [] if only_waiting and task.outcome != "interrupted" else task.questions
        yield from inner or (Question(key, task.id, place, labels, value) for place, value in enumerate(own))

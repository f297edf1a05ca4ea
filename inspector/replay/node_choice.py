"""Which run of which node a user means to debug."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from inspector.codec.channels import START
from inspector.history.task import Task
from inspector.history.thread import Thread
from inspector.replay.trail import runs_of
from inspector.support.cancel import stop_if_cancelled
from inspector.support.errors import InspectorError, did_you_mean, listing
from inspector.support.keys import Key


class NodeRun(NamedTuple):
    task: Task
    # The checkpoint that it started from, and the one that holds its work, if the run got so far.
    start: Key
    end: Key | None

    @property
    def has_failed(self) -> bool:
        """A task that failed and then finished keeps its error. So does one whose conditional edge raised."""
        return self.task.outcome == "failed" or (self.end is None and self.task.error_value is not None)

    def is_named(self, name: str) -> bool:
        task = self.task
        return name in (task.name, task.label, label_of(task), task.tool, task.title, task.subagent)


class Choice(NamedTuple):
    run: NodeRun
    # The others that the same words could have meant.
    others: list[NodeRun]


def label_of(task: Task) -> str:
    """It tells apart the calls of one `@task` too, by their places among their caller's calls."""
    return f"{task.name}[{task.index}]" if task.kind == "call" and task.index is not None else task.label


def choose(thread: Thread, key: Key, node: str | None, is_latest: bool) -> Choice:
    """With `is_latest`, no step was named, so the whole branch is searched."""
    if node is None:
        return _unnamed(thread, key, is_latest)
    groups = _backwards(thread, key) if is_latest else (_stopped(thread, key), _ran(thread, key), _due(thread, key))
    if found := _named(thread, groups, node):
        return found
    raise InspectorError(_why_not(thread, key, node, is_latest))


def choose_task(thread: Thread, run: NodeRun) -> Choice | None:
    """For a task that was pointed at. If the run stopped in its subgraph, it is the node there."""
    if not _nodes([run.task], run.start, run.end):
        return None
    return Choice(run, []) if run.end else _innermost(thread, [run])


def _unnamed(thread: Thread, key: Key, is_latest: bool) -> Choice:
    stopped, ran = _stopped(thread, key), _ran(thread, key)
    if stopped and (is_latest or not ran or any(run.has_failed for run in stopped)):
        inner = _innermost(thread, stopped)
        return inner if is_latest else Choice(inner.run, [*inner.others, *ran])
    _refuse_if_unsaved(thread, key)
    groups = _backwards(thread, key) if is_latest else (ran, *_onward(thread, key))
    if group := next(filter(None, groups), None):
        return _best(group)
    where = "in this thread" if is_latest else f"at or after {thread.step_name(key)}"
    raise InspectorError(f"No node ran {where}, so there is none to stop in. `lgi history` lists the steps.")


def _named(thread: Thread, groups: Iterable[list[NodeRun]], node: str) -> Choice | None:
    for group in groups:
        if named := [run for run in group if run.is_named(node)]:
            return _best(named)
        inner = [found for run in group for found in _inside(thread, run, node)]
        if inner:
            best = _best([found.run for found in inner]).run
            return Choice(best, next(found.others for found in inner if found.run is best))
    return None


def _inside(thread: Thread, run: NodeRun, node: str) -> Iterator[Choice]:
    for inner in reversed(runs_of(thread, run.start, run.task)):
        head = thread.key(inner.ns, inner.checkpoint_ids[-1])
        if found := _named(thread, _backwards(thread, head, set(inner.checkpoint_ids)), node):
            yield found
            return


def _innermost(thread: Thread, group: list[NodeRun]) -> Choice:
    """Of a step at which the run stopped: the task that stopped it, inside its `@task`s and subgraphs."""
    run, others = _best(group)
    if not run.task.finished:
        calls = [each for each in others if each.task.kind == "call" and _trouble(each) == _trouble(run) > 1]
        if calls:
            run, others = calls[0], [each for each in group if each is not calls[0]]
        for inner in reversed(runs_of(thread, run.start, run.task)):
            if inside := _stopped(thread, thread.key(inner.ns, inner.checkpoint_ids[-1])):
                return _innermost(thread, inside)
    return Choice(run, others)


def _best(group: list[NodeRun]) -> Choice:
    best = max(group, key=lambda run: (run.task.is_scheduled, _trouble(run)))
    return Choice(best, [run for run in group if run is not best])


def _trouble(run: NodeRun) -> int:
    if run.has_failed:  # a task is cancelled because another has failed
        return 1 if (run.task.error or "").startswith("CancelledError") else 3
    return {"interrupted": 2, "pending": 1}.get(run.task.outcome, 0)


def _nodes(tasks: list[Task], start: Key, end: Key | None) -> list[NodeRun]:
    wanted = (task for task in tasks if task.kind in ("node", "send", "call", "handler") and task.name != START)
    return [NodeRun(task, start, end) for task in wanted]


def _ran(thread: Thread, key: Key) -> list[NodeRun]:
    parent = thread.parent(key)
    return _nodes(thread.step(key).tasks, parent, key) if parent else []


def _due(thread: Thread, key: Key) -> list[NodeRun]:
    made = (child for child in reversed(thread.children(key)) if thread.outline(child).source in ("loop", None))
    return _nodes(thread.snapshot(key).tasks, key, next(made, None))


def _stopped(thread: Thread, key: Key) -> list[NodeRun]:
    return [] if thread.children(key) else _due(thread, key)


def _backwards(thread: Thread, key: Key, ids: set[str] | None = None) -> Iterator[list[NodeRun]]:
    """The tasks of each step, newest first."""
    yield _stopped(thread, key)
    while (parent := thread.parent(key)) and (ids is None or parent.checkpoint_id in ids):
        stop_if_cancelled()
        yield _ran(thread, key)
        key = parent


def _onward(thread: Thread, key: Key) -> Iterator[list[NodeRun]]:
    """From an input or an edit, which no node made, to the first step that has any."""
    while not (due := _due(thread, key)) and (children := thread.children(key)):
        key = max(children)
    yield due


def _refuse_if_unsaved(thread: Thread, key: Key) -> None:
    if why := _unsaved(thread, key):
        raise InspectorError(why)


def _unsaved(thread: Thread, key: Key) -> str | None:
    step = thread.step(key)
    if not (step.spans_steps and step.ran):
        return None
    return (
        f'The steps before {thread.step_name(key)} are not in the file, as under durability="exit", so the input of '
        f"{listing(step.ran)} is not known. `lgi run` records every step."
    )


def _why_not(thread: Thread, key: Key, node: str, is_latest: bool) -> str:
    if node in thread.step(key).ran and (why := _unsaved(thread, key)):
        return why
    if not is_latest:
        here = _labels([*_ran(thread, key), *_stopped(thread, key)])
        there = f" These did: {listing(here, 10)}." if here else ""
        if _named(thread, _backwards(thread, thread.branch_end(key)), node):
            return f"'{node}' did not run at {thread.step_name(key)}.{there} With no STEP, it is its last run."
    runs = [run for each in thread.oldest_first()[-2000:] for run in _due(thread, each)]
    name = node.rpartition("[")[0]
    if sent := _labels(run for run in runs if run.task.name == name):
        return f"There is no '{node}' in this thread. It has {listing(sent, 10)}."
    if any(run.is_named(node) for run in runs):
        return f"'{node}' ran only on another branch, or in another graph. Name its STEP, as `lgi history` lists it."
    names = list(dict.fromkeys(name for run in runs for name in (run.task.name, run.task.tool) if name))
    advice = did_you_mean(node, names) or (f" These did: {listing(names, 10)}." if names else "")
    return f"No node '{node}' ran in this thread.{advice}"


def _labels(runs: Iterable[NodeRun]) -> list[str]:
    return list(dict.fromkeys(label_of(run.task) for run in runs))

"""Which task led to which, as the write rows and the triggers show it."""

from collections.abc import Iterator

from msgspec import Struct

from inspector.codec.channels import FORMAT_WITH_NAMED_EDGES, ROUTING_PREFIXES, SENDS, START
from inspector.history.snapshot import Step
from inspector.history.task import Task
from inspector.history.thread import Thread
from inspector.support.cancel import stop_if_cancelled
from inspector.support.keys import Key


class NodeRun(Struct, frozen=True):
    """A node's part in one step. Its Sends count as one."""

    name: str
    # The checkpoint that the step made.
    key: Key
    tasks: list[Task]
    is_sent: bool
    # The nodes that triggered it. None if no row says.
    sources: frozenset[str] | None
    # Of each node that led to it, however remotely, the id that the newest such run made.
    ancestors: dict[str, str]

    def descends_from(self, other: "NodeRun") -> bool:
        return self.ancestors.get(other.name, "") >= other.key.checkpoint_id


class _Turn(Struct):
    latest: dict[str, NodeRun] = {}
    # By channel and name, the runs whose write no node has taken up yet.
    triggers: dict[str, dict[str, NodeRun]] = {}

    def copy(self) -> "_Turn":
        return _Turn(dict(self.latest), {channel: dict(runs) for channel, runs in self.triggers.items()})


def node_runs(thread: Thread, ns: str) -> Iterator[tuple[NodeRun, NodeRun | None]]:
    """Oldest first, on every branch, each with that node's run before it in the same turn."""
    tree = thread.trees[ns]
    turns: dict[str, _Turn] = {}
    for checkpoint_id in tree.ids:
        stop_if_cancelled()
        turn, step = turns.pop(checkpoint_id, None) or _Turn(), thread.step(thread.key(ns, checkpoint_id))
        if step.tasks and step.parent:
            runs = list(_runs_in(step, turn))
            yield from ((run, turn.latest.get(run.name)) for run in runs)
            _advance(turn, step, runs)
        else:
            turn = _Turn()
        for number, child in enumerate(tree.children.get(checkpoint_id, ())):
            turns[child] = turn.copy() if number else turn


def _runs_in(step: Step, turn: _Turn) -> Iterator[NodeRun]:
    assert step.parent is not None
    groups: dict[tuple[str, bool], list[Task]] = {}
    for task in step.tasks:
        if task.is_scheduled or task.kind == "handler":
            groups.setdefault((task.name, task.kind == "send"), []).append(task)
    for (name, is_sent), tasks in groups.items():
        fired = [SENDS] if is_sent else step.parent.outline.ready.intersection(step.outline.versions_seen.get(name, ()))
        causes = [run for channel in fired for run in turn.triggers.get(channel, {}).values()]
        # What nothing is known to have triggered may owe its run to anything.
        ancestors: dict[str, str] = {}
        for cause in causes or turn.latest.values():
            for node, made in (*cause.ancestors.items(), (cause.name, cause.key.checkpoint_id)):
                ancestors[node] = max(made, ancestors.get(node, ""))
        sources = frozenset(cause.name for cause in causes) or None
        yield NodeRun(name, step.outline.key, tasks, is_sent, sources, ancestors)


def _advance(turn: _Turn, step: Step, runs: list[NodeRun]) -> None:
    assert step.parent is not None
    for channel in step.parent.outline.ready.intersection(turn.triggers):
        del turn.triggers[channel]
    is_old = step.outline.format_version < FORMAT_WITH_NAMED_EDGES
    for run in runs:
        turn.latest[run.name] = run
        channels = {row.channel for task in run.tasks for row in task.rows}
        routes = [name for name in channels if name == SENDS or name.startswith(ROUTING_PREFIXES)]
        if is_old:  # whose plain edges go through the source's own channel, and which may have no rows
            own = ("start:", "branch:__start__:") if run.name == START else (f"branch:{run.name}:",)
            routes += [run.name, *(name for name in step.outline.ready if name.startswith(own))]
        for channel in routes:
            turn.triggers.setdefault(channel, {})[run.name] = run

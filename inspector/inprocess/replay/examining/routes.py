"""Nodes that a checkpoint is on its way to. LangGraph passes over one that is gone, and ends the run without a word."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from ...faults import Fault
from .. import quoted, suggestion
from ..sends import SENDS
from ..state import INPUT_TASK

_TRIGGERS = ("branch:", "start:", "join:")
_NOT_RESULTS = ("__error__", "__error_source_node__", "__interrupt__", "__resume__", "__return__")
# From this format on, every release gives a task the same id.
_WITH_STEADY_IDS = 4


class Awaited:
    """Read from the checkpoint alone, since the graph knows only the nodes that it still has."""

    def __init__(self, saved: Any) -> None:
        checkpoint = saved.checkpoint
        values, versions = checkpoint["channel_values"], checkpoint["channel_versions"]
        # By node, the channel that triggers it.
        self.due: dict[str, str] = {}
        # The nodes that are deferred, or that a finished task has chosen.
        self.later: dict[str, None] = {}
        # By the channel of each join that is under way, the nodes that have reached it.
        self.joins: dict[str, set[str]] = {}
        self.sends = [send for send in values.get(SENDS) or () if hasattr(send, "node")]
        self.later_sends: list[Any] = []
        for name, value in values.items():
            if name.startswith(_TRIGGERS) and "::" not in name:
                seen = checkpoint["versions_seen"].get(_target(name), {}).get(name)
                self._take(name, value, is_new=seen is None or versions.get(name, seen) > seen)
        for _, name, value in saved.pending_writes or ():
            if name == SENDS and hasattr(value, "node"):
                self.later_sends.append(value)
            elif name.startswith("join:"):
                self.joins.setdefault(name, set()).add(value)
            elif name.startswith(_TRIGGERS) and "::" not in name:
                self.later[_target(name)] = None

    def _take(self, name: str, value: Any, is_new: bool) -> None:
        is_deferred = isinstance(value, list | tuple) and len(value) == 2 and isinstance(value[1], bool)
        value, is_released = value if is_deferred else (value, True)
        if name.startswith("join:") and not set(value or ()) >= set(_sources(name)):
            self.joins.update({name: set(value)} if value else {})
        elif not is_released:
            self.joins.update({name: set(value)} if name.startswith("join:") else {})
            self.later[_target(name)] = None
        elif is_new:
            self.due[_target(name)] = name


def route_faults(graph: Any, saved: Any, awaited: Awaited, tasks: Sequence[Any] | None) -> Iterator[Fault]:
    """`tasks` are those that LangGraph finds at the checkpoint, if it can read it."""
    roles = {
        **{_target(name): "which a join waits to run" for name in awaited.joins},
        **dict.fromkeys((*awaited.later, *(send.node for send in awaited.later_sends)), "which is to run afterwards"),
        **{send.node: "which a Send is addressed to" for send in awaited.sends},
        **dict.fromkeys(awaited.due, "which is next"),
    }
    gone = [node for node in roles if node not in graph.nodes and node != "__end__"]
    unused = graph.nodes.keys() - saved.checkpoint["versions_seen"].keys() - {"__start__"}
    for node in gone:
        near = suggestion(node, unused).replace("Did you mean", "Is it now")
        message = f"The code has no node '{node}', {roles[node]}. LangGraph would skip it without an error.{near}"
        yield Fault("missing-node", node, message)
    for node, channel in awaited.due.items():
        if node in graph.nodes and channel not in graph.nodes[node].triggers:
            yield Fault(
                "changed-join", node, f"'{node}' is next, by a join that the code no longer has. It would not run."
            )
    for channel, arrived in awaited.joins.items():
        yield from _join_faults(graph, channel, arrived, gone)
    if tasks is not None and not gone:
        yield from _lost_tasks(saved, tasks)


def _join_faults(graph: Any, channel: str, arrived: set[str], gone: list[str]) -> Iterator[Fault]:
    """A join's channel is named after its sources, in their order, so any change to them makes a new one."""
    node = _target(channel)
    if node not in graph.nodes or channel in graph.channels or set(gone) & set(_sources(channel)):
        return
    joins = [set(_sources(each)) for each in graph.nodes[node].triggers if each.startswith("join:")]
    if not joins or not all(sources <= set(_sources(channel)) - arrived for sources in joins):
        is_whole = arrived >= set(_sources(channel))
        if joins or is_whole:
            message = f"{quoted(sorted(arrived))} had reached the join before '{node}', and that join has changed."
            yield Fault("changed-join", node, f"{message} LangGraph forgets who had, so '{node}' would not run.")


def _lost_tasks(saved: Any, tasks: Sequence[Any]) -> Iterator[Fault]:
    """A task's id is made from its node's name and triggers. Rows under an id that no task has are ignored."""
    if saved.checkpoint["v"] < _WITH_STEADY_IDS:
        return
    rows = [(task_id, name) for task_id, name, _ in saved.pending_writes or () if task_id != INPUT_TASK]
    written = {task_id for task_id, _ in rows}
    # A `@task` and an error handler have rows, and are never among the checkpoint's tasks.
    has_calls = any(name in ("__return__", "__error_source_node__") for _, name in rows)
    strangers = written - {task.id for task in tasks}
    fresh = [task.name for task in tasks if task.id not in written]
    is_entrypoint = "__start__" in saved.checkpoint["channel_values"] and "__start__" not in fresh
    if strangers and fresh and not (has_calls and written - strangers):
        has_results = any(task_id in strangers and name not in _NOT_RESULTS for task_id, name in rows)
        has_asked = any(task_id in strangers and name == "__interrupt__" for task_id, name in rows)
        if has_results or (has_asked and is_entrypoint):
            message = f"What was saved at this step belongs to no task now, so {quoted(fresh)} would start afresh."
            yield Fault("restarted-task", "", message, "warning", is_inferred=True)


def _target(channel: str) -> str:
    return channel.removeprefix("branch:to:") if channel.startswith("branch:to:") else channel.rpartition(":")[2]


def _sources(join: str) -> list[str]:
    return join.removeprefix("join:").rpartition(":")[0].split("+")

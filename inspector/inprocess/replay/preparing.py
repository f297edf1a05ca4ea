"""Checking a plan against the code, and writing its fork. No node runs here."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from ..description import fixed_edges
from ..protocol import Plan, Prepared, Route, Trail
from . import Refusal, quoted, suggestion
from .classes import missing_classes
from .editing import ABSENT, value_at
from .forking import Forker
from .graphs import Graphs, NotFound, label_of
from .inputs import first_nodes, graph_input
from .loading import Loaded
from .modes import Mode, needs_of
from .routing import Router
from .running import Runner, Stop, run_config, typed_context
from .sends import SENDS
from .state import stored_values
from .unsaved import unsaved


def prepare(loaded: Loaded, graphs: Graphs, plan: Plan) -> tuple[Prepared, Runner]:
    root, trail = loaded.graph, _enterable_trail(graphs, plan)
    levels = [graphs.at(ns) for ns, _ in trail]
    inner, path = levels[-1], plan.until_change
    guards = inner.interrupt_before_nodes
    if plan.until_node:
        _guard(graphs, trail[-1].ns, plan.until_node)
    if path and path[0] not in inner.channels:
        raise Refusal(f"The graph has no channel '{path[0]}' to watch. Check the path.")
    is_async, warnings = needs_of(root).choose(plan.is_async)
    warnings += missing_classes(graphs.saver, plan.thread_id, trail)
    mode = Mode(is_async, loaded.loop, loaded.has_async_factory)
    router = Router(mode, run_config(plan), typed_context(root, plan.context), root.store)
    was_due = [task.name for task in graphs.tasks(inner, *trail[-1])] if plan.reroutes else []
    forker = Forker(graphs, plan, router)
    if plan.forks:
        trail = forker.fork(trail)
    tasks = graphs.tasks(inner, *trail[-1])
    due, given = {task.name for task in tasks}, None
    route = Route(sorted(was_due), sorted(task.name for task in tasks)) if plan.reroutes else None
    values = stored_values(inner, graphs.saver, graphs.saved(*trail[-1])) if path or plan.input else {}
    if plan.input:
        given, cautions = graph_input(root, plan.input, values)
        warnings += [*_dropped(due), *cautions]
        due = first_nodes(root)
    else:
        warnings += [*forker.warnings, *_cautions(plan, inner, due, guards)]
    for each in forker.unrouted:
        warnings.append(f"'{each.task.name}' had finished when its conditional edge raised. Only the edge runs again.")
    if not due and len(trail) > 1:  # the subgraph has ended, so its caller goes on
        due = {task.name for task in graphs.tasks(levels[-2], *trail[-2])}
    if due:
        warnings += unsaved(plan, list(graphs.declared.values()), inner)
    if plan.unseen_asker:
        _check_asker(graphs, plan.unseen_asker, tasks)
    stop = Stop(plan, trail[-1].ns, value_at(values, path) if path else ABSENT)
    prepared = Prepared(trail if plan.forks else plan.trail, sorted(due), warnings, is_async, route)
    return prepared, Runner(plan, router, stop, given, forker.unrouted)


def _dropped(due: set[str]) -> Iterator[str]:
    if due == {"__start__"}:
        yield "The new input takes the place of the one that this step holds."
    elif due:
        yield f"{quoted(sorted(due))} was due at this step. A new input drops that, and starts the graph again."


def _enterable_trail(graphs: Graphs, plan: Plan) -> Trail:
    """A subgraph that cannot be entered can still go on from where it stopped, through the step that called it."""
    trail = plan.trail
    for depth, (ns, _) in enumerate(trail):
        try:
            graphs.at(ns)
        except NotFound as why:
            if plan.is_stopped and not (plan.edits or plan.until_change or plan.reroutes):
                return trail[:depth]
            raise Refusal(f"{why} Replay from {plan.outer_steps[depth - 1]}, which calls it.") from None
    return trail


def _guard(graphs: Graphs, ns: str, node: str) -> None:
    """In the innermost graph that has this node."""
    owners = [graph for graph in graphs.all_at(ns) if node in graph.nodes]
    for owner in owners or [_owner(node, list(graphs.declared.values()))]:
        if owner.interrupt_before_nodes != "*":
            graphs.guards.append((owner, owner.interrupt_before_nodes))
            owner.interrupt_before_nodes = [*owner.interrupt_before_nodes, node]


def _check_asker(graphs: Graphs, label: str, due: Any) -> None:
    """The question is yet to be asked, so only the name can be checked."""
    if label in graphs.declared[""].nodes:
        return
    node = re.sub(r"\[\d+\]$", "", label)
    _owner(node, [*graphs.declared.values(), *graphs.undeclared])
    sent = [label_of(task) for task in due if task.name == node]
    if node != label and sent and label not in sent:
        raise Refusal(f"'{label}' does not run at this step. These do: {quoted(sent)}.")


def _owner(node: str, graphs: list[Any]) -> Any:
    owner = next((graph for graph in graphs if node in graph.nodes), None)
    if owner is None:
        advice = suggestion(node, (name for graph in graphs for name in graph.nodes)) or " Check the name."
        raise Refusal(f"The graph has no node '{node}'.{advice}")
    return owner


def _cautions(plan: Plan, graph: Any, due: set[str], guards: Any) -> Iterator[str]:
    for name in sorted(due if guards == "*" else due & set(guards)):
        yield f"'{name}' is guarded by interrupt_before. This run passes that guard, and runs it at once."
    if plan.until_node in due:
        yield f"'{plan.until_node}' is due now, so it runs at once. The run stops before its next turn."
    if plan.edits and not plan.reroutes and hasattr(graph, "builder") and any(graph.builder.branches.values()):
        routed = due - {target for _, target in fixed_edges(graph)} - {"__start__"}
        if routed and any(edit.channel != SENDS for edit in plan.edits):
            yield (
                f"The route to {quoted(sorted(routed))} was chosen before this edit, and is kept. To choose again, "
                "add --reroute."
            )

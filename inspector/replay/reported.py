"""Replaying a thread that was rebuilt from what a server reports. The graph's code supplies its joins."""

from collections.abc import Iterator
from dataclasses import replace

from inspector.codec.channels import UNNAMED
from inspector.history.namespaces import without_ids
from inspector.history.reported import FROM_JSON, is_functional, lacking_input, repeated_tasks, stopped_at
from inspector.history.thread import Thread
from inspector.inprocess.protocol import Plan, Shape
from inspector.replay.request import Request
from inspector.replay.rerun.stretches import Stretch
from inspector.replay.trail import callers, runs_under
from inspector.support.errors import InspectorError, listing
from inspector.support.keys import Key

_OR_THE_ROWS = "open the server's database or folder"


def refuse_what_is_lacking(thread: Thread, trail: list[Key], request: Request, is_stopped: bool) -> None:
    for key in _taken_up(thread, trail, is_stopped):
        is_routed_anew = (request.input or (request.reroutes and key == trail[-1])) and not is_functional(thread, key)
        if not is_routed_anew and (lacking := lacking_input(thread, key)):
            earlier = "Replay from the step before, or" if thread.outline(key).sends else "To replay it,"
            raise InspectorError(f"The server does not give {lacking}. {earlier} {_OR_THE_ROWS}.")
    for key, others, are_of_its_node in _beside(thread, trail):
        if not are_of_its_node:
            raise InspectorError(
                f"{listing(others)} ran beside this subgraph, and the server does not say where that led. Replay from "
                f"{thread.step_name(key)} of the graph around it, or {_OR_THE_ROWS}."
            )


def _beside(thread: Thread, trail: list[Key]) -> Iterator[tuple[Key, list[str], bool]]:
    """The finished tasks beside each subgraph. An agent's other tool calls have its caller's edges."""
    for key, caller in zip(trail, callers(thread, trail), strict=False):
        tasks = thread.snapshot(key).scheduled
        others = [task.label for task in tasks if task.label != caller and task.finished]
        if others and thread.children(key):
            yield key, others, all(task.tool for task in tasks)


def refuse_to_compare(thread: Thread, stretch: Stretch) -> None:
    """A run that is to equal the past needs all of its start, and the name of every node that ran."""
    refuse_what_is_lacking(thread, stretch.trail, Request(), stretch.resumes)
    inner = (run for key in stretch.keys for run in runs_under(thread, key))
    for key in (*stretch.keys, *(thread.key(run.ns, each) for run in inner for each in run.checkpoint_ids)):
        ran = (node for child in thread.children(key) for node in thread.outline(child).versions_seen)
        if UNNAMED in (*ran, *thread.snapshot(key).next) and set(thread.snapshot(key).next) <= {UNNAMED}:
            raise InspectorError(
                f"The server does not name the node that a join started after {thread.step_name(key)}, so a new run "
                f"cannot be compared with this one. To compare them, {_OR_THE_ROWS}."
            )


def completed(plan: Plan, thread: Thread, trail: list[Key], shapes: dict[str, Shape]) -> tuple[Plan, list[str]]:
    """And warnings."""
    joins, warnings = {}, [FROM_JSON, *(repeated_tasks(thread, trail[0]) if plan.is_stopped and not plan.input else ())]
    warnings += [
        f"The server does not say where {listing(others)} led, so the run goes on only where this tool call leads."
        for _, others, _ in _beside(thread, trail)
    ]
    for key in _taken_up(thread, trail, plan.is_stopped):
        if (shape := shapes.get(without_ids(key.ns))) is None:
            continue
        if arrived := _arrived_at_joins(thread, key, shape.joins or {}):
            joins[key.checkpoint_id] = arrived
        if shape.deferred:
            warnings.append(
                f"The server does not say whether the deferred {listing(shape.deferred)} was waiting at this step, so "
                "it runs only if a later node leads to it."
            )
    return replace(plan, joins=joins, forks=plan.forks or bool(joins)), list(dict.fromkeys(warnings))


def _taken_up(thread: Thread, trail: list[Key], is_stopped: bool) -> list[Key]:
    """The checkpoints that the run goes on from."""
    return list(dict.fromkeys([*trail, *(stopped_at(thread, trail[0]) if is_stopped else ())]))


def _arrived_at_joins(thread: Thread, key: Key, joins: dict[str, list[str]]) -> dict[str, list[str]]:
    """For each join, the sources that have run since it last let its node go."""
    arrived = {channel: set[str]() for channel in joins}
    for checkpoint_id in thread.trees[key.ns].branch_to(key.checkpoint_id) if joins else ():
        step = thread.step(thread.key(key.ns, checkpoint_id))
        if step.outline.source != "loop":
            continue
        full = [channel for channel, sources in joins.items() if arrived[channel] == set(sources)]
        ran = {*step.ran, *(channel.rpartition(":")[2] for channel in full)}
        for channel, sources in joins.items():
            arrived[channel] = ran.intersection(sources) | (set() if channel in full else arrived[channel])
    return {channel: sorted(sources) for channel, sources in arrived.items() if sources}

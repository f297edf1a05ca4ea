"""A node that jumped with Command(goto=...) and has a fixed edge too. The jump adds to the edge, so both are taken."""

from collections.abc import Iterator
from typing import NamedTuple

from inspector.analysis.doctor.context import RuleContext
from inspector.analysis.doctor.flow.descent import NodeRun, node_runs
from inspector.analysis.doctor.flow.shapes import GraphShape
from inspector.analysis.doctor.flow.turns import NEEDS_THE_GRAPH, alike, recurrence
from inspector.analysis.doctor.rule import FlowRule
from inspector.analysis.finding import Finding
from inspector.codec.channels import FORMAT_WITH_NAMED_EDGES, SENDS, START, target_of
from inspector.history.namespaces import without_ids
from inspector.history.task import Task
from inspector.history.thread import Thread
from inspector.support.errors import listing
from inspector.support.keys import Key


class Split(NamedTuple):
    key: Key
    node: str
    jumps: tuple[str, ...]
    edges: tuple[str, ...]
    # Otherwise the rows would be the same for a fan-out that was asked for.
    is_certain: bool
    is_by_send: bool = False


class GotoAndEdge(FlowRule):
    name = "goto-and-edge"
    severity = "warning"
    shown_by = "show"
    suspicions = ("fan-out",)
    leads_to = ("repeated-task", "write-conflict")
    fix = "Command(goto=...) adds to a node's edges. Remove the add_edge, and name each target in goto."

    def check(self, context: RuleContext) -> Iterator[Finding]:
        spaces = dict.fromkeys(key.ns for key in context.suspects("fan-out"))
        splits = (split for ns in spaces for split in _splits(context, ns))
        for group in alike(
            splits, lambda split: (without_ids(split.key.ns), split.node, split.edges, split.is_certain)
        ):
            key, node, jumps, edges, is_certain, is_by_send = group[0]
            jumped, fixed = listing(jumps), listing(edges)
            if is_certain:
                message = (
                    f"At {context.at(key)}, the node '{node}' {'made Sends' if is_by_send else 'jumped'} to {jumped} "
                    f"with a Command, and its fixed edge to {fixed} was taken too, so they ran side by side."
                )
            else:
                message = (
                    f"At {context.at(key)}, the node '{node}' led to both {jumped} and {fixed}. Either that fan-out "
                    f"was asked for, or a Command(goto=...) was meant to replace a fixed edge. {NEEDS_THE_GRAPH}"
                )
            message += recurrence(context, (split.key for split in group)) + context.started_by(key)
            severity = self.grade(is_certain and not is_by_send)
            cause = f"{without_ids(key.ns)} {node} {sorted((*jumps, *edges))} {is_certain}"
            yield self.finding(context, key, message, severity=severity, cause=cause, is_inferred=not is_certain)


def _splits(context: RuleContext, ns: str) -> Iterator[Split]:
    thread = context.thread
    followers: dict[str, set[str]] = {}
    # Of each node: the targets that it wrote, in their order, and where it first did.
    choices: dict[str, dict[tuple[str, ...], list[Key]]] = {}
    for run, _ in node_runs(thread, ns):
        for source in run.sources or ():
            followers.setdefault(source, set()).add(run.name)
        shape = context.shapes.at(run.key)
        for task in run.tasks if run.name != START else ():
            if thread.outline(run.key).format_version < FORMAT_WITH_NAMED_EDGES:
                yield from _named_jump(thread, run, task)
            elif shape:
                yield from _known_jump(thread, run, task, shape)
            else:
                targets = tuple(target for target, is_by_send in _targets(task) if not is_by_send)
                choices.setdefault(run.name, {}).setdefault(targets, []).append(run.key)
    if thread.snapshot(thread.head(ns)).status != "done":  # its branches may yet meet
        return
    for node, made in choices.items():
        for targets, keys in made.items():
            if len(targets) == 2 and len({*targets} & followers.get(node, set())) == 2:
                jump, edge = targets
                # A fixed edge's write comes after a Command's, and comes every time.
                is_constant = all(other[-1:] == (edge,) for other in made)
                stay_apart = _reach(followers, jump).isdisjoint(_reach(followers, edge))
                if is_constant and (stay_apart or (len(made) > 1 and not _feed_a_join(thread, ns, targets))):
                    yield from (Split(key, node, (jump,), (edge,), False) for key in keys)


def _targets(task: Task) -> list[tuple[str, bool]]:
    """In the order written: a Command's, then the fixed edges', and then a router's. Each says if it is a Send."""
    return [
        (target, row.channel == SENDS)
        for row in sorted(task.rows, key=lambda row: row.index)
        if (target := row.value.text_field("node") if row.channel == SENDS else target_of(row.channel))
    ]


def _known_jump(thread: Thread, run: NodeRun, task: Task, shape: GraphShape) -> Iterator[Split]:
    targets, fixed = _targets(task), shape.fixed_targets(run.name)
    names = [target for target, _ in targets]
    if len(names) < 2 or fixed.isdisjoint(names):
        return
    first_edge = next(place for place, name in enumerate(names) if name in fixed)
    due = {*thread.snapshot(run.key).next}
    jumps = [
        each for each in (targets[:first_edge] if shape.may_route(run.name) else targets) if each[0] in due - fixed
    ]
    # One that the Command names too was asked for, and one that is deferred waits its turn.
    edges = tuple(name for name in sorted(fixed & due) if names.count(name) == 1)
    if jumps and edges:
        jumped = tuple(dict.fromkeys(name for name, _ in jumps))
        yield Split(run.key, run.name, jumped, edges, True, all(is_by_send for _, is_by_send in jumps))


def _named_jump(thread: Thread, run: NodeRun, task: Task) -> Iterator[Split]:
    """Before format 3 a Command has channels of its own, and a fixed edge's target is triggered by its source's."""
    jumps = tuple(target_of(row.channel) or "" for row in task.rows if ":__self__:" in row.channel)
    due = {*thread.snapshot(run.key).next} if jumps else set()
    seen = thread.outline(thread.head(run.key.ns)).versions_seen if jumps else {}
    edges = tuple(node for node in sorted(due - {*jumps}) if run.name in seen.get(node, ()))
    if edges and due & {*jumps}:
        yield Split(run.key, run.name, jumps, edges, True)


def _reach(followers: dict[str, set[str]], node: str) -> set[str]:
    reached, waiting = {node}, [node]
    while waiting:
        new = followers.get(waiting.pop(), set()) - reached
        reached |= new
        waiting += new
    return reached


def _feed_a_join(thread: Thread, ns: str, nodes: tuple[str, ...]) -> bool:
    joins = (name for name in thread.outline(thread.head(ns)).versions if name.startswith("join:"))
    return any({*nodes} <= {*name.split(":")[1].split("+")} for name in joins)

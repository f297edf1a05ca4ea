"""A route or a Send to a node that the graph does not have. LangGraph logs a warning, and goes on without it."""

from collections.abc import Iterator
from typing import NamedTuple

from inspector.analysis.doctor.context import RuleContext
from inspector.analysis.doctor.flow.turns import NEEDS_THE_GRAPH, alike, caller_of_run, recurrence
from inspector.analysis.doctor.rule import FlowRule
from inspector.analysis.finding import Finding
from inspector.codec.channels import END, FORMAT_WITH_OWN_SENDS, NOT_NODES, SENDS, START, target_of
from inspector.history.namespaces import without_ids
from inspector.history.schedule import is_newer
from inspector.history.snapshot import Snapshot
from inspector.history.task import Task
from inspector.history.thread import Thread
from inspector.support.cancel import stop_if_cancelled
from inspector.support.errors import did_you_mean
from inspector.support.keys import Key


class Jump(NamedTuple):
    # The checkpoint that should have had the target due.
    key: Key
    # As the start of a sentence.
    source: str
    target: str
    is_send: bool
    # Otherwise the run may only have stopped before the target.
    is_certain: bool


class UnknownRoute(FlowRule):
    name = "unknown-route"
    severity = "error"
    shown_by = "show"
    suspicions = ("route", "send")
    leads_to = ("unfilled-join", "unfinished")
    fix = (
        "Name a node, or END. With a path_map on add_conditional_edges, or Command[Literal[...]] as the node's return "
        "type, LangGraph checks the names."
    )

    def check(self, context: RuleContext) -> Iterator[Finding]:
        jumps = sorted([*_lost_routes(context), *context.once(lost_sends)], key=lambda jump: jump.key.checkpoint_id)
        for group in alike(jumps, lambda jump: (without_ids(jump.key.ns), jump.source, jump.target)):
            yield self._finding(context, group)

    def _finding(self, context: RuleContext, group: list[Jump]) -> Finding:
        key, source, target, is_send, _ = group[0]
        is_certain, shown = any(jump.is_certain for jump in group), context.say(target)
        is_the_end = target.strip("_").lower() == "end" and not is_send
        known = _known_nodes(context, key)
        message = f"At {context.at(key)}, {source} {'made a Send' if is_send else 'routed'} to '{shown}', "
        if is_certain:
            ended = "" if context.thread.snapshot(key).next and not is_send else ", and nothing ran in its place"
            message += f"which is no node of that graph. LangGraph ignored it{ended}."
        else:
            message += "which is never seen to run. Either there is no such node, or the run stopped before it."
        fix = self.fix
        if is_the_end:
            fix = "Return the constant END, from langgraph.graph, which is the text '__end__'."
        elif target in ("True", "False") or target.isdecimal():
            fix = "Give add_conditional_edges a path_map from what the router returns to the nodes' names."
        elif (caller := caller_of_run(context, key)) and target in _known_nodes(context, caller[0]):
            message += " The graph around it has a node of that name."
            fix = f"To leave a subgraph, return Command(goto='{shown}', graph=Command.PARENT)."
        elif near := did_you_mean(target, sorted(known - {target})):
            message += near
        elif context.shapes.at(key) is None:
            message += " With --graph, lgi names the nearest node." if is_certain else f" {NEEDS_THE_GRAPH}"
        message += recurrence(context, (jump.key for jump in group)) + context.started_by(key)
        severity = self.grade(is_certain and not is_the_end)
        cause = f"{without_ids(key.ns)} {source} {target} {is_certain}"
        return self.finding(context, key, message, fix=fix, severity=severity, cause=cause, is_inferred=not is_certain)


def _lost_routes(context: RuleContext) -> Iterator[Jump]:
    thread = context.thread
    for key in thread.oldest_first() if "route" in context.clues.suspects else ():
        stop_if_cancelled()
        if not any(write.channel.startswith("branch:") for write in thread.writes(key)):
            continue
        snapshot = thread.snapshot(key)
        for task in snapshot.tasks:
            for channel in dict.fromkeys(row.channel for row in task.rows if row.channel.startswith("branch:")):
                target = target_of(channel)
                if target and target != END and (jump := _if_lost(context, snapshot, task, channel, target)):
                    yield jump


def _if_lost(context: RuleContext, snapshot: Snapshot, task: Task, channel: str, target: str) -> Jump | None:
    """A write that a channel takes gives it a new version."""
    thread, before = context.thread, snapshot.outline
    children = [thread.outline(child) for child in thread.children(before.key)]
    if any(each.problem or each.format_version != before.format_version for each in children):
        return None
    if any(is_newer(each.versions.get(channel), before.versions.get(channel)) for each in children):
        return None
    applied = [each for each in children if each.source == ("update" if task.kind == "edit" else "loop")]
    shape = context.shapes.at(applied[0].key if applied else before.key)
    if shape and target in shape.nodes:
        return None
    if task.kind == "input":
        has_run = any(other.name == target for other in snapshot.tasks) or channel in before.versions
        if has_run or any(other.kind == "other" for other in snapshot.tasks):
            return None
        return Jump(before.key, "a Command given as input", target, False, bool(applied or shape))
    # After a resume, the rows may be those of an earlier try that went another way.
    if not applied or (channel in before.versions and thread.was_resumed(applied[0].key)):
        return None
    return Jump(applied[0].key, "an edit" if task.kind == "edit" else _named(task.name), target, False, True)


def lost_sends(context: RuleContext) -> list[Jump]:
    thread, found = context.thread, list[Jump]()
    for key in context.suspects("send"):
        snapshot, shape = thread.snapshot(key), context.shapes.at(key)
        children = [thread.outline(child) for child in thread.children(key)]
        # A step that ends, or is discarded for a new input, adds the names of its tasks to `versions_seen`.
        discards = snapshot.outline.format_version >= FORMAT_WITH_OWN_SENDS
        witnesses = [each for each in children if each.source == "loop" or (discards and each.source == "input")]
        is_replaced = any(row.channel != "__resume__" for t in snapshot.tasks if t.kind == "input" for row in t.rows)
        if is_replaced or (children and not witnesses) or any(each.problem for each in children):
            continue
        ran = {task.name for task in snapshot.scheduled if task.id}
        ran.update(*(each.versions_seen for each in (snapshot.outline, *children)))
        is_certain = bool(shape or witnesses)
        # A thread with no step before this one shows too little of its nodes to be worth a doubt.
        if is_certain or (snapshot.status == "unfinished" and thread.parent(key)):
            known = ran if witnesses and not shape else ran | _known_nodes(context, key)
            targets = dict.fromkeys(name for name in snapshot.outline.sends if name not in known)
            found += (Jump(key, _sender(thread, key), target, True, is_certain) for target in targets)
    return found


def _sender(thread: Thread, key: Key) -> str:
    senders = {task.name for task in thread.step(key).tasks if any(row.channel == SENDS for row in task.rows)}
    return _named(*senders) if len(senders) == 1 else "a node"


def _named(node: str) -> str:
    return "the conditional edge from START" if node == START else f"the node '{node}'"


def _known_nodes(context: RuleContext, key: Key) -> set[str]:
    shape = context.shapes.at(key)
    return ({*shape.nodes} if shape else context.once(_nodes_seen).get(without_ids(key.ns), set())) - {START}


def _nodes_seen(context: RuleContext) -> dict[str, set[str]]:
    """By graph: in this thread, and in those of the newest that share a node with it."""
    seen = _nodes_in(context.thread)
    own = seen.get("", set()) - {START}
    for theirs in context.once_a_round(_nodes_of_the_newest):
        for graph, nodes in theirs.items() if not own or own & theirs.get("", set()) else ():
            seen.setdefault(graph, set()).update(nodes)
    return seen


def _nodes_of_the_newest(context: RuleContext) -> list[dict[str, set[str]]]:
    return list(map(_nodes_in, context.newest_threads()))


def _nodes_in(thread: Thread) -> dict[str, set[str]]:
    seen: dict[str, set[str]] = {}
    for ns in thread.trees:
        last = thread.outline(thread.head(ns))
        due = (target_of(channel) for channel in last.versions)
        seen.setdefault(without_ids(ns), set()).update(last.versions_seen.keys() - NOT_NODES, filter(None, due))
    return seen

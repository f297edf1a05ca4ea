"""Time and tokens by node, and time by tool, as far as the file records them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from inspector.analysis.provenance.measured import Measurements
from inspector.codec.appending import appended_items
from inspector.codec.channels import CONTROL_WRITES, INTERRUPT, START
from inspector.codec.messages import Usage, usage_of
from inspector.codec.value import Value
from inspector.history.namespaces import caller_of, node_name
from inspector.history.reducers import overwritten_with
from inspector.history.snapshot import Step
from inspector.history.subagents import graph_name
from inspector.history.task import UNKNOWN_NAME, Task
from inspector.history.thread import Thread
from inspector.history.unreadable import checked
from inspector.store.sqlite.recording import Recording
from inspector.support.cancel import stop_if_cancelled
from inspector.support.keys import Key


@dataclass
class ToolStats:
    tool: str
    subagent: str | None
    runs: int = 0
    # As for a node, except that a subagent is timed by its own checkpoints, and so shares none.
    seconds: float = 0
    shared_seconds: float = 0
    untimed_runs: int = 0
    retries: int = 0
    measured_runs: int = 0


@dataclass
class NodeStats:
    node: str
    runs: int = 0
    # Of its own tries, in a recording. Checkpoints have a time only for the steps that it ran in.
    seconds: float = 0
    # The part of `seconds` in steps that it shared with other nodes, each of which is charged all of it.
    shared_seconds: float = 0
    # Runs left out of `seconds`: the step waited for an answer or a retry, never ended, or was not saved by itself.
    untimed_runs: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    tools: list[ToolStats] = field(default_factory=list)
    # Only a recording has these: the tries that followed a failed one, the runs that were timed by themselves, and
    # the model calls that the tokens were taken from.
    retries: int = 0
    measured_runs: int = 0
    measured_calls: int = 0


def node_stats(thread: Thread, by_subagent: bool = True, recording: Recording | None = None) -> list[NodeStats]:
    """Over every branch and subgraph. A node that is a subgraph includes its nodes' time, but not their tokens.

    `by_subagent` lists a subagent's nodes under its name, and not under the node that called it.
    """
    stats: dict[str, NodeStats] = {}
    counted: set[object] = set()

    def of(key: Key, node: str) -> NodeStats:
        name = f"{graph_name(thread, key.ns)}|{node}" if by_subagent and key.ns else node_name(key, node)
        return stats.setdefault(name, NodeStats(name))

    def add_unwritten(step: Step) -> None:
        for node, message in _unwritten_replies(thread, step):
            if usage := _uncounted(message, counted):
                _charge(of(step.outline.key, node), usage)

    measured = Measurements(recording, thread.id)
    _add_measured(thread, measured, lambda ns, node: of(thread.key(ns, ""), node), counted)
    for step, is_step in _steps(thread):
        stop_if_cancelled()
        key = step.outline.key
        tasks = step.tasks if is_step else [task for task in step.snapshot.tasks if task.rows]
        # Left to estimate: what ran before the recording began, or in a replay of it.
        is_measured = is_step and key.checkpoint_id in measured.made
        known = [t for t in tasks if is_measured or t.id in (measured.finished if t.finished else measured.tried)]
        for task in known:
            if not measured.has_model_calls:  # a provider's own SDK is not seen, but its replies may be in the state
                _add_tokens(of(key, task.name) if _is_node(task) else NodeStats(""), task, counted)
        if is_measured:
            if not measured.has_model_calls:
                add_unwritten(step)
            continue
        known_ids = {task.id for task in known}
        tasks = [task for task in tasks if task.id not in known_ids]
        waited = any(row.channel in CONTROL_WRITES for task in tasks for row in task.rows)
        seconds = step.seconds if is_step and not waited and not thread.was_resumed(key) else None
        names = {task.name for task in tasks if task.is_scheduled}
        for task in tasks:
            entry = of(key, task.name) if _is_node(task) else NodeStats("")
            entry.runs += 1
            entry.untimed_runs += seconds is None or not task.is_scheduled
            _add_tokens(entry, task, counted)
        if is_step:
            add_unwritten(step)
        for name in {task.name for task in tasks if task.tool}:
            _add_tools(thread, of(key, name), [task for task in tasks if task.is_scheduled], name, seconds)
        for name in names - {START} if seconds else ():
            of(key, name).seconds += seconds or 0
            of(key, name).shared_seconds += (seconds or 0) * (len(names) > 1)
        for name in step.ran if is_step and step.spans_steps else ():
            if name != START:
                of(key, name).runs += 1
                of(key, name).untimed_runs += 1
    for entry in stats.values():
        entry.tools.sort(key=lambda tool: (-tool.seconds, tool.tool))
    return sorted(stats.values(), key=lambda entry: (-entry.seconds, entry.node))


def _steps(thread: Thread) -> Iterator[tuple[Step, bool]]:
    """Each step with True, and then with False those that a step which never ended started from.

    In order of time, so that a reply is charged to the first task that wrote it, and not to one that hands it on.
    """
    unended = []
    for key in checked(thread, thread.oldest_first()):
        yield thread.step(key), True
        if not thread.children(key) and thread.writes(key):
            unended.append(key)
    yield from ((thread.step(key), False) for key in reversed(unended))


def _is_node(task: Task) -> bool:
    return task.name != START and task.kind not in ("input", "edit")


def _add_tokens(entry: NodeStats, task: Task, counted: set[object]) -> None:
    for message in (message for row in task.updates for message in _messages_in(row.value)):
        if usage := _uncounted(message, counted):
            _charge(entry, usage)


def _mark(message: Value) -> object:
    return message.text_field("id") or message.digest


def _uncounted(message: Value, counted: set[object]) -> Usage | None:
    usage = None if _mark(message) in counted else usage_of(message)
    if usage:
        counted.add(_mark(message))
    return usage


def _charge(entry: NodeStats, usage: Usage) -> None:
    entry.input_tokens += usage.input_tokens
    entry.output_tokens += usage.output_tokens


def _unwritten_replies(thread: Thread, step: Step) -> Iterator[tuple[str, Value]]:
    """The messages that joined the state in a step whose writes are not stored, as under durability="exit".

    Each comes with its node, if the file leaves no doubt of that.
    """
    outline, parent = step.outline, step.parent and step.parent.outline
    waiting = [task.name for task in step.tasks if task.is_scheduled and not task.finished]
    if not (waiting or step.spans_steps) or (parent is None and outline.parent_id):
        return
    nodes = set(waiting or step.ran) - {START}
    if not nodes or not step.changed:
        return
    # A subgraph's first checkpoint also holds what the graph above gave it.
    only = next(iter(nodes)) if len(nodes) == 1 and (parent or not outline.key.ns) else UNKNOWN_NAME
    before, after = thread.state(parent.key).values if parent else {}, thread.state(outline.key).values
    for channel in step.changed:
        for message in _new_messages(before.get(channel), after.get(channel)):
            name = message.text_field("name")
            yield name if name and name in nodes else only, message


def _new_messages(old: Value | None, new: Value | None) -> Iterator[Value]:
    if old and new and (grown := appended_items(old, new)):
        return (message for item in grown[1] for message in _messages_in(item, 1))
    earlier = list(_messages_in(old)) if old else []
    kept = {message.digest for message in earlier}
    fresh = [message for message in _messages_in(new) if message.digest not in kept] if new else []
    marks = set(map(_mark, earlier)) if fresh else set()
    return (message for message in fresh if _mark(message) not in marks)


def _add_measured(
    thread: Thread, measured: Measurements, of: Callable[[str, str], NodeStats], counted: set[object]
) -> None:
    inner = {caller_of(ns)[1]: ns for ns in sorted(thread.trees, reverse=True) if ns}
    for attempt, tool, seconds, follows in measured.tries():
        node = of(attempt.checkpoint_ns, attempt.node)
        entry = node if tool is None else _tool(node, tool, thread.subagent(inner.get(attempt.task_id, "")))
        entry.runs += follows is None
        entry.measured_runs += follows is None
        entry.retries += follows == "failed"
        entry.untimed_runs += seconds is None
        entry.seconds += seconds or 0
    for attempt, mark, usage in measured.replies():
        counted.add(mark)
        node = of(attempt.checkpoint_ns, attempt.node)
        node.measured_calls += 1
        _charge(node, usage)


def _tool(node: NodeStats, name: str, subagent: str | None) -> ToolStats:
    tool = next((each for each in node.tools if (each.tool, each.subagent) == (name, subagent)), None)
    if tool is None:
        node.tools.append(tool := ToolStats(name, subagent))
    return tool


def _add_tools(thread: Thread, entry: NodeStats, tasks: list[Task], node: str, seconds: float | None) -> None:
    """One step's calls. A tool called twice in it is charged the step once."""
    charged: set[str] = set()
    is_shared = len({task.title for task in tasks}) > 1
    for task in tasks:
        if not task.tool or task.name != node:
            continue
        tool = _tool(entry, task.tool, task.subagent)
        tool.runs += 1
        if own := _subagent_seconds(thread, task):
            tool.seconds += own
        elif seconds is None:
            tool.untimed_runs += 1
        elif task.title not in charged:
            charged.add(task.title)
            tool.seconds += seconds
            tool.shared_seconds += seconds * is_shared


def _subagent_seconds(thread: Thread, task: Task) -> float | None:
    """From its first checkpoint to its last, if it ran to the end without a pause."""
    ns = thread.namespace_of(task) if task.subagent and task.finished else None
    if ns is None or any(row.channel in CONTROL_WRITES for row in task.rows):
        return None
    first, last = thread.outline(thread.key(ns, thread.trees[ns].ids[0])), thread.outline(thread.head(ns))
    if first.time is None or last.time is None or INTERRUPT in last.versions_seen:
        return None
    return max(last.time - first.time, 0)


def _messages_in(write: Value, depth: int = 2) -> Iterator[Value]:
    write = write if write.is_text else overwritten_with(write) or write
    if write.is_text:
        return
    if "content" in write.fields:
        yield write
    elif depth:
        for part in (*write.items, *write.fields.values()):
            if part.size > 60:
                yield from _messages_in(part, depth - 1)

"""Time and tokens by node, as far as the file records them."""

from collections.abc import Iterator
from dataclasses import dataclass

from inspector.analysis.parts import node_name
from inspector.codec.channels import CONTROL_WRITES, START
from inspector.codec.messages import usage_of
from inspector.codec.value import Value
from inspector.history.reducers import overwritten_with
from inspector.history.thread import Thread
from inspector.support.cancel import stop_if_cancelled


@dataclass
class NodeStats:
    node: str
    runs: int = 0
    # Of the steps it ran in. The file has a time for each step, and none for a task.
    seconds: float = 0
    # The part of `seconds` in steps that it shared with other nodes, each of which is charged all of it.
    shared_seconds: float = 0
    # Runs left out of `seconds`: the step waited for an answer or a retry, never ended, or was not saved by itself.
    untimed_runs: int = 0
    input_tokens: int = 0
    output_tokens: int = 0


def node_stats(thread: Thread) -> list[NodeStats]:
    """Over every branch and subgraph. A node that is a subgraph includes its nodes' time, but not their tokens."""
    stats: dict[str, NodeStats] = {}
    counted: set[object] = set()

    def of(name: str) -> NodeStats:
        return stats.setdefault(name, NodeStats(name))

    # In order of time, so that a reply is charged to the first task that wrote it, and not to one that hands it on.
    ends = [(key, True) for key in thread.oldest_first()]
    for key, is_step in [*ends, *((key, False) for key, _ in reversed(ends) if not thread.children(key))]:
        stop_if_cancelled()
        step = thread.step(key)
        tasks = step.tasks if is_step else [task for task in step.snapshot.tasks if task.rows]
        waited = any(row.channel in CONTROL_WRITES for task in tasks for row in task.rows)
        seconds = step.seconds if is_step and not waited and not thread.was_resumed(key) else None
        names = {task.name for task in tasks if task.is_scheduled}
        for task in tasks:
            is_node = task.name != START and task.kind not in ("input", "edit")
            entry = of(node_name(key, task.name)) if is_node else NodeStats("")
            entry.runs += 1
            entry.untimed_runs += seconds is None or not task.is_scheduled
            for message in (message for row in task.updates for message in _messages_in(row.value)):
                mark = message.text_field("id") or message.digest
                if mark not in counted and (usage := usage_of(message)):
                    counted.add(mark)
                    entry.input_tokens += usage.input_tokens
                    entry.output_tokens += usage.output_tokens
        for name in names - {START} if seconds else ():
            of(node_name(key, name)).seconds += seconds or 0
            of(node_name(key, name)).shared_seconds += (seconds or 0) * (len(names) > 1)
        for name in step.ran if is_step and step.spans_steps else ():
            if name != START:
                of(node_name(key, name)).runs += 1
                of(node_name(key, name)).untimed_runs += 1
    return sorted(stats.values(), key=lambda entry: (-entry.seconds, entry.node))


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

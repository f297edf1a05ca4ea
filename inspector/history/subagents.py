"""Subagents: subgraph runs that carry an agent's name, and the tool calls that start them."""

from inspector.codec.messages import ToolCall
from inspector.codec.sends import call_in
from inspector.codec.value import Value
from inspector.history.namespaces import caller_of, without_ids
from inspector.history.task import Task
from inspector.history.thread import Thread
from inspector.support.keys import Key


def with_agent_names(thread: Thread, ns: str) -> str:
    """`tools:ID` as `researcher:ID`."""
    parts = ns.split("|")
    named = []
    for depth, part in enumerate(parts, 1):
        agent, task_id = thread.subagent("|".join(parts[:depth])), caller_of(part)[1]
        named.append(part if agent is None else f"{agent}:{task_id}" if task_id else agent)
    return "|".join(named)


def graph_name(thread: Thread, ns: str) -> str:
    """What to call a subgraph: by its agent's name if it has one, and otherwise by its node's."""
    return without_ids(with_agent_names(thread, ns))


def graph_title(thread: Thread, ns: str) -> str:
    return f"{'subagent' if thread.subagent(ns) else 'subgraph'} '{graph_name(thread, ns)}'"


def send_of(thread: Thread, start: Key, task: Task) -> Value | None:
    """`start` is the checkpoint that the task started from."""
    sends = thread.sends(start) if task.kind == "send" else []
    return sends[task.index] if task.index is not None and task.index < len(sends) else None


def call_of(thread: Thread, start: Key, task: Task) -> ToolCall | None:
    send = send_of(thread, start, task) if task.tool else None
    return call_in(send) if send else None


def starting_call(thread: Thread, ns: str) -> ToolCall | None:
    """The tool call inside which a subgraph ran."""
    for (outer, start), runs in thread.runs.items():
        for run in runs:
            if run.ns == ns and start and run.task_id:
                key = thread.key(outer, start)
                task = next((task for task in thread.snapshot(key).tasks if task.id == run.task_id), None)
                return call_of(thread, key, task) if task else None
    return None


def running_head(thread: Thread, preferred_ns: str) -> Key:
    """The last step of the innermost subgraph that has work left. Of several, `preferred_ns` or else the newest."""
    key = thread.head()
    while True:
        finished = {task.id for task in thread.snapshot(key).tasks if task.id and task.finished}
        runs = thread.runs.get((key.ns, key.checkpoint_id), ())
        heads = (thread.key(run.ns, run.checkpoint_ids[-1]) for run in runs if run.task_id not in finished)
        running = [head for head in heads if thread.snapshot(head).status == "unfinished"]
        if not running:
            return key
        key = max(running, key=lambda head: (f"{preferred_ns}|".startswith(f"{head.ns}|"), head.checkpoint_id))

"""Findings about a run that stopped with work left, and left no row to say why."""

import time
from collections.abc import Callable, Iterable, Iterator

from msgspec.structs import replace

from inspector.analysis.doctor.context import RuleContext
from inspector.analysis.finding import Finding
from inspector.codec.channels import FORMAT_WITH_NAMED_EDGES
from inspector.codec.value import Value
from inspector.history.snapshot import Snapshot
from inspector.history.thread import Thread
from inspector.support.cancel import stop_if_cancelled
from inspector.support.errors import listing
from inspector.support.keys import Key
from inspector.support.units import format_span

_MAY_BE_RUNNING_SECONDS = 120
_KILLED = "a cancellation or a killed process"
_UNSERIALIZABLE = "a value that cannot be serialized"


def silent_stop(
    context: RuleContext, snapshot: Snapshot, other_threads: Callable[[], Iterable[Thread]]
) -> list[Finding]:
    return list(_conflicts(context, snapshot, other_threads)) or [_unfinished(context, snapshot)]


def _unfinished(context: RuleContext, snapshot: Snapshot) -> Finding:
    key, since = snapshot.outline.key, snapshot.outline.time
    due = [task for task in snapshot.underway if not task.finished]
    finished = [task for task in snapshot.underway if task.finished]
    state = "its tasks finished but the next checkpoint not saved"
    if due:
        state = f"{context.listed(key, due)} still to {'finish' if finished else 'run'}"
    message = f"The run stopped after {context.at(key)} with {state}, and recorded no error."
    if due and finished:
        message += f" Beside it, {context.listed(key, finished)} had finished, so the step had begun."
    fix = "See the application's log for that time. invoke(None, config) carries on."
    loop = _loop_leading_to(context, key)
    if loop and not finished:
        message += " It was still in a tool loop, so it most likely reached the recursion limit."
    else:
        *causes, last = _possible_causes(snapshot)
        message += f" These fit, and leave no trace: {', '.join(causes)}, and {last}."
    if loop:
        fix = "End the loop first: see the tool-loop finding. invoke(None, config) or a higher limit only resumes it."
    message += context.started_by(key)
    if since is not None and time.time() - since < _MAY_BE_RUNNING_SECONDS:
        message += f" That step is only {format_span(time.time() - since)} old, so the run may still be going."
    return replace(context.finding("unfinished", "warning", key, message, fix), explained_at=loop)


def _loop_leading_to(context: RuleContext, key: Key) -> Key | None:
    loops = [loop for loop in context.open_loops if loop.ns == key.ns]
    branch = set(context.thread.trees[key.ns].lineage(key.checkpoint_id)) if loops else set()
    return min((loop for loop in loops if loop.checkpoint_id in branch), default=None)


def _possible_causes(snapshot: Snapshot) -> list[str]:
    """The limit, a breakpoint and validation act before a step's tasks start, and a reducer after they all end."""
    finished = [task.finished for task in snapshot.underway]
    if all(finished):
        return [_KILLED, "an InvalidUpdateError or another error in a reducer", _UNSERIALIZABLE]
    if any(finished):
        return [_KILLED, _UNSERIALIZABLE]
    causes = ["the recursion limit", _KILLED, "interrupt_before or interrupt_after", "a pydantic validation failure"]
    if snapshot.outline.format_version < FORMAT_WITH_NAMED_EDGES:  # whose tasks may finish and leave no rows
        causes.append("an InvalidUpdateError")
    return [*causes, _UNSERIALIZABLE]


def _conflicts(
    context: RuleContext, snapshot: Snapshot, other_threads: Callable[[], Iterable[Thread]]
) -> Iterator[Finding]:
    if not all(task.finished for task in snapshot.underway):
        return
    writers: dict[str, list[str]] = {}
    for task in snapshot.underway:
        for row in task.updates:
            writers.setdefault(row.channel, []).append(task.label)
    key, nodes = snapshot.outline.key, {task.name for task in snapshot.underway}
    for channel, names in writers.items():
        if (
            len(names) < 2
            or channel in snapshot.outline.delta_channels
            or _seen_merging(context.thread, channel, set())
        ):
            continue
        if any(_seen_merging(other, channel, nodes) for other in other_threads() if other.id != key.thread_id):
            continue
        yield context.finding(
            "write-conflict",
            "error",
            key,
            f"{listing(names)} each wrote '{channel}' after {context.at(key)}, and no checkpoint follows. "
            "That channel is "
            "never seen to merge writes, so LangGraph most likely raised InvalidUpdateError.",
            f"Give it a reducer, as in {channel}: Annotated[list, operator.add], or let only one parallel "
            "node write it.",
            (channel,),
        )


def _seen_merging(thread: Thread, channel: str, nodes: set[str]) -> bool:
    """Whether a finished step took two writes to it, or made of one write something else. `nodes` mark a graph."""
    if nodes and not any(nodes <= thread.outline(thread.head(ns)).versions_seen.keys() for ns in thread.trees):
        return False
    for key in thread.oldest_first():
        stop_if_cancelled()
        writes = [row.value for task in thread.step(key).tasks for row in task.rows if row.channel == channel]
        stored = thread.checkpoint(key).body.channels.get(channel) if writes else None
        if len(writes) > 1 or (stored and _is_more_than(stored, writes[0])):
            return True
    return False


def _is_more_than(stored: Value, written: Value) -> bool:
    if stored.items or stored.fields:
        return len(stored.items) > len(written.items) or bool(
            written.fields and stored.fields.keys() > written.fields.keys()
        )
    return type(stored.primitive) is type(written.primitive) and stored.primitive != written.primitive

"""Where a run stopped: the innermost tasks that failed or wait, or the step that left no row to say why."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from typing import Literal, TypeAlias

from msgspec import Struct

from inspector.codec.value import Value
from inspector.history.snapshot import Snapshot
from inspector.history.task import Task
from inspector.history.thread import Thread
from inspector.support.cancel import stop_if_cancelled
from inspector.support.keys import Key


class Stop(Struct, frozen=True):
    kind: Literal["error", "question", "clash", "silence", "unknown"]
    snapshot: Snapshot
    # Of an error or a question.
    task: Task | None = None
    # Of a clash: a channel that is never seen to merge writes, and the tasks that each wrote it.
    channel: str = ""
    writers: Sequence[str] = ()

    @property
    def key(self) -> Key:
        return self.snapshot.outline.key


# Whether a channel is seen to merge writes, in the graph that has these nodes.
Merges: TypeAlias = Callable[[str, frozenset[str]], bool]


def merges_in(thread: Thread, other_threads: Callable[[], Iterable[Thread]]) -> Merges:
    @cache
    def merges(channel: str, nodes: frozenset[str]) -> bool:
        others = (other for other in other_threads() if other.id != thread.id)
        return _seen_merging(thread, channel, frozenset()) or any(
            _seen_merging(other, channel, nodes) for other in others
        )

    return merges


def stops_at(thread: Thread, key: Key, merges: Merges | None) -> Iterator[Stop]:
    """With no `merges`, no clash is inferred."""
    snapshot = thread.snapshot(key)
    if snapshot.status == "unknown":
        yield Stop("unknown", snapshot)
        return
    failures = [task for task in snapshot.acting if task.outcome == "failed"]
    # When one task fails, LangGraph cancels those beside it and records that as their error.
    causes = [
        task for task in failures if not (task.error or "").startswith(("CancelledError", "AbortError"))
    ] or failures
    is_explained = False
    for task in snapshot.acting:
        if task.finished or (task in failures and task not in causes):
            continue
        heads = subgraph_heads(thread, snapshot, task)
        stops = [stop for head in heads for stop in stops_at(thread, head, merges)]
        if task.outcome == "failed":
            # An error may be the node's own, raised after its subgraph had paused or ended.
            inner = () if task.failed_after_output else stops
            stops = [stop for stop in inner if stop.kind in ("error", "clash")] or [Stop("error", snapshot, task)]
        elif task.outcome != "pending":
            stops = stops or [Stop("question", snapshot, task)]
        is_explained = is_explained or bool(stops)
        yield from stops
    if snapshot.underway and not is_explained:
        clashes = list(_clashes(snapshot, merges)) if merges else []
        yield from clashes or [Stop("silence", snapshot)]


def subgraph_heads(thread: Thread, snapshot: Snapshot, task: Task) -> list[Key]:
    key = snapshot.outline.key
    callers = {task.id, *(call.id for call in snapshot.tasks if call.kind == "call" and not call.finished)}
    runs = thread.runs.get((key.ns, key.checkpoint_id), ())
    own = [run for run in runs if (run.task_id in callers if run.task_id else run.node == task.name)]
    return [thread.key(run.ns, run.checkpoint_ids[-1]) for run in own]


def _clashes(snapshot: Snapshot, merges: Merges) -> Iterator[Stop]:
    if not all(task.finished for task in snapshot.underway):
        return
    writers: dict[str, list[str]] = {}
    for task in snapshot.underway:
        for row in task.updates:
            writers.setdefault(row.channel, []).append(task.label)
    nodes = frozenset(task.name for task in snapshot.underway)
    for channel, names in writers.items():
        if len(names) > 1 and channel not in snapshot.outline.delta_channels and not merges(channel, nodes):
            yield Stop("clash", snapshot, channel=channel, writers=names)


def _seen_merging(thread: Thread, channel: str, nodes: frozenset[str]) -> bool:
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

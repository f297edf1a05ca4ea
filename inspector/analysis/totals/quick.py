"""The work of a thread that ran straight through, from its write rows alone. Most do, and this is far quicker.

It gives what `reading` gives, or else nothing: a fork, a pause, an error or any doubt leaves the thread to that.
"""

from collections.abc import Hashable, Iterator
from operator import itemgetter
from typing import Any

import msgspec
from msgspec import Struct
from xxhash import xxh3_64_intdigest

from inspector.analysis.calls.inferred import messages_in
from inspector.analysis.totals.work import Kind, Work
from inspector.codec.billing import billed_for, model_of
from inspector.codec.blobs import Decrypt, read_blob
from inspector.codec.channels import (
    CONTROL_WRITES,
    END,
    FORMAT_WITH_NAMED_EDGES,
    INTERRUPT,
    RETURN,
    SENDS,
    is_bookkeeping,
    target_of,
)
from inspector.codec.checkpoint import CheckpointHeader
from inspector.codec.msgpack import EXTENSION_HEADERS, LIST_HEADERS, MAP_HEADERS
from inspector.codec.replies import stored_messages
from inspector.codec.soundness import obstacle_in
from inspector.codec.value import DAMAGE, Value
from inspector.history.namespaces import without_ids
from inspector.history.task_ids import PULL
from inspector.store.records import ThreadLog
from inspector.support.times import time_of_id

_EDGE = "branch:to:"
_PULLED = f"~{PULL}, "
# The second pair are the functional API's.
_NOT_STRAIGHT = CONTROL_WRITES | {RETURN, END}
_HAS_PARTS = frozenset({*LIST_HEADERS, *MAP_HEADERS, *EXTENSION_HEADERS})
_Row = tuple[str, str, str, str, str, str | None, bytes | None]


class _Metadata(Struct, gc=False):
    source: str
    step: int


# A checkpoint's id, metadata and time, and the rows that scheduled its tasks.
_Last = tuple[str, _Metadata, float, list[_Row]]
_decode_metadata = msgspec.json.Decoder(_Metadata).decode


class _Doubt(Exception):
    pass


def quick_work(
    log: ThreadLog, head: CheckpointHeader, kind: Kind, needs: frozenset[str], decrypt: Decrypt
) -> list[Work] | None:
    """Of this kind, and every model call. `node` and `tool` are sure only if they are in `needs`."""
    if INTERRUPT in head.versions_seen or head.v < FORMAT_WITH_NAMED_EDGES:
        return None
    try:
        return _Pass(kind, needs, decrypt).over(log)
    except (_Doubt, *DAMAGE, AttributeError, RecursionError):  # a damaged row may hold any type
        return None


class _Pass:
    __slots__ = ("_decrypt", "_has_subgraphs", "_ids", "_kind", "_likenesses", "_needs", "_tools", "_work")

    def __init__(self, kind: Kind, needs: frozenset[str], decrypt: Decrypt) -> None:
        self._kind, self._needs, self._decrypt = kind, needs, decrypt
        self._work: list[Work] = []
        self._ids: set[str] = set()
        # For each, whether every such message had an id.
        self._likenesses: dict[Hashable, bool] = {}
        # By the call's id.
        self._tools: dict[str | None, str] = {}
        self._has_subgraphs = False

    def over(self, log: ThreadLog) -> list[Work]:
        written: dict[str, list[_Row]] = {}
        for row in log.writes:
            if row[1] in written:
                written[row[1]].append(row)
            else:
                written[row[1]] = [row]
        last: dict[str, _Last] = {}  # by namespace
        run, counts_runs = Work("run", None, None), self._kind == "run"
        for _, checkpoint_id, ns, parent_id, stored in sorted(log.checkpoints, key=itemgetter(1)):
            metadata, time, before = _decode_metadata(stored), time_of_id(checkpoint_id), last.get(ns)
            if time is None or (parent_id or None) != (before and before[0]):
                raise _Doubt
            rows: list[_Row] = []
            if metadata.source == "input":
                if before:
                    _require_end(before)
                if ns:
                    self._has_subgraphs = True
                elif counts_runs:
                    self._work.append(run := Work("run", time, 0))
            elif metadata.source == "loop" and before and before[1].step + 1 == metadata.step and time >= before[2]:
                rows = written.pop(before[0])
                self._take(rows, ns, before[1].source == "input", before[2], time - before[2], before[3])
                if counts_runs and not ns:
                    run.seconds += time - before[2]  # type: ignore[operator]
            else:
                raise _Doubt
            last[ns] = checkpoint_id, metadata, time, rows
        if written or (self._has_subgraphs and "tool" in self._needs):
            raise _Doubt
        _require_end(last[""])
        return self._work

    def _take(
        self, rows: list[_Row], ns: str, is_input: bool, time: float, seconds: float, earlier: list[_Row]
    ) -> None:
        nodes = self._nodes(rows, ns, earlier) if "node" in self._needs and not is_input else None
        if nodes and self._kind == "task":
            self._work += [Work("task", time, seconds, False, node) for node in nodes.values()]
        for _, _, task_id, _, channel, tag, data in rows:
            if data is None or channel in _NOT_STRAIGHT:
                raise _Doubt
            if tag == "null" or (tag == "msgpack" and data[0] not in _HAS_PARTS) or is_bookkeeping(channel):
                continue
            node = nodes[task_id] if nodes else None
            messages = stored_messages(data) if tag == "msgpack" else None
            found: list[tuple[Any, ...]] = []
            for message in messages or ():
                if message.type == "ai":
                    if (billed := message.billed()) is None:
                        messages = None
                        break
                    calls = message.tool_calls + message.invalid_tool_calls
                    work = Work("model", time, seconds, False, node, None, billed.model, billed)
                    found.append((message.id, xxh3_64_intdigest(message.content), calls, work))
                elif message.type == "tool":
                    work = Work("tool", time, seconds, message.status == "error", node, message.name)
                    found.append((message.id, message.tool_call_id, (), work))
            if messages is None:
                found = list(self._found_in(read_blob(tag, data, self._decrypt), time, seconds, node))
            for message_id, mark, calls, work in found:
                if message_id not in self._ids:
                    self._meet(message_id, mark, calls, work, is_input, messages is not None and len(messages) == 1)

    def _found_in(self, value: Value, time: float, seconds: float, node: str | None) -> Iterator[tuple[Any, ...]]:
        if obstacle_in(value):
            raise _Doubt
        for message, summary in messages_in(value):
            if summary.role == "ai":
                work = Work("model", time, seconds, False, node, None, model_of(message), billed_for(message))
                yield summary.id, _content_mark(message), summary.calls, work
            elif summary.role == "tool":
                work = Work("tool", time, seconds, summary.failed, node, message.text_field("name"))
                yield summary.id, summary.answers, (), work

    def _meet(self, message_id: str | None, mark: Any, calls: Any, work: Work, is_input: bool, is_alone: bool) -> None:
        """`mark` is of a reply's content, or is the id of the call that a result answers."""
        likeness = (mark, *[(call.name, call.id) for call in calls]) if calls else mark
        had_ids = self._likenesses.get(likeness)
        if had_ids is not None and not is_input:
            is_another_reply = had_ids and message_id and work.billed
            if not is_another_reply and (message_id or not is_alone or self._has_subgraphs):
                raise _Doubt  # only the state can tell whether it is the earlier message again
        self._likenesses[likeness] = bool(message_id) and had_ids is not False
        if message_id:
            self._ids.add(message_id)
        for call in calls:
            if self._tools.setdefault(call.id, call.name) != call.name:
                raise _Doubt
        if work.kind == "tool":
            work.tool = (mark and self._tools.get(mark)) or work.tool or "tool"
        if not is_input and work.kind in ("model", self._kind):
            self._work.append(work)

    def _nodes(self, rows: list[_Row], ns: str, earlier: list[_Row]) -> dict[str, str]:
        """By task id. A Send's path names no node, and older savers store no path."""
        paths = {row[2]: row[3] for row in rows}
        nodes = {task: path[len(_PULLED) :] for task, path in paths.items() if path.startswith(_PULLED)}
        if len(nodes) < len(paths):
            edges = {row[4] for row in earlier if row[4].startswith((_EDGE, "join:"))}
            sends = [read_blob(row[5], row[6], self._decrypt).text_field("node") for row in earlier if row[4] == SENDS]
            due = [*(edge.removeprefix(_EDGE) for edge in edges), *sends]
            if len(due) != len(paths) or len(set(due)) > 1 or not due[0] or due[0].startswith("join:"):
                raise _Doubt
            nodes = dict.fromkeys(paths, due[0])
        if self._kind == "task" and not {None, *nodes.values()}.issuperset([target_of(row[4]) for row in earlier]):
            raise _Doubt  # in some releases, a node that writes nothing leaves no row
        return {task: f"{without_ids(ns)}|{node}" for task, node in nodes.items()} if ns else nodes


def _require_end(last: _Last) -> None:
    """Of a run's last checkpoint. It may be still running, or have been cut off by the recursion limit."""
    if last[1].source == "input":
        raise _Doubt
    for row in last[3]:
        if row[4] == SENDS or row[4].startswith((_EDGE, "join:")):
            raise _Doubt


def _content_mark(message: Value) -> int:
    content = message.fields.get("content")
    return xxh3_64_intdigest(content.stored) if content else 0

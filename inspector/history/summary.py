"""A thread at a glance, read from its first and last checkpoints alone."""

from collections.abc import Iterator, Sequence
from itertools import repeat

from msgspec import Struct
from msgspec.structs import replace

from inspector.codec.channels import FORMAT_WITH_NAMED_EDGES, NOT_NODES, START, is_bookkeeping
from inspector.codec.checkpoint import CheckpointHeader
from inspector.codec.content_blocks import content_text
from inspector.codec.messages import pair_role, role_of
from inspector.codec.value import Value
from inspector.history.ending import thread_status
from inspector.history.outline import outline_of
from inspector.history.schedule import Wiring, triggered_nodes
from inspector.history.snapshot import Snapshot, Status
from inspector.history.task_matching import tasks_of
from inspector.store.protocol import Checkpoint, Store, ThreadRecord, ThreadRow, Write
from inspector.store.sweep import Sweep
from inspector.support.cancel import stop_if_cancelled
from inspector.support.keys import Key
from inspector.support.units import format_size

PREVIEW_LENGTH = 120
_BATCH = 300  # three parameters each, within the 999 of older SQLite builds
_NOTABLE_INPUT_BYTES = 1000
_NO_WIRING = Wiring()
_SERVER_STATUSES: dict[str | None, Status] = {
    "idle": "done",
    "error": "failed",
    "busy": "unfinished",
    "interrupted": "unfinished",
}


class Summary(Struct, frozen=True):
    row: ThreadRow
    status: Status
    status_inferred: bool
    updated_at: str | None
    problem: str | None
    preview: str
    record: ThreadRecord | None = None
    # The nodes that the last checkpoint schedules.
    next: tuple[str, ...] = ()


def summarise(
    store: Store, rows: Sequence[ThreadRow], previews: bool = True, sweep: Sweep | None = None
) -> Iterator[Summary]:
    """A `sweep` of those threads may already hold what is needed."""
    for start in range(0, len(rows), _BATCH):
        stop_if_cancelled()
        batch = rows[start : start + _BATCH]
        if not store.capabilities.stored_rows:
            yield from _from_records(store, batch, previews)
            continue
        heads = [Key(row.thread_id, row.ns, row.head_id) for row in batch]
        ended = [_end_time(header) if header else None for header in (sweep or store).headers(heads)]
        others = (sweep or store).heads([head for head, end in zip(heads, ended, strict=True) if not end])
        inner = [Key(row.thread_id, row.newest_ns, row.newest_id) for row in batch if row.newest_id != row.head_id]
        newest = (sweep or store).heads(inner)
        texts = previews_of(store, batch) if previews else repeat("")
        recording = store.recording
        stopped = recording.threads_with_stops([row.thread_id for row in batch]) if recording else set()
        records = store.thread_records([row.thread_id for row in batch])
        for row, end, preview in zip(batch, ended, texts, strict=False):
            summary = Summary(row, "done", False, end, None, preview) if end else _summary(row, *next(others), preview)
            if row.newest_id != row.head_id:
                summary = replace(summary, updated_at=outline_of(next(newest)[0]).created_at or summary.updated_at)
            if row.thread_id in stopped:
                summary = replace(summary, status=thread_status(recording, row.thread_id, row.head_id, summary.status))
            if record := records.get(row.thread_id):
                has_failed = record.status == "error" and summary.status != "unknown"
                summary = replace(summary, record=record, status="failed" if has_failed else summary.status)
            yield summary


def _from_records(store: Store, rows: Sequence[ThreadRow], previews: bool) -> Iterator[Summary]:
    """A server's own word for how each stands, since to read a checkpoint is to fetch a history."""
    records = store.thread_records([row.thread_id for row in rows])
    for row, preview in zip(rows, previews_of(store, rows) if previews else repeat(""), strict=False):
        record = records.get(row.thread_id)
        status = _SERVER_STATUSES.get(record.status if record else None, "unknown")
        if record and record.status == "interrupted" and record.has_questions:
            status = "interrupted"
        yield Summary(row, status, False, record and record.updated_at, None, preview, record)


def with_next(store: Store, summary: Summary) -> Summary:
    """On a server this takes a request for each thread that is not done, so a plain list goes without."""
    if store.capabilities.stored_rows or summary.status == "done" or summary.next:
        return summary
    return replace(summary, next=store.next_nodes(summary.row.thread_id))


def previews_of(store: Store, rows: Sequence[ThreadRow]) -> Iterator[str]:
    return map(input_preview, store.inputs([Key(row.thread_id, row.ns, row.first_id) for row in rows]))


def _end_time(header: CheckpointHeader) -> str | None:
    """When the run ended, if the checkpoint plainly holds nothing that could trigger a node."""
    names = header.channel_values.keys()
    if header.v < FORMAT_WITH_NAMED_EDGES or header.pending_sends or any(map(is_bookkeeping, names)):
        return None
    for node, seen in header.versions_seen.items():
        if not names.isdisjoint(seen) and node not in NOT_NODES:
            return None
    return header.ts


def _summary(row: ThreadRow, head: Checkpoint, writes: list[Write], preview: str) -> Summary:
    outline = outline_of(head)
    is_old = outline.format_version < FORMAT_WITH_NAMED_EDGES
    has_work = is_old or outline.sends or triggered_nodes(outline, _NO_WIRING) or outline.is_half_applied
    snapshot = Snapshot(outline, tasks_of(outline, writes, _NO_WIRING, {}) if has_work else [])
    status, nodes = snapshot.status, tuple(snapshot.next)
    return Summary(row, status, snapshot.status_inferred, outline.created_at, outline.problem, preview, next=nodes)


def input_preview(first: Checkpoint) -> str:
    """The first user message, or else the input."""
    channels = first.body.channels
    given = channels.get(START)
    if given is not None and (text := given.text_start(PREVIEW_LENGTH)) is not None:
        return text
    if given is None:
        fields = {name: value for name, value in channels.items() if not is_bookkeeping(name)}
    else:
        fields = given.fields or {"": given}
    for name in sorted(fields, key=lambda name: name != "messages")[:12]:
        if (said := _first_user_message(fields[name], name == "messages")) is not None:
            return said
    texts = [(name, _brief(value)) for name, value in list(fields.items())[:12]]
    texts = [(name, text) for name, text in texts if text]
    if not texts and given is not None and given.size > _NOTABLE_INPUT_BYTES:
        return f"({format_size(given.size)} of input)"
    if len(texts) == 1 and given is not None:
        return texts[0][1]
    listed = ", ".join(f"{name}: {text}" for name, text in texts)[:PREVIEW_LENGTH]
    which = "earliest" if first.key.checkpoint_id else "latest"
    return f"({which} state) {listed}" if given is None and listed else listed


def _first_user_message(value: Value, is_messages: bool) -> str | None:
    if value.is_text:
        return value.text_start(PREVIEW_LENGTH) if is_messages else None
    for item in (*value.items[:20], value):
        if is_messages and (text := item.text_start(PREVIEW_LENGTH)) is not None and not pair_role(value):
            return text
        if not item.is_text and (role_of(item) or pair_role(item)) == "human":
            return content_text(item, PREVIEW_LENGTH)
    return None


def _brief(value: Value) -> str:
    text = value.text_start(PREVIEW_LENGTH)
    if text is not None:
        return text
    if value.items:
        return ", ".join(filter(None, map(_brief, value.items[:3])))[:PREVIEW_LENGTH]
    return "" if value.primitive is None else str(value.primitive)

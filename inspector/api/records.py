"""Results as plain data. Field names are the JSON keys."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from msgspec import Struct, field

from inspector.analysis import finding
from inspector.analysis.diff.values import Op
from inspector.codec.plain import to_plain
from inspector.codec.value import Value
from inspector.history import task
from inspector.history.snapshot import Status
from inspector.history.thread import Thread
from inspector.support.keys import Key
from inspector.support.paths import format_path

if TYPE_CHECKING:
    from inspector.analysis.diff.comparison import Comparison
    from inspector.analysis.size.scan import SizeScan
    from inspector.history.summary import Summary


class ThreadInfo(Struct, frozen=True):
    thread_id: str
    status: Status
    checkpoints: int
    updated_at: str | None
    status_inferred: bool


class Task(Struct, frozen=True, omit_defaults=True):
    id: str | None
    name: str
    error: str | None
    interrupts: list[Any]
    tool: str | None = None
    subagent: str | None = None


class Snapshot(Struct, frozen=True, omit_defaults=True):
    checkpoint_id: str
    parent_id: str | None
    step: int | None
    source: str | None
    created_at: str | None
    next: list[str]
    tasks: list[Task]
    sizes: dict[str, int]
    ran: list[str]
    changed: list[str]
    # Why the row cannot be read.
    problem: str | None = None
    values: dict[str, Any] | None = None
    # For each of `values` that no row holds, how it was inferred.
    inferred: dict[str, str] | None = None


class Change(Struct, frozen=True, omit_defaults=True):
    path: str
    op: Op
    before: Any
    after: Any
    nodes: list[str]
    from_path: str | None = None


class Diff(Struct, frozen=True, omit_defaults=True):
    from_id: str | None = field(name="from")
    to_id: str = field(name="to")
    changes: list[Change]
    inferred: dict[str, str] | None = None


class ChannelSize(Struct, frozen=True):
    channel: str
    checkpoint_bytes: int
    write_bytes: int
    repeated_bytes: int
    disk_bytes: int


class ThreadSize(Struct, frozen=True):
    thread_id: str
    bytes: int
    repeated_bytes: int
    disk_bytes: int


class Sizes(Struct, frozen=True):
    file_bytes: int
    breakdown: dict[str, int]
    channels: list[ChannelSize]
    threads: list[ThreadSize]


class Finding(Struct, frozen=True):
    rule: str
    severity: finding.Severity
    thread_id: str | None
    checkpoint_id: str | None
    message: str
    fix: str
    ns: str | None
    step: int | None
    path: str | None
    saving_bytes: int
    other_threads: list[str]


def sizes_record(scan: "SizeScan") -> Sizes:
    channels = [
        ChannelSize(name, usage.checkpoint_bytes, usage.write_bytes, usage.repeated_bytes, usage.disk_bytes)
        for name, usage in sorted(scan.total.channels.items(), key=lambda item: (-item[1].bytes, item[0]))
    ]
    threads = [
        ThreadSize(size.thread_id, size.bytes, size.repeated_bytes, size.disk_bytes)
        for size in sorted(scan.threads, key=lambda size: -size.bytes)
    ]
    compression = {"compression": -saved} if (saved := scan.total.compressed_away) else {}
    return Sizes(scan.space.file_bytes, scan.breakdown() | compression, channels, threads)


def finding_record(found: finding.Finding) -> Finding:
    checkpoint_id, ns = (found.key.checkpoint_id, found.key.ns) if found.key else (None, None)
    path = format_path(found.path) or None
    return Finding(
        found.rule,
        found.severity,
        found.thread_id,
        checkpoint_id,
        found.message,
        found.fix,
        ns,
        found.step,
        path,
        found.saving,
        found.other_threads,
    )


def thread_record(summary: "Summary") -> ThreadInfo:
    row = summary.row
    return ThreadInfo(row.thread_id, summary.status, row.checkpoints, summary.updated_at, summary.status_inferred)


def snapshot_record(thread: Thread, key: Key, convert: Callable[[Value], Any] | None) -> Snapshot:
    """With `convert`, the record includes the values."""
    step = thread.step(key)
    outline = step.outline
    state = thread.state(key) if convert else None
    return Snapshot(
        key.checkpoint_id,
        thread.link(key).parent_id,
        outline.step,
        outline.source,
        outline.created_at,
        step.snapshot.next,
        [_task_record(scheduled) for scheduled in step.snapshot.scheduled],
        dict(outline.sizes),
        step.ran,
        step.changed,
        outline.problem,
        {name: convert(value) for name, value in state.values.items()} if state and convert else None,
        {name: str(how) for name, how in state.inferred.items()} or None if state else None,
    )


def _task_record(scheduled: task.Task) -> Task:
    questions = [to_plain(question) for question in scheduled.questions]
    return Task(scheduled.id, scheduled.name, scheduled.error, questions, scheduled.tool, scheduled.subagent)


def diff_record(comparison: "Comparison") -> Diff:
    changes = [
        Change(
            format_path(change.path),
            change.op,
            change.before and to_plain(change.before),
            change.after and to_plain(change.after),
            comparison.writers(change),
            None if change.moved_from is None else format_path((*change.path[:-1], change.moved_from)),
        )
        for change in comparison.changes()
    ]
    inferred = {name: str(how) for name, how in (comparison.before.inferred | comparison.after.inferred).items()}
    base = comparison.base and comparison.base[1].checkpoint_id
    return Diff(base, comparison.key.checkpoint_id, changes, inferred or None)

"""What was written or pruned."""

from msgspec import Struct


class Export(Struct, frozen=True, omit_defaults=True, repr_omit_defaults=True):
    out: str
    secrets: int
    masked: int
    # What was skipped.
    warnings: list[str] = []
    # Of long-term memory, which only a whole source's export has.
    store_items: int = 0


class RecordingKept(Struct, frozen=True):
    calls: int
    calls_kept: int
    # Of all the recording's tables but lgi_recording.
    rows: int
    rows_kept: int
    bytes: int
    bytes_kept: int


class Compaction(Struct, frozen=True, omit_defaults=True, repr_omit_defaults=True):
    threads: int
    threads_kept: int
    checkpoints: int
    checkpoints_kept: int
    checkpoints_needed: int
    row_bytes: int
    row_bytes_kept: int
    file_bytes: int
    # None after a dry run.
    out_bytes: int | None
    warnings: list[str]
    # The moment that an age was taken to mean.
    cutoff: str | None
    recording: RecordingKept | None = None


class SkippedThread(Struct, frozen=True):
    thread_id: str
    reason: str
    detail: str | None


class Pruning(Compaction, frozen=True, kw_only=True):
    """The counts are of the chosen threads, and `out_bytes` is the database's size afterwards."""

    applied: bool
    backup: str | None
    undo_command: str | None
    skipped: list[SkippedThread]
    # What the database does with the room.
    space: str


class Restoration(Struct, frozen=True):
    applied: bool
    threads: int
    checkpoints: int
    rows: int
    # Those of the backup that were in the database already.
    rows_present: int
    skipped: list[SkippedThread]
    warnings: list[str]

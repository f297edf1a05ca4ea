"""What the file itself could save."""

from collections import Counter
from collections.abc import Iterator

from inspector.analysis.finding import Finding
from inspector.analysis.orphans import settled_orphans
from inspector.store.protocol import Key, Store
from inspector.store.usage import Orphans
from inspector.support.units import count, format_size

_FREE_BYTES = 1_000_000
_FREE_SHARE, _FREE_SHARE_BYTES = 0.2, 50_000
# SQLite trims its log at 1,000 pages, about 4 MB, unless a reader holds it open.
_LARGE_LOG = 10_000_000


def file_findings(store: Store) -> Iterator[Finding]:
    space = store.space()
    share = space.free_bytes / max(space.page_bytes, 1)
    if space.free_bytes >= _FREE_BYTES or (share >= _FREE_SHARE and space.free_bytes >= _FREE_SHARE_BYTES):
        yield Finding(
            "free-pages",
            "warning" if share >= _FREE_SHARE else "info",
            f"{format_size(space.free_bytes)} of the file ({share:.0%}) is free pages, left by deleted rows. "
            "SQLite reuses them, but does not give them back to the disk.",
            "Run VACUUM while the application is stopped, or VACUUM INTO a new file while it runs.",
            saving=space.free_bytes,
        )
    spare_log = min(space.log_bytes, space.file_bytes - space.page_bytes)
    if space.log_bytes >= _LARGE_LOG:
        yield Finding(
            "oversized-wal",
            "warning",
            f"The write-ahead log is {format_size(space.log_bytes)}. It grows past about 4 MB when one write is that "
            "large, or while a reader keeps a transaction open, and it does not shrink by itself.",
            "End long reads, then run PRAGMA wal_checkpoint(TRUNCATE); PRAGMA journal_size_limit keeps it small. "
            "Never delete the -wal file: it may hold the newest rows.",
            saving=max(spare_log, 0),
        )
    yield from _orphaned_writes(store)


def _orphaned_writes(store: Store) -> Iterator[Finding]:
    sizes: Counter[str] = Counter()
    rows = checkpoints = 0
    worst: Orphans | None = None
    for orphans in settled_orphans(store):
        sizes[orphans.thread_id] += orphans.bytes
        rows, checkpoints = rows + orphans.rows, checkpoints + 1
        worst = orphans if worst is None or orphans.bytes > worst.bytes else worst
    if worst is not None:
        yield Finding(
            "orphaned-writes",
            "warning" if sizes.total() >= _FREE_BYTES else "info",
            f"{count(rows, 'write row')} in {count(len(sizes), 'thread')} ({format_size(sizes.total())}) belong to "
            f"{count(checkpoints, 'checkpoint')} that the file does not hold. LangGraph never reads them.",
            "`lgi compact` leaves them out. If a script of yours prunes checkpoints, have it delete their writes too.",
            worst.thread_id,
            Key(worst.thread_id, worst.ns, worst.checkpoint_id),
            saving=sizes.total(),
        )

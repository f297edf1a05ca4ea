"""What a SQLite file could save."""

from collections.abc import Iterator

from inspector.store.advice import Advice, Waste
from inspector.store.usage import Space
from inspector.support.units import format_size

ADVICE = Advice(
    overhead="Each row's ids, the primary keys' indexes, and the unused ends of pages.",
    carried_value="",
    split_object=" A SQLite checkpoint still holds every channel, so make the steady part a DeltaChannel, or keep "
    "only its id.",
    orphaned_writes="`lgi compact` leaves them out.",
    broken_chain="Restore the rows from a backup, or set the value with update_state and an Overwrite. Prune with "
    "`lgi compact`, which keeps what a DeltaChannel needs.",
)
_FREE_BYTES = 1_000_000
_FREE_SHARE, _FREE_SHARE_BYTES = 0.2, 50_000
# SQLite trims its log at 1,000 pages, about 4 MB, unless a reader holds it open.
_LARGE_LOG = 10_000_000


def waste(space: Space) -> Iterator[Waste]:
    share = space.free_bytes / max(space.page_bytes, 1)
    if space.free_bytes >= _FREE_BYTES or (share >= _FREE_SHARE and space.free_bytes >= _FREE_SHARE_BYTES):
        yield Waste(
            "free-pages",
            "warning" if share >= _FREE_SHARE else "info",
            f"{format_size(space.free_bytes)} of the file ({share:.0%}) is free pages, left by deleted rows. "
            "SQLite reuses them, but does not give them back to the disk.",
            "Run VACUUM while the application is stopped, or VACUUM INTO a new file while it runs.",
            space.free_bytes,
        )
    if space.log_bytes >= _LARGE_LOG:
        yield Waste(
            "oversized-wal",
            "warning",
            f"The write-ahead log is {format_size(space.log_bytes)}. It grows past about 4 MB when one write is that "
            "large, or while a reader keeps a transaction open, and it does not shrink by itself.",
            "End long reads, then run PRAGMA wal_checkpoint(TRUNCATE); PRAGMA journal_size_limit keeps it small. "
            "Never delete the -wal file: it may hold the newest rows.",
            max(min(space.log_bytes, space.file_bytes - space.page_bytes), 0),
        )

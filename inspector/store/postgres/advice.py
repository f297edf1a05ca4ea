"""What the Postgres tables could save."""

from collections.abc import Iterator

from msgspec.structs import replace

from inspector.store.advice import Advice, Waste
from inspector.store.postgres.ranges import ranges
from inspector.store.postgres.server import Server
from inspector.store.postgres.tables import Tables, members
from inspector.store.postgres.usage import table_sizes
from inspector.support.units import count, format_size

_ADVICE = Advice(
    overhead="Each row's ids, the indexes, the unused ends of pages, and the room that deleted rows left.",
    carried_value=" Or wrap it in a dict: Postgres repeats a bare text in every checkpoint's row, but stores a dict or "
    "a list once for each change.",
    split_object=" Postgres then stores the steady part only when it changes.",
    orphaned_writes="Delete them from checkpoint_writes, as `lgi prune` does.",
    broken_chain="Restore the rows from a backup, or set the value with update_state and an Overwrite. Prune with "
    "`lgi prune`, which keeps what a DeltaChannel needs.",
    copy_caveat="The new file is SQLite, and holds only checkpoints and their writes. The server is no smaller for it.",
)
_SMALLEST_WASTE = 1_000_000
# A row's header and pointer. Large values are cut into rows of 2 kB, and pages of such rows are rarely full.
_ROW_HEADER_BYTES = 36
_PACKING = 1.35


def advice_for(tables: Tables) -> Advice:
    advice = _ADVICE
    if tables.is_shallow:
        mend = "The shallow saver keeps no earlier rows, so it cannot hold a DeltaChannel. Use PostgresSaver."
        advice = replace(advice, broken_chain=mend)
    if tables.are_filtered:
        hidden = "Row-level security may hide rows from this role. To see all, use one with BYPASSRLS, or the owner."
        advice = replace(advice, partial_view=hidden)
    return advice


def waste(server: Server, tables: Tables) -> Iterator[Waste]:
    live = blobs = blob_bytes = 0
    for span in ranges(server, tables.all):
        results = server.read(_live_bytes(tables, span.where), _unused_blobs(tables, span.where), **span.parameters)
        live += results[0][0][0]
        blobs, blob_bytes = blobs + results[1][0][0], blob_bytes + results[1][0][1]
    if blobs:
        yield Waste(
            "unused-blobs",
            "warning" if blob_bytes >= _SMALLEST_WASTE else "info",
            f"No checkpoint refers to {count(blobs, 'row')} of checkpoint_blobs ({format_size(blob_bytes)} on disk). "
            "Deleting from checkpoints alone leaves the values behind.",
            "While the application is stopped, delete each blob whose version is in no checkpoint's "
            "channel_versions. The saver's delete_thread() clears all three tables, and so does its prune(), in "
            "recent releases and for threads with no DeltaChannel.",
            blob_bytes,
        )
    held = sum(size for _, size in table_sizes(server, tables))
    spare = held - round(live * _PACKING)
    if spare >= max(_SMALLEST_WASTE, held / 5):
        yield Waste(
            "table-bloat",
            "warning",
            f"The tables take {format_size(held)} without their indexes, and their rows come to {format_size(live)}. "
            "The rest is probably room that deleted or updated rows left, which Postgres reuses but keeps.",
            "VACUUM makes the room reusable. To give it back to the disk, run pg_repack, or VACUUM FULL, which locks "
            "the tables until it ends.",
            spare,
        )


def _live_bytes(tables: Tables, where: str) -> str:
    """Column by column, since the size of a whole row is measured by fetching its large values."""

    def total(table: str, columns: tuple[str, ...]) -> str:
        sizes = " + ".join(
            f"coalesce(pg_column_size({column}), 0)" for column in ("thread_id", "checkpoint_ns", *columns)
        )
        return f"(SELECT coalesce(sum({_ROW_HEADER_BYTES} + {sizes}), 0) FROM {table} WHERE {where})"

    ids = () if tables.is_shallow else ("checkpoint_id", "parent_checkpoint_id")
    parts = (
        total(f"{tables.checkpoints} c", (*ids, "checkpoint", "metadata")),
        total(f"{tables.blobs} b", ("channel", f"{tables.version}::text", "type", "blob")),
        total(
            f"{tables.writes} w", ("checkpoint_id", "task_id", f"{tables.task_path}::text", "channel", "type", "blob")
        ),
    )
    return f"SELECT {' + '.join(parts)}"


def _unused_blobs(tables: Tables, where: str) -> str:
    """Grouped and not joined, so that no estimate of the planner's can make it quadratic."""
    version = "''" if tables.is_shallow else "v.value"
    return f"""
        SELECT count(*), coalesce(sum(size), 0)::bigint FROM (
            SELECT max(size) AS size FROM (
                SELECT thread_id, checkpoint_ns, channel, {tables.version} AS version, false AS is_used,
                    coalesce(pg_column_size(blob), 0) AS size FROM {tables.blobs} b WHERE {where}
                UNION ALL SELECT thread_id, checkpoint_ns, v.key, {version}, true, 0
                FROM {tables.checkpoints}, jsonb_each_text({members("checkpoint", "channel_versions")}) v WHERE {where}
            ) each GROUP BY thread_id, checkpoint_ns, channel, version HAVING NOT bool_or(is_used)) unused
    """

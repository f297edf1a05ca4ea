"""Measuring the tables. The server does the sums, so no value leaves it.

On disk a value also has a header of up to four bytes, which counts with the overhead.
"""

from collections.abc import Iterable, Iterator

from inspector.codec.channels import INPUT_TASK_ID, INTERRUPT, SENDS
from inspector.store.postgres.inherited import inherited
from inspector.store.postgres.ranges import Range, ranges
from inspector.store.postgres.server import Server
from inspector.store.postgres.tables import BLOB_SIZE, Tables, members, whole
from inspector.store.usage import ChannelUsage, Orphans, Usage

# The size that `values.py` gives an inline value, which is its size in msgpack.
_INLINE_SIZE = """CASE jsonb_typeof(v.value)
    WHEN 'string' THEN (SELECT n + CASE WHEN n < 32 THEN 1 WHEN n < 256 THEN 2 WHEN n < 65536 THEN 3 ELSE 5 END
        FROM octet_length(v.value #>> '{}') n)
    WHEN 'number' THEN (SELECT CASE WHEN scale(n) > 0 THEN 9 WHEN n BETWEEN -32 AND 127 THEN 1
        WHEN n BETWEEN -128 AND 255 THEN 2 WHEN n BETWEEN -32768 AND 65535 THEN 3
        WHEN n BETWEEN -2147483648 AND 4294967295 THEN 5 ELSE 9 END FROM (SELECT v.value::numeric) t(n))
    WHEN 'boolean' THEN 1 WHEN 'null' THEN 1 ELSE octet_length(v.value::text) END"""


def table_sizes(server: Server, tables: Tables) -> list[tuple[int, int]]:
    """For each table, its bytes on disk with its indexes, and without. A partitioned one has those of its parts."""
    return server.rows(
        "SELECT sum(pg_total_relation_size(part))::bigint, sum(pg_table_size(part))::bigint"
        " FROM unnest(%(names)s::regclass[]) WITH ORDINALITY t(name, place),"
        " LATERAL (SELECT name UNION SELECT relid FROM pg_partition_tree(name)) p(part) GROUP BY place ORDER BY place",
        names=tables.plain_names,
    )


def usage(server: Server, tables: Tables, spans: Iterable[Range]) -> Iterator[list[Usage]]:
    for span in spans:
        where = span.where
        queries = _rows(tables, where), _inline_values(tables, where), _blobs(tables, where), _writes(tables, where)
        rows, inline, blobs, writes, handed = server.read(*queries, inherited(tables, where), **span.parameters)
        pieces: dict[tuple[str, str], Usage] = {}
        # The share of its rows' bytes that compression takes off. A value inside a row has no size on disk of its own.
        shrinkage: dict[tuple[str, str], float] = {}
        for thread_id, ns, count, size, disk, unreadable, metadata, metadata_disk in rows:
            saved = size - disk + metadata - metadata_disk
            pieces[thread_id, ns] = Usage(thread_id, ns, {}, count, size, unreadable, metadata, 0, saved)
            shrinkage[thread_id, ns] = 1 - disk / max(size, 1)
        for thread_id, ns, name, size, unchanged in inline:
            saved = int(size * shrinkage[thread_id, ns])
            pieces[thread_id, ns].channels[name] = ChannelUsage(size, 0, unchanged, 0, 0, saved)
        for thread_id, ns, name, size, disk, unchanged, kept in blobs:
            piece = _add(pieces, thread_id, ns, name, ChannelUsage(size, 0, unchanged, kept, 0, size - disk))
            piece.blob_bytes += size
        for thread_id, ns, name, size, disk in writes:
            _add(pieces, thread_id, ns, name, ChannelUsage(0, size, 0, 0, 0, size - disk)).write_bytes += size
        for thread_id, ns, name, size in handed:
            if (run := pieces.get((thread_id, ns))) and (channel := run.channels.get(name)):
                channel.inherited_bytes = min(size, channel.checkpoint_bytes - channel.repeated_bytes)
        yield [pieces[place] for place in sorted(pieces)]


def _add(pieces: dict[tuple[str, str], Usage], thread_id: str, ns: str, name: str, channel: ChannelUsage) -> Usage:
    piece = pieces.get((thread_id, ns))
    if piece is None:
        piece = pieces[thread_id, ns] = Usage(thread_id, ns, {})
    piece.compressed_away += channel.compressed_away
    if (known := piece.channels.setdefault(name, channel)) is not channel:
        known.add(channel)
    return piece


def _rows(tables: Tables, where: str) -> str:
    return f"""
        SELECT thread_id::text, checkpoint_ns::text, count(*), sum(pg_column_size(body)),
            sum(least(disk, pg_column_size(body))),
            coalesce(sum(pg_column_size(body)) FILTER (WHERE body -> 'v' IS NULL), 0), sum(metadata),
            sum(least(metadata_disk, metadata))
        FROM (SELECT thread_id, checkpoint_ns, {whole("checkpoint")} AS body, pg_column_size(checkpoint) AS disk,
                coalesce(pg_column_size({whole("metadata")}), 0) AS metadata,
                coalesce(pg_column_size(metadata), 0) AS metadata_disk
            FROM {tables.checkpoints} WHERE {where} AND checkpoint IS NOT NULL OFFSET 0) c
        GROUP BY thread_id, checkpoint_ns
    """


def _inline_values(tables: Tables, where: str) -> str:
    """These are stored again in every row. The `true` that marks a DeltaChannel's snapshot is no value."""
    marked = tables.blob_of("c", "v.key", "c.body -> 'channel_versions' ->> v.key")
    return f"""
        SELECT thread_id::text, checkpoint_ns::text, key, sum(size * copies)::bigint, sum(size * (copies - 1))::bigint
        FROM (SELECT thread_id, checkpoint_ns, v.key, {_INLINE_SIZE} AS size, count(*) AS copies
            FROM (SELECT thread_id, checkpoint_ns, {whole("checkpoint")} AS body
                FROM {tables.checkpoints} WHERE {where} OFFSET 0) c, jsonb_each({members("body", "channel_values")}) v
            WHERE body -> 'v' IS NOT NULL AND CASE WHEN v.value = 'true' THEN NOT EXISTS {marked} ELSE true END
            GROUP BY 1, 2, 3, 4, jsonb_hash_extended(v.value, 0)) each
        GROUP BY thread_id, checkpoint_ns, key
    """


def _blobs(tables: Tables, where: str) -> str:
    """Each is one row, however many checkpoints share it. It is compared with its channel's version before."""
    return f"""
        SELECT thread_id::text, checkpoint_ns::text, channel::text, sum(size), sum(least(disk, size)),
            sum(CASE WHEN blob = old THEN size ELSE 0 END),
            sum(CASE WHEN length <= old_length OR length < 64 THEN 0
                WHEN type = 'msgpack' AND substring(old FROM 1 + {_list_header("old")})
                    = substring(blob FROM 1 + {_list_header("blob")}
                        FOR greatest(old_length - {_list_header("old")}, 0))
                    THEN old_length - {_list_header("old")}
                WHEN type = 'json' AND substring(old FOR 1) = '[' AND old_length > 2
                    AND substring(old FOR old_length - 1) || ',' = substring(blob FOR old_length) THEN old_length - 2
                ELSE 0 END)
        FROM (SELECT thread_id, checkpoint_ns, channel, type, blob, {BLOB_SIZE} AS size,
                coalesce(pg_column_size(blob), 0) AS disk, octet_length(blob) AS length, lag(blob) OVER versions AS old,
                coalesce(lag(octet_length(blob)) OVER versions, 2147483647) AS old_length
            FROM {tables.blobs} b WHERE {where} AND type <> 'empty'
            WINDOW versions AS (PARTITION BY thread_id, checkpoint_ns, channel
                ORDER BY length(split_part({tables.version}, '.', 1)), {tables.version} || '' COLLATE "C")) b
        GROUP BY thread_id, checkpoint_ns, channel
    """


def _list_header(blob: str) -> str:
    """The bytes before a msgpack list's items. Null for anything else."""
    first = f"substring({blob} FOR 1)"
    return (
        rf"(CASE WHEN {first} BETWEEN E'\\x90' AND E'\\x9f' THEN 1"
        rf" WHEN {first} = E'\\xdc' THEN 3 WHEN {first} = E'\\xdd' THEN 5 END)"
    )


def _writes(tables: Tables, where: str) -> str:
    return (
        "SELECT thread_id::text, checkpoint_ns::text, channel::text, coalesce(sum(octet_length(blob)), 0),"
        f" coalesce(sum(least(pg_column_size(blob), octet_length(blob))), 0) FROM {tables.writes} WHERE {where}"
        " GROUP BY thread_id, checkpoint_ns, channel"
    )


def control_writes_query(tables: Tables, where: str) -> str:
    return f"""
        SELECT thread_id::text, checkpoint_ns::text, channel::text, count(DISTINCT checkpoint_id), count(*)
        FROM {tables.writes} WHERE {where} AND (left(channel::text, 7) = 'branch:' OR channel = '{INTERRUPT}'
            OR task_id::text = '{INPUT_TASK_ID}')
        GROUP BY 1, 2, 3 ORDER BY 1
    """


def orphans(server: Server, tables: Tables, only: str | None) -> Iterator[Orphans]:
    # The shallow saver means to keep the writes of the step before.
    test = ">=" if tables.is_shallow else "="
    for span in ranges(server, [tables.writes], only):
        query = f"""
            SELECT * FROM (SELECT thread_id::text, checkpoint_ns::text, checkpoint_id::text, count(*),
                    coalesce(sum(octet_length(blob)), 0), bool_or(channel = '{SENDS}')
                FROM {tables.writes} WHERE {span.where} GROUP BY 1, 2, 3) w
            WHERE (SELECT true FROM {tables.checkpoints} c WHERE c.thread_id = {tables.as_id("w.thread_id")}
                AND c.checkpoint_ns = w.checkpoint_ns
                AND {tables.checkpoint_id} {test} {tables.as_id("w.checkpoint_id")} LIMIT 1) IS NULL
        """
        yield from (Orphans(*row) for row in server.rows(query, **span.parameters))

"""What each subgraph's run stored again of the checkpoint that it started from, summed by the server."""

from inspector.codec.channels import START
from inspector.store.postgres.tables import Tables, members, whole

# A bare text as msgpack, which is how it stands inside a subgraph's input.
_PACKED = r"""(SELECT CASE WHEN n < 32 THEN set_byte(E'\\x00'::bytea, 0, 160 + n)
        WHEN n < 256 THEN E'\\xd9'::bytea || substring(int4send(n) FROM 4)
        WHEN n < 65536 THEN E'\\xda'::bytea || substring(int4send(n) FROM 3)
        ELSE E'\\xdb'::bytea || int4send(n) END || raw
    FROM convert_to({}, 'UTF8') raw, octet_length(raw) n)"""


def inherited(tables: Tables, where: str) -> str:
    """Rows of thread, namespace, channel and bytes: whole values that keep their channel's name."""
    if tables.is_shallow:  # which no longer has that checkpoint
        return f"SELECT '', '', '', 0 FROM {tables.checkpoints} WHERE {where} AND false"
    same_run = "{0}.thread_id = h.thread_id AND {0}.checkpoint_ns = h.ns"
    blobs = f"FROM {tables.blobs} b WHERE {same_run.format('b')}"
    return f"""
        WITH handed AS NOT MATERIALIZED (
            SELECT run.thread_id, run.ns, v.name, v.bare, v.packed
            FROM (SELECT thread_id, checkpoint_ns AS ns, {members("metadata", "parents")} AS parents
                FROM {tables.checkpoints} c WHERE {where} AND checkpoint_ns <> '' AND {tables.parent_id} IS NULL) run,
            LATERAL (SELECT * FROM jsonb_each_text(run.parents) ORDER BY length(key) DESC LIMIT 1) caller,
            LATERAL (SELECT thread_id, checkpoint_ns, {whole("checkpoint")} AS body FROM {tables.checkpoints} o
                WHERE o.thread_id = run.thread_id AND o.checkpoint_ns = caller.key
                    AND o.checkpoint_id = {tables.as_id("caller.value")} LIMIT 1) c,
            LATERAL (SELECT b.channel::text, NULL::jsonb, b.blob FROM {tables.blobs_of()}
                UNION ALL SELECT key, value, {_PACKED.format("value #>> '{}'")}
                FROM jsonb_each({members("c.body", "channel_values")}) WHERE jsonb_typeof(value) = 'string'
            ) v(name, bare, packed)
            WHERE v.name !~ '^(__start__$|__pregel_|branch:|join:|start:)' AND v.packed IS NOT NULL)
        SELECT thread_id::text, ns::text, channel, sum(octet_length(packed))::bigint FROM (
            SELECT thread_id, ns, name AS channel, packed FROM handed h WHERE CASE WHEN bare IS NULL
                THEN (SELECT true {blobs} AND b.channel = h.name AND b.blob = h.packed LIMIT 1)
                ELSE (SELECT true FROM {tables.checkpoints} s WHERE {same_run.format("s")}
                    AND s.checkpoint -> 'channel_values' -> h.name = h.bare LIMIT 1) END
            UNION ALL SELECT thread_id, ns, '{START}', packed FROM handed h
            WHERE (SELECT true {blobs} AND b.channel = '{START}'
                AND position(convert_to(h.name, 'UTF8') || h.packed IN b.blob) > 0 LIMIT 1)
        ) found GROUP BY 1, 2, 3
    """

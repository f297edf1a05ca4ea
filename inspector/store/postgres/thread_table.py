"""The `thread` table that LangGraph Server and Aegra keep beside the checkpoints."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from msgspec import Raw

from inspector.codec.blobs import read_blob
from inspector.codec.json import JsonValue
from inspector.store.postgres.server import Server
from inspector.store.postgres.tables import as_id, readable_columns
from inspector.store.records import ThreadRecord, error_text

_LARGEST_FIELD = 100_000


class ThreadTable(NamedTuple):
    server: Server
    query: str
    # A subquery with the columns `thread_id`, `metadata` and `status`.
    listed: str

    def ids(self, test: str, **parameters: Any) -> set[str]:
        return {row[0] for row in self.server.rows(f"SELECT thread_id FROM {self.listed} WHERE {test}", **parameters)}

    def records(self, thread_ids: Sequence[str]) -> dict[str, ThreadRecord]:
        spellable = [each for each in thread_ids if each.isprintable()]
        return {
            thread_id: ThreadRecord(
                JsonValue(Raw(metadata or "{}")),
                status,
                error_text(read_blob("json", error)) if error else None,
                *times,
            )
            for thread_id, metadata, status, error, *times in self.server.rows(self.query, ids=spellable)
        }


def find_thread_table(server: Server, schema: str) -> ThreadTable | None:
    name, columns = readable_columns(server, schema, "thread")
    metadata = next((each for each in ("metadata", "metadata_json") if columns.get(each) in ("jsonb", "json")), None)
    if metadata is None or columns.get("thread_id") not in ("S", "uuid") or columns.get("status") != "S":
        return None
    stored = {"bytea": "t.error", "jsonb": "convert_to(t.error::text, 'UTF8')"}.get(columns.get("error", ""))
    error = f"CASE WHEN octet_length({stored}) < {_LARGEST_FIELD} THEN {stored} END" if stored else "NULL::bytea"
    times = (
        f"to_json(t.{column}) #>> '{{}}'" if columns.get(column, "").startswith("timestamp") else "NULL::text"
        for column in ("created_at", "updated_at")
    )
    return ThreadTable(
        server,
        f"SELECT t.thread_id::text, t.{metadata}::text, t.status::text, {error}, {', '.join(times)}"
        f" FROM unnest(%(ids)s::text[]) k(id), LATERAL (SELECT * FROM {name} t"
        f" WHERE t.thread_id = {as_id('k.id', columns['thread_id'] == 'uuid')} LIMIT 1) t",
        f"(SELECT thread_id::text, {metadata}::jsonb AS metadata, status::text FROM {name}) t",
    )

"""LangGraph Server's tables, and Aegra's. The rows are PostgresSaver's, with the server's columns and types."""

import json
import uuid

import pytest
from make_corpus import SCENARIOS

from inspector.api.source import open_source
from inspector.api.threads import ThreadFeed
from tests.helpers import on

IDS = {run.__name__: str(uuid.uuid5(uuid.NAMESPACE_OID, run.__name__)) for run, _ in SCENARIOS}
AS_THE_SERVER = """
ALTER TABLE checkpoints DROP type, ADD run_id uuid, ALTER thread_id TYPE uuid USING thread_id::uuid,
    ALTER checkpoint_id TYPE uuid USING checkpoint_id::uuid,
    ALTER parent_checkpoint_id TYPE uuid USING parent_checkpoint_id::uuid;
ALTER TABLE checkpoint_blobs ALTER thread_id TYPE uuid USING thread_id::uuid;
ALTER TABLE checkpoint_writes ALTER thread_id TYPE uuid USING thread_id::uuid,
    ALTER checkpoint_id TYPE uuid USING checkpoint_id::uuid, ALTER task_id TYPE uuid USING task_id::uuid;
"""
THREAD_TABLES = {
    "server": "CREATE TABLE thread (thread_id uuid PRIMARY KEY, status text, metadata jsonb, error bytea, "
    "created_at timestamptz DEFAULT now(), updated_at timestamptz DEFAULT now(), interrupts jsonb)",
    "aegra": "CREATE TABLE thread (thread_id text PRIMARY KEY, status text, metadata_json jsonb, user_id text)",
}


def run_all(pg, statements):
    for statement in filter(str.strip, statements.split(";")):
        pg.sql(statement)


def test_every_command_reads_uuid_columns_as_it_does_text(pg, lgi, db):
    with pg.saver() as saver:
        for run, _ in SCENARIOS:
            run(saver, on(IDS[run.__name__]))
    sends = IDS["fan_out"]

    def answers():
        whole = [["threads"], ["threads", "--limit", 2], ["search", "a"], ["stats", sends[:8]]]
        each = [["history", thread_id, "--values"] for thread_id in IDS.values()]
        sizes = lgi("sizes", pg.url, "--json").json["channels"]
        found = [(each["rule"], each["checkpoint_id"]) for each in lgi("doctor", pg.url, "--json").json]
        return [sizes, found, *(lgi(name, pg.url, *rest, "--json").json for name, *rest in (*whole, *each))]

    before = answers()
    run_all(pg, AS_THE_SERVER)
    assert answers() == before
    assert lgi("audit", pg.url).status == lgi("export", pg.url, sends, "--out", db).status == 0
    lgi("history", pg.url, "not a uuid").refused("There is no thread")

    feed = ThreadFeed(open_source(pg.url))
    assert len(feed.look("not a uuid").rows) == len(IDS)
    pg.sql("UPDATE checkpoint_writes SET idx = idx WHERE thread_id = %s", sends)
    assert feed.look(sends).touched == {sends}
    pg.sql("ALTER TABLE checkpoint_writes DROP task_path")
    assert len(lgi("history", pg.url, sends, "--json").json) == len(before[6 + list(IDS).index("fan_out")])


@pytest.mark.parametrize("kind", THREAD_TABLES)
def test_the_thread_table_gives_status_and_metadata(pg, lgi, kind):
    (run, _), thread_id = SCENARIOS[0], IDS[SCENARIOS[0][0].__name__]
    with pg.saver() as saver:
        run(saver, on(thread_id))
    run_all(pg, f"{AS_THE_SERVER * (kind == 'server')}; {THREAD_TABLES[kind]}; GRANT SELECT ON thread TO reader")
    metadata = {"graph_id": "agent", "user_id": 7}
    pg.sql("INSERT INTO thread VALUES (%s, 'error', %s)", thread_id, json.dumps(metadata))
    if kind == "server":
        pg.sql("UPDATE thread SET error = %s", b'{"error": "TimeoutError", "message": "Too slow"}')
    (thread,) = lgi("threads", pg.url, "--json").json
    assert (thread["status"], thread["graph"], thread["metadata"]) == ("failed", "agent", metadata)
    assert thread["error"] == ("TimeoutError: Too slow" if kind == "server" else None)
    (finding,) = (each for each in lgi("doctor", pg.url, "--json").json if each["rule"] == "failed")
    assert ("Too slow" if kind == "server" else "The server") in finding["message"]
    pg.sql("REVOKE SELECT ON thread FROM reader")
    assert lgi("threads", pg.url, "--json").json[0]["graph"] is None

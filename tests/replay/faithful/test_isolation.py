"""The application's data is never written. `App.replay` checks its files each time."""

import json
from contextlib import closing

import pytest
from langgraph.store.sqlite import SqliteStore

from inspector import Inspector
from inspector.api.replay import PreparedReplay, ReplayRequest, SharedChild
from inspector.api.source import Source
from inspector.store.opening import open_store
from tests.helpers import sql
from tests.releases import needs_current
from tests.replay.environments import project_python


def postgres_rows(database):
    tables = ("checkpoints", "checkpoint_blobs", "checkpoint_writes", "store", "store_migrations")
    return [sorted(database.sql(f"SELECT xmin::text, t::text FROM {table} t")) for table in tables]


@pytest.mark.parametrize(
    ("backend", "release"),
    [("sqlite", None), pytest.param("async sqlite", None, marks=needs_current), ("memory", None), ("sqlite", "0.6")],
)
def test_savers_and_stores_answer_as_they_would_have_and_stay_as_they_were(app, backend, release):
    app = app("keeper.py", *([project_python(release)] if release else []), BACKEND=backend)
    app.run("busy", "start")
    replayed = app.log("busy")
    assert replayed == json.loads(app.run("busy", "finish"))
    assert {each.thread_id for each in Inspector(app.out).threads()} == {"t", "helper", "t (2)"}


@pytest.mark.parametrize("backend", ["postgres", pytest.param("async postgres", marks=needs_current)])
def test_so_do_those_on_postgres(app, new_database, backend):
    database = new_database()
    app = app("keeper.py", BACKEND=backend, APP_URL=database.server.url(database.name))
    app.run("busy", "start")
    database.sql("UPDATE store SET expires_at = now() + interval '1 hour'")
    before = postgres_rows(database)
    replayed = app.log("busy", source=database.url)
    assert postgres_rows(database) == before
    assert replayed == json.loads(app.run("busy", "finish"))


def test_a_file_that_langgraph_would_migrate_is_read_as_it_is(app):
    app = app("keeper.py")
    app.run("busy", "start")
    if sql(app.db, "SELECT 1 FROM pragma_table_info('writes') WHERE name = 'task_path'"):
        sql(app.db, "ALTER TABLE writes DROP COLUMN task_path")
    sql(app.db, "PRAGMA journal_mode = DELETE")
    assert app.log("busy") == json.loads(app.run("busy", "finish"))


def test_another_thread_is_as_it_was_at_the_step(app):
    app = app("keeper.py")
    app.run("made_in_a_node", "start")
    assert json.loads(app.run("made_in_a_node", "finish")) == [[0], 1, [0, 1], 2]
    # The Store has no history, so it is read as it is now.
    assert app.log("made_in_a_node", 1) == [[0], 3, [0, 1], 4]
    assert app.log("made_in_a_node", 2) == [[0], 1, [0, 1], 3]


def test_a_store_in_the_source_file_is_read_and_its_new_items_are_in_the_replays(app):
    app = app("keeper.py")
    app.run("builder", "start")
    assert app.log("builder") == json.loads(app.run("builder", "finish"))
    with SqliteStore.from_conn_string(str(app.out)) as store:
        assert [(item.namespace, item.value) for item in store.search(())] == [(("new",), {"n": 6})]
    assert "read as it is now" in app.replay("builder", 1, "--dry-run").err


def test_a_store_in_the_source_schema_is_read_by_a_role_that_may_only_select(app, new_database):
    database = new_database()
    database.sql('CREATE SCHEMA "My Agent"')
    url = database.server.url(database.name) + "?options=-csearch_path%3D%22My%5C%20Agent%22"
    app = app("keeper.py", BACKEND="postgres", APP_URL=url)
    app.run("builder", "start")
    assert app.log("builder", source=database.url) == json.loads(app.run("builder", "finish"))


def test_a_replay_of_a_replay_sees_what_the_first_one_wrote(app):
    app = app("keeper.py")
    app.run("asks_between", "start")
    assert app.replay("asks_between", "--json").json["status"] == "interrupted"
    assert app.log("asks_between", "--resume", "yes", source=app.out) == [[0, 1], {"n": 7}, None, "k4", [0, 1, 2]]
    app.replay("asks_between", 1, source=app.out)
    assert Inspector(app.out).value("t", "log") == [[0, 1]]


def test_a_saver_a_store_and_a_model_cache_of_the_applications_own(app):
    app = app("keeper.py")
    app.run("homemade", "start")
    assert app.log("homemade") == [["kept", 1], {"n": 1}, "kept", "new", "new"]


@pytest.mark.parametrize("release", [None, "0.6"])
def test_the_node_cache_works_within_the_run_and_hides_no_change(app, trace, monkeypatch, release):
    app = app("keeper.py", *([project_python(release)] if release else []))
    app.run("cached", "start")
    assert json.loads(app.run("cached", "finish")) == [["buggy"], ["buggy"]]
    monkeypatch.setenv("CODE", "fixed")
    before = len(trace())
    assert (app.log("cached", 1), len(trace())) == ([["fixed"], ["fixed"]], 2 * before)
    assert "node cache starts empty" in str(app.report["warnings"])


@needs_current
def test_a_helper_with_a_transcript_remembers(app):
    app = app("keeper.py")
    app.run("with_a_transcript", "start")
    assert app.log("with_a_transcript") == [2, 4]


def test_a_run_sees_nothing_of_the_last_one_in_the_same_process(app, tmp_path):
    app = app("keeper.py")
    app.run("busy", "start")
    request, logs = ReplayRequest(f"{app.file}:busy"), []
    with closing(Source(open_store(app.db))) as source, closing(SharedChild()) as shared:
        for out in (tmp_path / "one.sqlite", tmp_path / "two.sqlite"):
            with closing(
                PreparedReplay(source.step("t", "latest", ""), request, print, str(out), shared=shared)
            ) as replay:
                replay.keep()
                assert replay.run().error is None
            logs.append(Inspector(out).value("t", "log"))
    assert logs == [json.loads(app.run("busy", "finish"))] * 2

"""The corpus's scenarios through PostgresSaver, compared with what get_state_history reports."""

import json

import pytest
from check import compare
from langgraph.checkpoint.postgres import ShallowPostgresSaver
from make_corpus import SCENARIOS
from more_scenarios import MORE
from record import Stored, expectation

from tests.helpers import on, saver_at

RUNNABLE = [(run, status) for run, status in (*SCENARIOS, *MORE) if run.__name__ != "deep_agent"]
# These fork from history or rebuild from it, and the shallow saver keeps none.
NEED_HISTORY = ("fork", "delta")


def reported(database, saver, runs):
    rows = {}
    for saved in saver.list(None):
        values = saved.checkpoint["channel_values"]
        # Sets come back in another order, which changes no size.
        sizes = {name: saver.serde.dumps_typed(value)[1] or b"." for name, value in values.items()}
        rows[saved.checkpoint["id"]] = Stored(saved.checkpoint["v"], sizes)
    expected = {}
    for thread, (graph, status) in runs.items():
        query = "SELECT DISTINCT checkpoint_ns FROM checkpoints WHERE thread_id = %s"
        expected[thread] = expectation(graph, status, thread, [ns for (ns,) in database.sql(query, thread)], rows)
    return json.loads(json.dumps(expected))


def matches(lgi, db, expected):
    matched, total, faults = compare(lambda command, *args: lgi(command, db, *args, "--json").json, expected)
    assert faults == []
    assert matched == total
    return total


def test_every_snapshot_matches_and_so_does_a_copy_in_sqlite(pg, lgi, db):
    with pg.saver() as saver:
        runs = {
            run.__name__: (run(saver, on(run.__name__) | {"recursion_limit": 25}), status) for run, status in RUNNABLE
        }
        expected = reported(pg, saver, runs)
    assert matches(lgi, pg.url, expected) > 150

    assert lgi("compact", pg.url, "--keep-last", 10_000, "--out", db).status == 0
    matches(lgi, db, expected)
    with pg.saver() as original, saver_at(db) as copy:
        for saved in original.list(None):
            copied = copy.get_tuple(saved.config)
            assert (copied.checkpoint, copied.metadata) == (saved.checkpoint, saved.metadata)
            assert sorted(map(repr, copied.pending_writes)) == sorted(map(repr, saved.pending_writes))
            assert copied.parent_config == saved.parent_config


def test_the_shallow_saver_matches(pg, lgi):
    chosen = [(run, status) for run, status in RUNNABLE if not any(word in run.__name__ for word in NEED_HISTORY)]
    with pg.saver(ShallowPostgresSaver) as saver:
        runs = {
            run.__name__: (run(saver, on(run.__name__) | {"recursion_limit": 25}), status) for run, status in chosen
        }
        expected = reported(pg, saver, runs)
    for record in expected.values():
        # Saving one checkpoint, this saver may delete the writes that were already made from the next.
        tasks = record["histories"][""][0]["tasks"]
        if tasks and not any(task["error"] or task["interrupts"] for task in tasks):
            record["status"] = "unfinished"
    assert matches(lgi, pg.url, expected) >= len(chosen)
    assert [f["rule"] for f in lgi("doctor", pg.url, "--json").json if f["rule"] == "missing-checkpoint"] == []
    assert lgi("audit", pg.url, "--json").json == []


@pytest.mark.parametrize("command", ["threads", "doctor"])
def test_the_samples_read_as_they_do_from_sqlite(pg_demo, demo, lgi, command):
    def facts(db):
        kept = ("thread_id", "status", "checkpoints", "rule", "step", "path")
        return [{name: row.get(name) for name in kept} for row in lgi(command, db, "--json").json]

    assert facts(pg_demo.url) == facts(demo) != []

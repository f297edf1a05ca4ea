"""Kills, races and a live writer."""

import itertools
import json
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest
from langgraph.checkpoint.base import empty_checkpoint

from inspector import Inspector
from inspector.export import retention
from inspector.export.pruning import cutting, plan, run
from inspector.store.backup import Backup
from tests.helpers import on, run_values
from tests.releases import needs_current
from tests.store.pruning.conftest import SEEDS
from tests.store.pruning.histories import graph_on, states

TURN = {"moves": ["note", "profile", "note"]}


def pruned(database, **options):
    with Inspector(database.address) as db:
        return db.prune(**{"keep_last": 1, "apply": True, "no_backup": "backup" not in options, **options})


def skipped(report):
    return {each.thread_id: each.reason for each in report.skipped}


def once_before(monkeypatch, owner, name, action):
    """The application does something at a given moment of the prune."""
    method, waiting = getattr(owner, name), [action]

    def late(*args):
        if waiting:
            waiting.pop()()
        return method(*args)

    monkeypatch.setattr(owner, name, late)


@pytest.fixture(scope="module")
def killed():
    command = [sys.executable, Path(__file__).with_name("killer.py")]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as killer:

        def call(point, *arguments):
            print(json.dumps([point, *map(str, arguments)]), file=killer.stdin, flush=True)
            status = int(killer.stdout.readline())
            assert status in (0, -signal.SIGKILL)
            return status != 0

        yield call


@pytest.mark.parametrize("keep", [1, 0])
def test_killed_at_any_point_it_leaves_every_thread_whole_and_goes_on(seeded, backup, killed, keep):
    seeds, before = SEEDS[2:5], seeded.rows()
    with seeded.saver() as saver:
        heads = states(saver, seeds)

        def kill_until_it_ends(*arguments):
            """Each run goes further than the last, so the kills pass through every stage of a transaction."""
            sizes = []
            while killed(len(sizes) * (2 - keep), "prune", seeded.address, *arguments):
                counts = {seed: seeded.count(f"t{seed}") for seed in seeds}
                for seed, state in states(saver, seeds).items():
                    assert state == heads[seed] or keep == counts[seed] == 0
                sizes.append(sum(counts.values()))
            return sizes

        chosen = [f"--meta=seed={seed}" for seed in seeds]
        sizes = kill_until_it_ends("--keep-last", keep, *chosen, "--apply", "--backup", backup)
        assert (len(sizes) > 10, len(set(sizes)) > 2) == (True, True)
        assert [seeded.count(f"t{seed}") > 0 for seed in seeds] == [keep > 0] * len(seeds)
        assert len(kill_until_it_ends("--undo", backup)) > 3
    assert seeded.rows() == before


def test_a_live_writer_sees_no_error_and_loses_nothing(empty, backup):
    errors, turns, stop = [], dict.fromkeys("abcd", 0), threading.Event()

    def serve(saver):
        graph = graph_on(saver)
        try:
            for thread_id in itertools.cycle("aaaabbbbccccdddd"):
                state = graph.invoke(TURN, on(thread_id))
                turns[thread_id] += 1
                assert state["notes"] == list(range(2 * turns[thread_id]))
                assert state["profile"]["name"] == "Ann"
                if stop.is_set():
                    return
        except Exception as error:
            errors.append(error)

    with empty.saver() as saver:
        graph_on(saver).invoke(TURN, on("first"))
        writer = threading.Thread(target=serve, args=[saver])
        writer.start()
        try:
            deleted, deadline = 0, time.monotonic() + 60
            while (deleted < 60 or min(turns.values()) < 3) and not errors and time.monotonic() < deadline:
                report = pruned(empty, backup=backup)
                deleted += report.checkpoints - report.checkpoints_kept
                assert set(skipped(report).values()) <= {"moved", "running"}
            with Inspector(empty.address) as db:
                assert db.undo_prune(backup).checkpoints > 0
        finally:
            stop.set()
            writer.join()
        assert (errors, deleted >= 60) == ([], True)
        with Inspector(empty.address) as db:
            db.undo_prune(backup)
        for thread_id in turns:
            steps = [state.metadata["step"] for state in graph_on(saver).get_state_history(on(thread_id))]
            assert steps == list(range(steps[0], -2, -1))


@pytest.mark.parametrize("moment", [(run.Pruning, "run"), (Backup, "save"), (cutting.Cutter, "_transact")], ids=str)
def test_a_thread_that_moves_after_it_was_chosen_is_skipped(empty, backup, monkeypatch, moment):
    with empty.saver() as saver:
        graph = graph_on(saver)
        for thread_id in ("idle", "woken"):
            graph.invoke(TURN, on(thread_id))
        once_before(monkeypatch, *moment, lambda: graph.invoke(TURN, on("woken")))
        report = pruned(empty, keep_last=0, before="now", backup=backup)
        assert (skipped(report), report.threads_kept, empty.count("idle")) == ({"woken": "moved"}, 1, 0)
        assert graph.get_state(on("woken")).values["notes"] == [0, 1, 2, 3]
        saver.delete_thread("woken")
    with Inspector(empty.address) as db:
        assert db.undo_prune(backup).threads == 1
    assert empty.count("woken") == 0


def test_a_write_alone_counts_as_a_move(empty, monkeypatch):
    with empty.saver() as saver:
        head = run_values(saver, 1, 2).get_state(on("t")).config
        saver.put_writes(head, [("__error__", "first")], "task")
        once_before(
            monkeypatch, cutting.Cutter, "_transact", lambda: saver.put_writes(head, [("__error__", "next")], "task")
        )
        assert skipped(pruned(empty)) == {"t": "moved"}


def test_a_running_thread_is_skipped_and_a_waiting_one_is_not(empty, monkeypatch):
    monkeypatch.setattr(plan, "RUNNING_SECONDS", 600)
    with empty.saver() as saver:
        graph = graph_on(saver, has_deltas=False)
        graph.invoke({"moves": ["note", "team"]}, on("waiting"))
        graph.invoke(TURN, on("ahead"))
        saver.put_writes(on("ahead", checkpoint_ns="", checkpoint_id=empty_checkpoint()["id"]), [("log", [])], "task")
        steps = graph.stream(TURN, on("running"), durability="sync")
        next(steps), next(steps), next(steps)
        assert skipped(pruned(empty)) == {"running": "running", "ahead": "running"}
        list(steps)
        assert skipped(pruned(empty)) == {"ahead": "running"}
    assert (empty.count("waiting"), empty.count("running")) == (2, 1)


@pytest.mark.parametrize("keep", [0, 1])
@pytest.mark.parametrize("has_backup", [True, False])
def test_a_run_that_had_read_a_checkpoint_before_it_went_gets_it_back(empty, backup, monkeypatch, keep, has_backup):
    with empty.saver() as saver:
        graph = graph_on(saver)
        graph.invoke(TURN, on("t"))
        start = list(graph.get_state_history(on("t")))[keep]
        graph.invoke({"moves": ["note"] * 8 * keep}, on("t")) if keep else None
        steps = graph.stream({"moves": ["note"]}, start.config, durability="exit")
        next(steps)
        once_before(monkeypatch, run.Pruning, "_look_again", lambda: list(steps))
        report = pruned(empty, keep_last=keep, threads="t", **({"backup": backup} if has_backup else {}))
        if has_backup:
            values = graph.get_state(on("t")).values
            assert (values["profile"], values["notes"][:-1]) == (start.values["profile"], start.values["notes"])
            assert (skipped(report), report.checkpoints_kept) == ({"t": "moved"}, report.checkpoints)
        assert ("were put back" if has_backup else "may lack part of its state") in report.warnings[-1]


@needs_current
@pytest.mark.parametrize("is_cut_small", [False, True])
def test_the_check_inside_the_transaction_catches_a_wrong_plan(empty, backup, monkeypatch, is_cut_small):
    with empty.saver() as saver:
        graph_on(saver).invoke(TURN, on("deltas"))
        run_values(saver, 1, 2, thread="plain")
    before = empty.rows("deltas")
    monkeypatch.setattr(plan, "kept_checkpoints", lambda thread, _: retention.Kept({thread.head()}, set()))
    monkeypatch.setattr(plan, "MOST_KEYS", 2 if is_cut_small else 1000)
    assert skipped(pruned(empty, backup=backup)) == {"deltas": "unverified"}
    assert (empty.rows("deltas"), empty.count("plain")) == (before, 1)


def test_on_postgres_it_gives_way_to_a_transaction_that_holds_its_rows(pg):
    with pg.saver() as saver:
        for thread_id in "abc":
            run_values(saver, [1], [2], thread=thread_id)
        with saver.conn.transaction():
            saver.conn.execute("DELETE FROM checkpoint_writes WHERE thread_id = 'b'")
            with Inspector(pg.server.url(pg.name)) as db:
                assert skipped(db.prune(keep_last=1, apply=True, no_backup=True)) == {"b": "moved"}
    assert pg.sql("SELECT thread_id, count(*) FROM checkpoints GROUP BY 1 ORDER BY 1") == [("a", 1), ("b", 4), ("c", 1)]


def test_on_postgres_a_blob_whose_checkpoint_is_on_its_way_stays(pg):
    with pg.saver() as saver:
        run_values(saver, [1], [2])
    pg.sql("INSERT INTO checkpoint_blobs VALUES ('t', '', 'value', '9.1', 'msgpack', '\\x90')")
    with Inspector(pg.server.url(pg.name)) as db:
        db.prune(keep_last=1, apply=True, no_backup=True)
    assert pg.sql("SELECT blob FROM checkpoint_blobs ORDER BY version") == [(b"\x91\x02",), (b"\x90",)]

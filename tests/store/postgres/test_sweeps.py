"""The doctor finds the same on Postgres however it reads: rows held, threads streamed, or in other processes."""

import subprocess
from contextlib import closing

import pytest

from inspector import InspectorError
from inspector.analysis.doctor.run import Doctor
from inspector.history.database import Database
from inspector.store.opening import open_store
from inspector.store.postgres import ranges, sweeps
from inspector.support import workers
from inspector.support.cancel import Cancelled, cancellable
from tests.analysis.doctor.flow_cases import write_all
from tests.customers import write_shop
from tests.store.conftest import Database as Postgres


@pytest.fixture(scope="module")
def url(server):
    pg = Postgres(server)
    with pg.saver(schema="odd % name") as saver:
        write_all(saver)
        write_shop(saver)
    for statement in (
        # Or the findings would say how many seconds ago it was.
        "UPDATE {}.checkpoints SET checkpoint = jsonb_set(checkpoint, ARRAY['ts'],"
        " to_jsonb((checkpoint ->> 'ts')::timestamptz - interval '400 days'))",
        "DELETE FROM {}.checkpoints WHERE thread_id = 'hal'",
        "UPDATE {}.checkpoint_blobs SET blob = substring(blob FOR 3) WHERE thread_id = 'fay'",
        "UPDATE {}.checkpoints SET checkpoint = '7' WHERE thread_id = 'gus' AND metadata ->> 'step' = '0'",
    ):
        pg.sql(statement.format('"odd % name"'))
    return pg.url


def examined(url, chosen=False):
    with closing(open_store(url)) as store:
        database = Database(store)
        doctor = Doctor(database, rows=database.threads() if chosen else None).run()
    return sorted(doctor.each, key=repr), doctor.coverage


@pytest.fixture(scope="module")
def held(url):
    return examined(url)


@pytest.fixture
def children(monkeypatch):
    """Makes this small database worth sharing out, and gives the processes that are started."""
    monkeypatch.setattr(ranges, "_PART_ROWS", 20)
    monkeypatch.setattr(workers, "cores", lambda: 2)
    started, start = [], subprocess.Popen
    monkeypatch.setattr(subprocess, "Popen", lambda *a, **k: started.append(start(*a, **k)) or started[-1])
    return started


def test_held_rows_give_what_streamed_threads_do(url, held, monkeypatch):
    monkeypatch.setattr(sweeps, "BATCH_BYTES", 1)
    assert examined(url) == held
    assert {"fay", "gus"} <= {each.thread_id for each in held[0] if each.rule == "damaged"}
    assert "hal" in {each.thread_id for each in held[0] if each.rule == "missing-checkpoint"}


def test_other_processes_give_the_same(url, held, children):
    assert examined(url) == held
    assert examined(url, chosen=True)[0] == [each for each in held[0] if each.thread_id != "hal"]
    assert len(children) == 6
    assert all(child.returncode is not None and "reader-pw" not in str(child.args) for child in children)


def test_they_end_when_the_round_is_cancelled_or_one_dies(url, children):
    with pytest.raises(Cancelled), cancellable(lambda: bool(children)):
        examined(url)
    with closing(open_store(url)) as store, pytest.raises(InspectorError, match="has ended early"):  # noqa: PT012
        for _ in Doctor(Database(store)).scan():
            children[-1].kill()
    assert [child for child in children if child.returncode is None] == []

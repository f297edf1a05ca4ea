"""A large SQLite file is read by several processes, and gives what one would find."""

import shutil
import subprocess

import pytest

from inspector.api import views
from inspector.history import thread
from inspector.store.sqlite import spans
from inspector.support import workers
from tests.analysis.doctor.flow_cases import write_all
from tests.customers import write_shop
from tests.helpers import CORPUS, saver_at, sql

DAMAGE = (
    "DELETE FROM checkpoints WHERE thread_id = 'hal'",
    "UPDATE writes SET thread_id = '' WHERE thread_id = 'ann' AND idx = 0",
    "UPDATE writes SET thread_id = '~last' WHERE thread_id = 'fay' AND idx = 0",
    "UPDATE checkpoints SET checkpoint = substr(checkpoint, 1, 30) WHERE rowid % 41 = 0",
    "UPDATE checkpoints SET checkpoint_ns = x'ff00' WHERE rowid % 43 = 0",
    "UPDATE checkpoints SET parent_checkpoint_id = x'07' WHERE rowid % 47 = 0",
    "UPDATE checkpoints SET thread_id = x'07' WHERE rowid % 53 = 0",
    "UPDATE writes SET channel = x'61' WHERE rowid % 59 = 0",
)


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    path = tmp_path_factory.mktemp("shared") / "many.sqlite"
    with saver_at(path) as saver:
        write_all(saver)
        write_shop(saver)
    return path


@pytest.fixture
def started(monkeypatch):
    monkeypatch.setattr(workers, "cores", lambda: 2)
    children, start = [], subprocess.Popen
    monkeypatch.setattr(subprocess, "Popen", lambda *a, **k: children.append(start(*a, **k)) or children[-1])
    return children


@pytest.mark.parametrize("damage", [(), DAMAGE], ids=["sound", "damaged"])
def test_several_processes_find_what_one_does(sound, damage, db, lgi, monkeypatch, started):
    shutil.copyfile(sound, db)
    for statement in damage:
        sql(db, statement)

    def results():
        findings = lgi("doctor", db, "--json").json
        places = [[each[key] for key in ("rule", "thread_id", "checkpoint_id", "other_threads")] for each in findings]
        return sorted(places, key=repr), lgi("sizes", db, "--json").json

    alone = results()
    monkeypatch.setattr(spans, "SMALLEST_SHARED_BYTES", 0)
    assert results() == alone
    assert len(alone[0]) > 20
    assert len(started) == 2
    assert all(child.returncode is not None for child in started)


@pytest.mark.parametrize("damage", [(), DAMAGE[3:4], ["UPDATE checkpoints SET metadata = NULL WHERE rowid % 2"]])
@pytest.mark.parametrize("release", ["langgraph-0.1.19", "langgraph-1.3.6", "langgraphjs-1.7"])
def test_a_history_is_the_same_with_a_helper(release, damage, db, lgi, monkeypatch, started):
    shutil.copyfile(CORPUS / f"data/{release}.sqlite", db)
    for statement in damage:
        sql(db, statement.replace("41", "3"))

    def results():
        return lgi("history", db, "chat").out, lgi("history", db, "chat", "--json").json

    alone = results()
    monkeypatch.setattr(views, "_FEWEST_SHARED", 0)
    monkeypatch.setattr(views, "_SHARED_BYTES", 0)
    monkeypatch.setattr(thread, "_AHEAD_ROWS", 2)
    assert results() == alone
    assert len(alone[1]) > 3
    assert [child.returncode is not None for child in started] == [True, True]

"""`with inspector.record(path)`, and what happens when recording fails."""

import gc
import sqlite3
import stat
import sys
import weakref
from contextlib import closing

import pytest
from langchain_core.callbacks import manager
from langchain_core.language_models import FakeListChatModel, chat_models
from langgraph.pregel import Pregel, _loop, _runner

import inspector
from inspector.inprocess.recording.calls import Calls
from tests.recording.programs import one_node, rows, state_of, threads_in

MODEL = FakeListChatModel(responses=["Yes."])
GRAPH = one_node(lambda state: {"other": MODEL.invoke("Well?").content})


def _all_that_is_patched():
    classes = [each for each in vars(manager).values() if isinstance(each, type)]
    owners = [*classes, chat_models, _runner, Pregel, _loop.SyncPregelLoop, _loop.AsyncPregelLoop]
    return [dict(vars(owner)) for owner in owners], list(sys.meta_path)


def test_it_undoes_itself_even_after_an_error(db):
    GRAPH.invoke({"value": 0})
    before = _all_that_is_patched()
    with pytest.raises(KeyError), inspector.record(db) as path:  # noqa: PT012
        GRAPH.invoke({"value": 1})
        assert _all_that_is_patched() != before
        raise KeyError
    assert _all_that_is_patched() == before
    GRAPH.invoke({"value": 2})
    assert (path, threads_in(db)) == (str(db), {"run-1": "done"})
    assert [each.name for each in db.parent.iterdir()] == [db.name]
    assert stat.S_IMODE(db.stat().st_mode) == 0o600


def test_a_cell_that_is_run_again_adds_to_its_recording(db):
    for value in (1, 2):
        with inspector.record(db):
            GRAPH.invoke({"value": value})
    assert [state_of(db, thread)["value"] for thread in ("run-1", "run-2")] == [1, 2]


def test_one_inside_another_leaves_both_whole(tmp_path):
    outer, inner = tmp_path / "outer.sqlite", tmp_path / "inner.sqlite"
    with inspector.record(outer):
        with inspector.record(inner):
            GRAPH.invoke({"value": 1})
        GRAPH.invoke({"value": 2})
    assert [len(rows(path, "calls")) for path in (outer, inner)] == [2, 1]
    assert state_of(outer) == state_of(inner) == {"value": 1, "other": "Yes."}


def test_one_inside_another_on_the_same_file_records_once(db):
    with inspector.record(db):
        with inspector.record(db):
            GRAPH.invoke({"value": 1})
        GRAPH.invoke({"value": 2})
    assert [state_of(db, thread)["value"] for thread in sorted(threads_in(db))] == [1, 2]


def test_blocks_that_overlap_may_end_in_any_order(tmp_path):
    GRAPH.invoke({"value": 0})
    before, paths = _all_that_is_patched(), [tmp_path / f"{name}.sqlite" for name in "ab"]
    first, second = map(inspector.record, paths)
    for block in (first, second):
        block.__enter__()
    for block in (first, second):
        GRAPH.invoke({"value": 1})
        block.__exit__(None, None, None)
    assert [len(rows(path, "calls")) for path in paths] == [1, 2]
    assert _all_that_is_patched() == before


def test_a_stream_may_outlive_the_block(db):
    with inspector.record(db):
        stream = GRAPH.stream({"value": 1}, stream_mode="values")
        next(stream)
    assert list(stream) == [{"value": 1, "other": "Yes."}]


def test_it_can_be_read_while_it_is_written(db):
    seen = []
    with inspector.record(db):
        one_node(lambda state: seen.append(state_of(db))).invoke({"value": 1})
    assert seen == [{"value": 1}]


def test_a_runs_state_is_freed_when_it_always_was(db):
    class Large:
        pass

    graph, value = one_node(lambda state: {"other": 1}), Large()
    watched = weakref.ref(value)
    with inspector.record(db):
        graph.invoke({"value": value}, context={"held": value})
        del value
        gc.collect()
        assert watched() is None


def test_a_file_that_is_not_a_recording_is_left_alone(demo_copy):
    before = demo_copy.read_bytes()
    with pytest.raises(inspector.InspectorError, match="already exists"), inspector.record(demo_copy):
        pass
    assert demo_copy.read_bytes() == before


def _problem(path):
    with closing(sqlite3.connect(path)) as connection:
        return connection.execute("SELECT problem FROM lgi_recording").fetchone()[0]


def test_a_seam_that_is_gone_gives_one_warning(db, monkeypatch, capfd):
    monkeypatch.delattr(_runner, "arun_with_retry")
    before = _all_that_is_patched()
    with inspector.record(db):
        assert _all_that_is_patched() == before
        assert [GRAPH.invoke({"value": 1})["other"] for _ in range(2)] == ["Yes."] * 2
    (warning,) = capfd.readouterr().err.splitlines()
    assert "incomplete" in warning
    assert "arun_with_retry" in _problem(db)


def test_a_fault_in_one_part_leaves_the_rest_recorded(db, monkeypatch, capfd):
    monkeypatch.setattr(Calls, "model_started", None)
    with inspector.record(db):
        GRAPH.batch([{"value": 1}] * 3)
    assert len(capfd.readouterr().err.splitlines()) == 1
    assert set(threads_in(db).values()) == {"done"}
    assert "TypeError" in _problem(db)

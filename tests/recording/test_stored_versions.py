"""A recording of each format version opens, whole. `stored/make.py` wrote them."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import inspector
from tests.helpers import saver_at
from tests.recording.programs import one_node, rows, state_of, threads_in


@pytest.fixture
def version_1(db):
    return shutil.copyfile(Path(__file__).with_name("stored") / "version_1.sqlite", db)


def test_version_1(version_1):
    assert threads_in(version_1) == {"ann": "done", "bo": "failed", "run-1": "done"}
    assert state_of(version_1) == {"value": 1, "other": "<not recorded: _thread.lock>"}
    calls = [call for call in rows(version_1, "calls") if call["thread_id"] == "ann"]
    assert [call["kind"] for call in calls] == ["model", "tool", "tool", "model"]
    assert [message["content"] for message in calls[0]["messages"]] == ["You answer for a shop.", "refund"]
    asked, answered, failed, *_ = rows(version_1, "invocations")
    assert [run["outcome"] for run in (asked, answered, failed)] == ["interrupted", "done", "failed"]
    assert asked["settings"]["config"]["configurable"]["mode"] == "sandbox"
    assert failed["error"]["frames"][-1]["function"] == "get_order"
    assert [each["dropped_keys"] for each in rows(version_1, "attempts") if each["dropped_keys"]] == [["misspelt"]]


def test_langgraph_opens_it(version_1):
    with saver_at(version_1) as saver:
        newest = saver.get_tuple({"configurable": {"thread_id": "ann", "checkpoint_ns": ""}})
    assert newest.checkpoint["channel_values"]["messages"][-1].content == "That is all."


def test_it_can_be_added_to(version_1):
    with inspector.record(version_1):
        one_node(lambda state: None).invoke({"value": 2})
    assert state_of(version_1, "run-2") == {"value": 2}


def test_a_later_version_is_refused(version_1, lgi):
    with closing(sqlite3.connect(version_1, isolation_level=None)) as connection:
        connection.execute("UPDATE lgi_recording SET version = 99")
    before = version_1.read_bytes()
    lgi("threads", version_1).refused("99", "lgi")
    with pytest.raises(inspector.InspectorError), inspector.record(version_1):
        pass
    assert version_1.read_bytes() == before

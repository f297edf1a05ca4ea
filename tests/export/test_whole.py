"""Copying every thread of a source."""

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.types import Command
from make_corpus import approval_builder

from inspector import Inspector, InspectorError
from tests.helpers import on, run_values, saver_at, write_values

KEYS = [f"sk-ant-api03-{letter}" + "aB3dE5fG7h" * 5 for letter in "xy"]


@pytest.fixture
def out(tmp_path):
    return tmp_path / "copy.sqlite"


def test_a_recording_comes_whole(recorded_demo, lgi, out):
    assert lgi("export", recorded_demo, "--out", out).status == 0
    for command in (["threads"], ["calls", "support-chat"], ["history", "research-failed", "--values"]):
        assert (
            lgi(command[0], out, *command[1:], "--json").json
            == lgi(command[0], recorded_demo, *command[1:], "--json").json
        )
    lgi("export", recorded_demo, "--out", out).refused("--force")
    lgi("export", recorded_demo, "--out", out.with_suffix(".html")).refused("Name one thread")


def test_langgraph_resumes_the_copy_and_a_bad_thread_costs_only_itself(out):
    saver = InMemorySaver(serde=JsonPlusSerializer(pickle_fallback=True))
    approval_builder().compile(checkpointer=saver).invoke({"log": []}, on("waiting"))
    run_values(saver, complex(1, 2), thread="pickled")
    (warning,) = Inspector(saver).export(None, out).warnings
    assert "of 'pickled' could not be copied" in warning
    with saver_at(out) as copy:
        ended = approval_builder().compile(checkpointer=copy).invoke(Command(resume="yes"), on("waiting"))
    assert ended["answer"] == "yes"


def test_each_thread_is_redacted_or_left_out(db, out, lgi):
    write_values(db, {"email": "ann@example.com", "key": KEYS[0]}, thread="a")
    write_values(db, [KEYS[1]], thread="b")
    write_values(db, [complex(1, 2), KEYS[1]], thread="c", serde=JsonPlusSerializer(pickle_fallback=True))
    assert "2 values that may be a secret" in lgi("export", db, "--out", out).err
    result = lgi("export", db, "--out", out, "--force", "--redact-path", "value.email")
    assert "1 thread left out, in whole or in part: 'c'" in result.err
    assert not any(text.encode() in out.read_bytes() for text in (*KEYS, "ann@example.com"))
    assert [thread.thread_id for thread in Inspector(out).threads()] == ["b", "a"]
    lgi("export", db, "--out", out, "--force", "--redact-path", "valeu").refused("No thread has valeu")


def test_an_empty_source_writes_nothing(out):
    with pytest.raises(InspectorError, match="no thread to copy"):
        Inspector(InMemorySaver()).export(None, out)
    assert not out.exists()

"""`lgi check` without `--replay`."""

import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest
from langgraph.checkpoint.serde.encrypted import EncryptedSerializer
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer

from inspector import Inspector
from tests.helpers import HOSTILE, has_controls, sql
from tests.recording.programs import LGI, lgi_run, stored_bytes
from tests.releases import IS_CURRENT
from tests.replay.check import deploys
from tests.replay.environments import project_python

GRAPH = f"{deploys.__file__}:graph"
EXPECTED = {name: rule for name, (_, rule, _) in deploys.GRAPHS.items() if rule}
APP = """
import dataclasses, operator, os, sqlite3, sys, time
from typing import Annotated, Any, TypedDict
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, StateGraph
from langgraph.types import interrupt

@dataclasses.dataclass
class Note:
    text: str
    def __post_init__(self):
        if self.text == os.environ.get("FATAL"):
            os._exit(7)
        if self.text == os.environ.get("SLOW"):
            print(os.getpid(), file=open(os.environ["TRACE"], "a"), flush=True)
            time.sleep(600)

class State(TypedDict):
    value: Any

def graph_on(saver):
    builder = StateGraph(State).add_node("note", lambda state: {"value": Note(state["value"])})
    builder.add_node("ask", lambda _: {"value": interrupt("?")}).add_edge(START, "note").add_edge("note", "ask")
    return builder.compile(saver)

graph = graph_on(SqliteSaver(sqlite3.connect("agent.sqlite", check_same_thread=False), serde=None))
if __name__ == "__main__":
    for name in sys.argv[1:]:
        graph.invoke({"value": name}, {"configurable": {"thread_id": name}})
"""


def assert_finds_each(findings):
    assert sorted((each["thread_id"], each["rule"]) for each in findings) == sorted(EXPECTED.items())
    assert [each for each in findings if deploys.GRAPHS[each["thread_id"]][2] not in each["message"]] == []


@pytest.fixture
def app(tmp_path, monkeypatch):
    """Writes a waiting thread for each name. What it gives changes the code."""
    monkeypatch.chdir(tmp_path)

    def write(*names, text=APP):
        Path("app.py").write_text(text)
        subprocess.run([sys.executable, "app.py", *names], check=True)
        return lambda old, new: Path("app.py").write_text(text.replace(old, new))

    return write


@pytest.mark.parametrize("release", [None, "0.6"])
def test_each_stranded_thread_has_one_finding_and_no_other_has_any(release, db, lgi, trace, monkeypatch):
    python = project_python(release) if release else sys.executable
    subprocess.run([python, deploys.__file__, db], check=True, capture_output=True)
    ran, stored = trace(), stored_bytes(db)
    same = lgi("check", db, "--graph", GRAPH, "--python", python)
    assert (same.status, same.out) == (0, "No thread would be stranded.\n")
    monkeypatch.setenv("NEW", "1")
    result = lgi("check", db, "--graph", GRAPH, "--python", python, "--json")
    assert result.status == 1
    assert_finds_each(result.json)
    assert (trace(), stored_bytes(db)) == (ran, stored)
    deep = next(each for each in result.json if each["thread_id"] == "deep")
    assert (deep["ns"].count("|"), deep["step"], deep["severity"], deep["inferred"]) == (1, 1, "error", False)
    assert lgi("show", db, "deep", deep["step"], "--ns", deep["ns"], "--json").json["next"] == ["ask"]


def test_a_recording_names_its_own_graph(tmp_path, lgi, app):
    change = app()
    assert lgi_run("--out", "run.sqlite", "app.py", "ann").returncode == 0
    change('"ask"', '"confirm"')
    (finding,) = lgi("check", "run.sqlite", "--json").json
    assert (finding["thread_id"], finding["rule"]) == ("ann", "missing-node")


def test_one_thread_in_python_and_as_text(db, lgi, app):
    app("ann", HOSTILE)('"ask"', '"asks"')
    with Inspector(db) as opened:
        (finding,) = opened.check("an", graph="app.py:graph")
    assert (finding.thread_id, finding.command) == ("ann", f"lgi show {db} ann 1")
    assert finding.message.endswith("Is it now 'asks'?")
    result = lgi("check", db, "--graph", "app.py:graph")
    assert (result.status, has_controls(result.out)) == (1, False)
    assert "Of 2 threads, 2 had not finished" in result.err


def test_a_thread_that_kills_or_holds_the_child_or_is_damaged_costs_only_itself(db, lgi, app, monkeypatch):
    # The newest few are asked for alone, until the graph is known not to depend on their config.
    newest = ("a", "b", "c")
    app("first", "fatal", "slow", "damaged", *newest)('"ask"', '"confirm"')
    sql(db, "UPDATE checkpoints SET checkpoint = x'c1' WHERE thread_id = 'damaged'")
    monkeypatch.setenv("FATAL", "fatal")
    monkeypatch.setenv("SLOW", "slow")
    found = lgi("check", db, "--graph", "app.py:graph", "--timeout", 3, "--json").json
    assert {each["thread_id"]: each["rule"] for each in found} == {
        **dict.fromkeys(("first", *newest), "missing-node"),
        **dict.fromkeys(("fatal", "slow"), "unchecked"),
        "damaged": "cannot-resume",
    }


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_nothing_is_left_when_it_is_stopped(number, db, app, tmp_path, trace):
    app("slow")
    (scratch := tmp_path / "scratch").mkdir()
    environment = {**os.environ, "SLOW": "slow", "TMPDIR": str(scratch)}
    with subprocess.Popen([*LGI, "check", db, "--graph", "app.py:graph"], env=environment) as process:
        while not trace():
            assert process.poll() is None
            time.sleep(0.05)
        assert list(scratch.iterdir())
        process.send_signal(number)
    assert process.returncode == (130 if number == signal.SIGINT else -number)
    status, deadline = Path(f"/proc/{trace()[0]}/cmdline"), time.monotonic() + 20
    while list(scratch.iterdir()) or (status.exists() and status.read_bytes()):
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.mark.skipif(not IS_CURRENT, reason="an older serializer is never strict")
def test_a_strict_serializer_that_blocks_a_class(db, lgi, app, monkeypatch):
    change = app("ann")
    monkeypatch.setenv("LANGGRAPH_STRICT_MSGPACK", "true")
    (finding,) = lgi("check", db, "--graph", "app.py:graph", "--json").json
    assert (finding["rule"], finding["path"]) == ("missing-class", "value")
    assert "allowlist" in finding["message"]
    change("value: Any", "value: Note")  # LangGraph lets through what the schema names
    assert lgi("check", db, "--graph", "app.py:graph", "--json").json == []


@pytest.mark.skipif(not IS_CURRENT, reason="DeltaChannel is newer")
def test_a_class_in_a_delta_channels_earlier_writes(db, lgi, app):
    text = APP.replace("value: Any", "value: Annotated[list, DeltaChannel(lambda a, bs: sum(bs, a))]")
    text = text.replace('Note(state["value"])', '[Note("a")]').replace('"value": name', '"value": []')
    change = app("ann", text="from langgraph.channels import DeltaChannel" + text)
    assert lgi("check", db, "--graph", "app.py:graph", "--replay", "--json").json == []
    change("Note", "Memo")
    (finding,) = lgi("check", db, "--graph", "app.py:graph", "--json").json
    assert (finding["rule"], finding["path"]) == ("missing-class", "value")


@pytest.mark.parametrize("kind", [EncryptedSerializer, JsonPlusSerializer], ids=["encrypted", "pickled"])
def test_rows_that_only_the_code_can_open(kind, db, lgi, app, monkeypatch):
    made = "from_pycryptodome_aes(key=b'k' * 16)" if kind is EncryptedSerializer else "__call__(pickle_fallback=True)"
    text = f"from {kind.__module__} import {kind.__name__}" + APP.replace("serde=None", f"serde={kind.__name__}.{made}")
    change = app("ann", text=text.replace('Note(state["value"])', '[Note("a"), range(3) if PICKLES else 0]').replace(
        "PICKLES", str(kind is JsonPlusSerializer)))  # fmt: skip
    assert lgi("check", db, "--graph", "app.py:graph", "--json").json == []
    for old, new, rule in (('"ask"', '"confirm"', "missing-node"), ("Note", "Memo", "missing-class")):
        change(old, new)
        assert [each["rule"] for each in lgi("check", db, "--graph", "app.py:graph", "--json").json] == [rule]


def test_another_graphs_threads_are_only_named(demo, lgi, app):
    result = lgi("check", demo, "--graph", "sample_graphs.pipeline:build", "--json")
    assert (result.status, {each["rule"] for each in result.json}) == (0, {"other-graph"})
    app()
    wrong = lgi("check", demo, "--graph", "app.py:graph")
    assert wrong.status == 1
    assert "check --graph" in wrong.out


def test_bad_input_is_refused_even_with_no_thread_to_check(demo, lgi, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    lgi("check", demo, "pipeline").refused("--graph")
    lgi("check", demo, "pipeline", "--graph", "sample_graphs.pipeline:biuld").refused("has no 'biuld'")
    lgi("check", demo, "pipelime", "--graph", GRAPH).refused("'pipeline'")
    lgi("check", demo, "--graph", GRAPH, "--ignore", "n").refused("Add --replay")
    lgi("check", demo, "--graph", GRAPH, "--timeout", 0).refused("more than 0")
    assert list(tmp_path.iterdir()) == []

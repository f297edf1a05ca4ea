"""Replaying a recording, which says how to load its graph and what it was run with."""

import json
import os
import pty
import select
import shutil
import sqlite3
import subprocess
import sys
import textwrap
from contextlib import closing

import pytest
from langgraph.graph import START, StateGraph

import inspector
from inspector import Inspector
from inspector.api.recorded_code import recorded_code
from inspector.api.source import open_source
from tests.recording.programs import GRAPH, LGI, Anything, lgi_run, one_node, script
from tests.replay.environments import project_python
from tests.replay.test_in_the_tui import run
from tests.tui.driver import opened

KEY = "correct-horse-battery"
# As a tutorial has it: no guard, and a loop that would swallow an exception.
TUTORIAL = """
import dataclasses, datetime, os, sys, threading
from typing import TypedDict
from langgraph.graph import START, StateGraph
from helper import note

@dataclasses.dataclass
class Context:
    day: datetime.date

class State(TypedDict, total=False):
    n: int
    seen: dict
    lock: object

def add(state, config, runtime):
    note("add")
    given = config["configurable"]
    seen = {"user": given["user"], "key": len(given.get("api_key") or ""), "day": runtime.context.day.day}
    seen.update(folder=os.getcwd(), python=sys.executable, argv=sys.argv[1:])
    return {"n": state["n"] + 1, "seen": seen}

note("imported")
graph = StateGraph(State, context_schema=Context).add_node(add).add_edge(START, "add").compile()
for given in ({"user": "ann"}, {"user": "bo", "api_key": os.environ.get("KEY"), "client": threading.Lock()}):
    try:
        state = {"n": 1, **({"lock": threading.Lock()} if "client" in given else {})}
        graph.invoke(state, {"configurable": given}, context=Context(datetime.date(2030, 1, 7)))
    except BaseException:
        note("swallowed")
    finally:
        note("went on")
"""
HELPER = """
import os
def note(text):
    with open(os.environ.get("TRACE") or os.devnull, "a") as file:
        print(text, file=file)
"""


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    """Made by another Python than lgi's, in another folder than the script's."""
    folder = tmp_path_factory.mktemp("tutorial").resolve()
    (folder / "code").mkdir()
    (folder / "code/helper.py").write_text(HELPER)
    (folder / "code/app.py").write_text(TUTORIAL)
    words = ("--out", folder / "made.sqlite", project_python("0.6"), "code/app.py", "--fast")
    assert lgi_run(*words, cwd=folder, env={**os.environ, "KEY": KEY}).returncode == 0
    return folder / "made.sqlite"


@pytest.fixture
def foreign(recording, tmp_path):
    return shutil.copyfile(recording, tmp_path / "foreign.sqlite")


def can_load(path, thread="run-1"):
    with closing(open_source(path)) as source:
        return recorded_code(source.step(thread)).can_load_unasked


def on_a_terminal(words, *answers):
    """Each answer follows the text that asks for it."""
    ours, theirs = pty.openpty()
    process = subprocess.Popen(
        [*LGI, *map(str, words)], stdin=theirs, stdout=theirs, stderr=theirs, start_new_session=True
    )
    os.close(theirs)
    shown, waiting = "", list(answers)
    try:
        while select.select([ours], [], [], 60)[0]:
            shown += os.read(ours, 4096).decode(errors="replace")
            if waiting and waiting[0][0] in shown and shown.endswith(": "):
                os.write(ours, f"{waiting.pop(0)[1]}\n".encode())
    except OSError:  # it has ended
        pass
    os.close(ours)
    return process.wait(10), shown


def test_it_needs_no_flag_and_loading_runs_none_of_the_program(recording, lgi, out, trace):
    result = lgi("replay", recording, "run-1", 0, "--out", out, "--set", "n=10")
    assert result.status == 0, result.err
    assert trace() == ["imported", "add"]
    assert "Loading stopped at" in result.err
    place = {"folder": str(recording.parent), "python": str(project_python("0.6")), "argv": ["--fast"]}
    assert Inspector(out).show("run-1").values == {"n": 11, "seen": {"user": "ann", "key": 0, "day": 7, **place}}


def test_flags_are_laid_over_what_was_recorded(recording, out):
    Inspector(recording).replay("run-1", 0, python=sys.executable, config={"user": "cy"}, out=out)
    seen = Inspector(out).value("run-1", "seen")
    assert (seen["user"], seen["day"], seen["python"]) == ("cy", 7, sys.executable)


def test_withheld_values_are_named_with_their_flags(recording, lgi, out, trace):
    refused = lgi("replay", recording, "run-2", 0)
    refused.refused("config.configurable.api_key (a secret)", """--config '{"configurable": {"client": ...}}'""")
    assert "metadata" not in refused.err
    lgi("replay", recording, "run-2", 0, "--config", '{"api_key": "[REDACTED]", "client": null}').refused("api_key")
    assert trace() == []
    result = lgi(
        "replay", recording, "run-2", 0, "--out", out, "--config", json.dumps({"api_key": KEY, "client": None})
    )
    assert "lacks the real value of 'lock'" in result.err
    assert Inspector(out).value("run-2", "seen.key") == len(KEY)
    assert KEY.encode() not in out.read_bytes()


def test_a_terminal_asks_for_trust_once_and_for_secrets_unseen(foreign, out, trace):
    status, shown = on_a_terminal(["replay", foreign, "run-2", 0], ("Load it?", "n"))
    assert (status, trace()) == (2, [])
    assert "code/app.py:graph" in shown
    answers = [("Load it?", "y"), ("api_key", KEY), ("client", "")]
    status, shown = on_a_terminal(["replay", foreign, "run-2", 0, "--out", out, "--set", "lock=null"], *answers)
    assert status == 0, shown
    assert KEY not in shown
    assert "goes without 'config.configurable.client'" in shown
    assert "lacks the real value" not in shown
    assert Inspector(out).value("run-2", "seen.key") == len(KEY)
    assert can_load(foreign)


def test_a_file_from_elsewhere_chooses_no_code(foreign, recording, lgi, out, trace):
    for words in (["replay", foreign, "run-1"], ["show", foreign, "run-1", "--exact"], ["graph", foreign, "--exact"]):
        lgi(*words).refused("not recorded here", "app.py:graph", "--graph")
    assert trace() == []
    Inspector(foreign).replay("run-1", 0, graph=f"{recording.parent}/code/app.py:graph", out=out)
    seen = Inspector(out).value("run-1", "seen")
    assert (seen["user"], seen["python"], seen["folder"]) == ("ann", sys.executable, os.getcwd())


def test_looking_loads_no_code(recording, lgi, trace):
    drawn = lgi("graph", recording, "--json").json
    assert drawn["graphs"][""]["nodes"] == ["__start__", "add"]
    assert {"from": "__start__", "to": "add", "times": 1} in drawn["taken"]
    assert "◉ add" in lgi("graph", recording, "run-1").out
    assert Inspector(recording).graph("run-1").graphs[""].channels["n"].type == "int"
    assert [lgi(command, recording, "run-1").status for command in ("show", "history", "stats")] == [0, 0, 0]
    assert trace() == []
    assert lgi("history", recording, "run-1", "--exact").status == 0
    assert trace() == ["imported"]


def build():
    return one_node(lambda state: {"value": 1})


def test_trust_lasts_until_something_else_changes_the_file(db, foreign, monkeypatch, tmp_path):
    with inspector.record(db):
        build().invoke({})
        assert can_load(db)
    with inspector.record(db):
        build().invoke({})
    assert can_load(db)
    with monkeypatch.context() as elsewhere:
        elsewhere.setenv("XDG_STATE_HOME", str(tmp_path / "another user"))
        assert not can_load(db)
    before = db.stat()
    with closing(sqlite3.connect(db)) as connection, connection:
        connection.execute("UPDATE lgi_invocations SET is_async = 1")
    os.utime(db, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert not can_load(db)
    with inspector.record(foreign):
        build().invoke({})
    assert not can_load(foreign)


@pytest.mark.parametrize(
    "start",
    [
        "import asyncio\nasync def main():\n    await graph.ainvoke({'n': 1})\nasyncio.run(main())",
        "graph.batch([{'n': 1}, {'n': 2}])",
        "import threading\nt = threading.Thread(target=lambda: graph.invoke({'n': 1}))\nt.start()\nt.join()",
        "graph.invoke({'n': int(input('n? '))})",
    ],
    ids=["async", "batch", "thread", "input"],
)
def test_loading_stops_however_the_script_starts_its_run(start, tmp_path, db, out, trace):
    app = script(tmp_path, f"{start}\nimport os\nopen(os.environ['TRACE'], 'a').write('went on\\n')\n")
    lgi_run("--out", db, sys.executable, app, input="1\n")
    assert Inspector(db).replay("run-1", 0, set={"n": 7}, out=out).status == "done"
    assert (Inspector(out).value("run-1", "n"), trace()) == (8, ["went on"])


@pytest.mark.parametrize("end", ["", "list(ThreadPoolExecutor(8).map(outer.invoke, [{'n': 1}] * 8))"])
def test_a_method_kept_while_loading_works_and_the_scripts_threads_do_not_run(end, tmp_path, db, out, trace):
    more = """
    import os
    from concurrent.futures import ThreadPoolExecutor
    def note(state):
        open(os.environ["TRACE"], "a").write(f"{state['n']}\\n")
    builder = StateGraph(State).add_sequence([("sync", graph.invoke), ("note", note)]).add_edge(START, "sync")
    outer = builder.compile()
    if __name__ == "__main__":
        outer.invoke({"n": 1})
    """
    app = script(tmp_path, textwrap.dedent(more))
    lgi_run("--out", db, sys.executable, app)
    app.write_text(app.read_text() + end)
    assert Inspector(db).replay("run-1", 0, set={"n": 7}, out=out).status == "done"
    assert trace() == ["2", "8"]


def test_it_says_why_a_graph_cannot_be_loaded(tmp_path, db, lgi):
    more = """
    graph.invoke({"n": 1})
    graph = later = StateGraph(State).add_node("add", lambda _: {"n": 0}).add_edge(START, "add").compile()
    graph.invoke({"n": 1})
    def main():
        StateGraph(State).add_node(add).add_edge(START, "add").compile().invoke({"n": 1})
    main()
    """
    app = script(tmp_path, textwrap.dedent(more), before=GRAPH)
    lgi_run("--out", db, sys.executable, app)
    lgi("replay", db, "run-2").refused("runs another graph before it builds this one", "--graph")
    lgi("replay", db, "run-3").refused("built in main() at app.py:", "--graph")
    lgi("replay", db, "run-2", "--graph", f"{app}:later").refused("would run a graph at", "__main__")
    app.unlink()
    lgi("replay", db, "run-1").refused("app.py, which is gone", "--graph")


async def test_the_form_asks_for_trust_and_for_what_was_withheld(foreign, settings, trace):
    settings.graphs_by_thread = {}
    async with opened(foreign, settings=settings, size=(80, 24)) as ui:
        await ui.press("V")
        await ui.until(lambda: "as recorded" in ui.text("#details"))
        await ui.press("escape", "2", "k", "r")
        await ui.until(lambda: ui.screen.withheld)
        field = ui.screen.withheld["config.configurable.api_key"]
        field.focus()
        await ui.type("abc")
        await ui.press("enter", "enter")
        await ui.until(lambda: "not recorded here" in ui.text("#preview"))
        assert (field.password, trace()) == (True, [])
        await ui.press("ctrl+y")
        await ui.until(lambda: "Enter runs add" in ui.text("#preview"))
        await run(ui)
    assert Inspector(settings.kept_files[0]).value("run-2", "seen.key") == 3


def around_a_forgetful_subgraph():
    return one_node(one_node(lambda state: {"other": state["value"]}, saver=False))


def test_an_edit_inside_a_subgraph_that_would_not_read_it_is_refused(db, lgi):
    with inspector.record(db):
        around_a_forgetful_subgraph().invoke({"value": 1})
    lgi("replay", db, "run-1", 0, "--ns", "work", "--set", "value=2").refused(
        "checkpointer=False", "Replay from step 0"
    )


def test_copies_of_a_trusted_file_replay_too(recording, foreign, tmp_path):
    Inspector(recording).export("run-1", exported := tmp_path / "exported.sqlite")
    Inspector(exported).replay("run-1", 0, set={"n": 5}, out=tmp_path / "first.sqlite")
    assert Inspector(tmp_path / "first.sqlite").replay("run-1", 0, out=tmp_path / "second.sqlite").status == "done"
    Inspector(foreign).export("run-1", exported, force=True)
    assert not can_load(exported)


def failing_second():
    builder = StateGraph(Anything).add_sequence(
        [("a", lambda _: {"value": 0}), ("b", lambda s: {"other": 1 / s["value"]})]
    )
    return builder.add_edge(START, "a").compile()


def test_a_replay_is_judged_by_its_own_steps(db, out, tmp_path):
    with inspector.record(db), pytest.raises(RecursionError):
        failing_second().invoke({}, {"recursion_limit": 1})
    Inspector(db).replay("run-1", out=out)
    assert ["ZeroDivisionError" in each.message for each in Inspector(out).doctor()] == [True]
    Inspector(out).replay(
        "run-1", set={"value": 2}, config={"recursion_limit": 5}, out=(fixed := tmp_path / "2.sqlite")
    )
    assert (Inspector(fixed).doctor(), Inspector(fixed).threads()[0].status) == ([], "done")
    assert {each.node: each.measured_runs for each in Inspector(fixed).stats("run-1")} == {"a": 1, "b": 0}

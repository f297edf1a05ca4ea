"""Folders that the dev servers wrote, against what those servers reported."""

import json
import os
import pickle
import shutil
import sqlite3
from collections import defaultdict
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer

from inspector import Inspector, InspectorError
from inspector.api.source import open_source
from inspector.api.threads import ThreadFeed
from tests.dev_server import write_project
from tests.helpers import run_values
from tests.releases import needs_current
from tests.tui.driver import opened

STORED = Path(__file__).with_name("stored")
REPORTED = json.loads((STORED / "python/expected.json").read_text())["threads"]
IDS = {thread["scenario"]: thread_id for thread_id, thread in REPORTED.items()}


@pytest.fixture
def project(tmp_path):
    shutil.copytree(STORED / "python", tmp_path / ".langgraph_api")
    return tmp_path


def part(project, number):
    return project / f".langgraph_api/.langgraph_checkpoint.{number}.pckl"


def without_types(value):
    if isinstance(value, dict):
        return {name: without_types(each) for name, each in value.items() if name != "$type"}
    return [without_types(each) for each in value] if isinstance(value, list) else value


@pytest.mark.parametrize("scenario", sorted(IDS.keys() - {"empty", "typed"}))
def test_every_snapshot_is_what_the_server_reported(scenario):
    with Inspector(STORED / "python") as folder:
        for ns, states in REPORTED[IDS[scenario]]["histories"].items():
            ours = {each.checkpoint_id: each for each in folder.history(IDS[scenario], ns=ns, values=True)}
            assert ours.keys() == {state["checkpoint_id"] for state in states}
            for state in states:
                found = ours[state["checkpoint_id"]]
                assert (found.parent_id, found.step, sorted(found.next)) == tuple(
                    state[name] for name in ("parent_id", "step", "next")
                )
                held = {name: value for name, value in without_types(found.values).items() if value != []}
                assert held == {name: value for name, value in state["values"].items() if value != []}


def test_threads_show_their_graph_metadata_and_error(project, lgi, monkeypatch):
    before = {path: path.read_bytes() for path in project.rglob("*") if path.is_file()}
    monkeypatch.chdir(project)
    listed = {each["metadata"]["scenario"]: each for each in lgi("threads", ".", "--json").json}
    assert {name: each["graph"] for name, each in listed.items()} == {
        each["scenario"]: each["graph_id"] for each in REPORTED.values() if each["graph_id"]
    }
    assert (listed["failed"]["status"], listed["failed"]["error"]) == ("failed", "ValueError: card declined")
    shown = lgi(".")
    assert ("agent · Weather in Oslo?" in shown.out, "card declined" in shown.out, shown.err) == (True, True, "")
    assert lgi().out == ".langgraph_api\n"
    lgi("history", ".", IDS["empty"]).refused("has not run")
    for command in (["sizes"], ["audit"], ["search", "Oslo"], ["stats", IDS["agent"]], ["calls", IDS["agent"]]):
        assert lgi(command[0], ".", *command[1:]).status == 0
    assert {each["rule"] for each in lgi("doctor", ".", "--json").json} >= {"failed", "interrupted"}
    lgi("export", ".", IDS["agent"], "--out", ".langgraph_api/a.sqlite").refused("is the source")
    assert {path: path.read_bytes() for path in project.rglob("*") if path.is_file()} == before


@pytest.mark.parametrize(
    "spelling", ["", ".langgraph_api/", ".langgraph_api/.langgraph_ops.pckl", ".langgraph_api/store.pckl"]
)
def test_spellings(project, spelling):
    assert len(Inspector(f"{project}/{spelling}").threads()) == len(IDS) - 1


@needs_current
def test_a_replay_takes_its_graph_from_the_project(project, lgi, tmp_path):
    write_project(project)
    result = lgi("replay", project, IDS["paused"], "--resume", "yes", "--out", tmp_path / "run.sqlite", "--json")
    assert result.json["status"] == "done"
    assert Inspector(tmp_path / "run.sqlite").value(IDS["paused"], "log")[-2:] == ["yes", "send"]


def test_a_javascript_folder():
    states = json.loads((STORED / "javascript/history.json").read_text())
    with Inspector(STORED / "javascript") as folder:
        (thread,) = folder.threads()
        assert (thread.graph, thread.status) == ("g", "interrupted")
        ours = list(folder.history(thread.thread_id, values=True))
    assert {(each.checkpoint_id, *each.next) for each in ours} == {
        (state["checkpoint"]["checkpoint_id"], *state["next"]) for state in states
    }
    assert [message["content"] for message in max(ours, key=lambda each: each.step).values["messages"]] == ["x", "hi"]


def test_an_emptied_javascript_folder_says_why(tmp_path, lgi):
    (tmp_path / ".langgraphjs_api.checkpointer.json").touch()
    lgi("threads", tmp_path).refused("checkpointer.json cannot be read: it is empty")


@pytest.mark.parametrize("number", [2, 3])
def test_a_damaged_file_costs_only_itself(project, lgi, number):
    part(project, number).write_bytes(part(project, number).read_bytes()[:5000])
    result = lgi("history", project, IDS["agent"], "--json")
    assert (len(result.json), f"{number}.pckl cannot be read: it is cut short" in result.err) == (10, True)


def test_a_folder_with_no_checkpoints_yet_says_that_it_is_stale(project, lgi):
    part(project, 1).unlink()
    assert "seems stale: it lacks the last checkpoints of 9 threads" in lgi("threads", project).err


def test_one_turn_that_was_not_saved_is_noticed(project):
    storage = pickle.loads(part(project, 1).read_bytes())
    rows = storage[IDS["agent"]][""]
    storage[IDS["agent"]][""] = {key: rows[key] for key in sorted(rows)[:5]}
    part(project, 1).write_bytes(pickle.dumps(storage, 2))
    with pytest.warns(UserWarning, match=f"of 1 thread .'{IDS['agent']}'.*Ctrl.C"):
        Inspector(project)


async def test_it_is_followed_as_it_is_flushed(project):
    held = part(project, 1).read_bytes()
    part(project, 1).write_bytes(pickle.dumps({}, 2))
    async with opened(project) as ui:
        await ui.until(lambda: "stale" in ui.text("#header"))
        part(project, "tmp").write_bytes(held)
        os.replace(part(project, "tmp"), part(project, 1))
        await ui.until(lambda: "typed" in ui.text("#threads") and "stale" not in ui.text("#header"))


def test_a_flush_that_changes_nothing_is_no_change(project):
    feed = ThreadFeed(open_source(project))
    assert feed.look(None)
    part(project, 1).write_bytes(part(project, 1).read_bytes())
    assert feed.look(None) is None


class User:
    def __reduce__(self):
        return sqlite3.connect, ("never.sqlite",)


def test_the_layout_of_early_2025(tmp_path, monkeypatch):
    """Values in the checkpoint, no task paths, and metadata that is a pickle."""
    monkeypatch.chdir(tmp_path)
    saver, serde = InMemorySaver(), JsonPlusSerializer()
    run_values(saver, "a", "b")
    storage, writes = defaultdict(dict), defaultdict(dict, {("t", "", "none"): {}})
    for saved in saver.list(None):
        metadata = "pickle", pickle.dumps({**saved.metadata, "langgraph_auth_user": User()})
        parent = saved.parent_config and saved.parent_config["configurable"]["checkpoint_id"]
        storage[""][saved.checkpoint["id"]] = serde.dumps_typed(saved.checkpoint), metadata, parent
    writes.update({key: {place: row[:3] for place, row in rows.items()} for key, rows in saver.writes.items()})
    (tmp_path / ".langgraph_api").mkdir()
    for number, contents in enumerate(({"t": storage}, dict(writes)), 1):
        part(tmp_path, number).write_bytes(pickle.dumps(contents, 2))
    theirs, ours = (Inspector(each).history("t", values=True) for each in (saver, tmp_path))
    assert [(each.step, each.source, each.values, each.tasks) for each in ours] == [
        (each.step, each.source, each.values, each.tasks) for each in theirs
    ]
    assert os.listdir(tmp_path) == [".langgraph_api"]


@settings(max_examples=int(os.environ.get("DEV_FUZZ_EXAMPLES", "60")))
@given(
    name=st.sampled_from([*(f".langgraph_checkpoint.{n}.pckl" for n in (1, 2, 3)), ".langgraph_ops.pckl"]),
    changes=st.lists(st.tuples(st.integers(0, 3000), st.sampled_from(b"N)}]hKq\x85\x86\x00\x01R")), max_size=3),
)
@pytest.mark.filterwarnings("ignore")
def test_a_mutated_file_is_read_or_refused(project, name, changes):
    shutil.copytree(STORED / "python", project / ".langgraph_api", dirs_exist_ok=True)
    data = bytearray((STORED / "python" / name).read_bytes())
    for place, byte in changes:
        data[place] = byte
    (project / ".langgraph_api" / name).write_bytes(data)
    try:
        folder = Inspector(project)
    except InspectorError as error:
        assert "cannot be read" in str(error)  # noqa: PT017
        return
    for thread in folder.threads()[-2:]:
        assert list(folder.history(thread.thread_id, values=True))
    assert folder.sizes().file_bytes


def test_a_replay_sees_the_folders_store(project, lgi, tmp_path):
    write_project(project)
    (project / "peek.py").write_text(
        "from langgraph.config import get_store\n"
        "from langgraph.graph import START, MessagesState, StateGraph\n"
        "def peek(state):\n"
        "    return {'messages': [get_store().get(('users', 'ada'), 'last_city').value['city']]}\n"
        "graph = StateGraph(MessagesState).add_node('model', peek).add_edge(START, 'model').compile()\n"
    )
    with Inspector(project) as folder:
        run = folder.replay(IDS["agent"], graph=f"{project}/peek.py:graph", input="where?", out=tmp_path / "run.sqlite")
    assert "none of its items" not in str(run.warnings)
    assert Inspector(tmp_path / "run.sqlite").value(IDS["agent"], "messages[-1].content") == "Zürich"


def test_a_folder_whose_checkpoints_are_not_saved_yet_is_not_called_empty(project, lgi):
    for file in project.glob(".langgraph_api/.langgraph_checkpoint.*"):
        file.unlink()
    for command in ("threads", "history", "stats"):
        said = lgi(command, project).err
        assert ("seems stale" in said, "no threads yet" in said) == (True, False)

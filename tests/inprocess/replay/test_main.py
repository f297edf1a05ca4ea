"""The child, spoken to through its pipes, in a project that has LangGraph 0.6 and not lgi."""

import ast
import subprocess
from pathlib import Path

import pytest

from inspector import inprocess
from inspector.inprocess.protocol import (
    Describe,
    Edge,
    Ended,
    Load,
    Place,
    Plan,
    PlannedEdit,
    Prepare,
    ReadHistory,
    Refused,
    Release,
    Resume,
    decode_event,
    encode,
)
from inspector.replay.process import child_command
from tests.replay import project
from tests.replay.environments import project_python

LOAD = Load(f"{project.__file__}:straight", [])


@pytest.fixture
def say(tmp_path, monkeypatch):
    """Sends a line, and gives the event that answers it."""
    monkeypatch.setenv("TRACE", str(tmp_path / "trace"))
    monkeypatch.delenv("PYTHONPATH", raising=False)
    command, pipe = child_command(str(project_python("0.6"))), subprocess.PIPE
    # In a session of its own, since it ends its whole process group when its input closes.
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, cwd=tmp_path, start_new_session=True) as child:

        def call(line):
            child.stdin.write(line)
            child.stdin.flush()
            return decode_event(child.stdout.readline())

        yield call


def test_every_module_is_python_3_10_and_imports_on_langgraph_0_6():
    folder = Path(inprocess.__file__).parent
    names = []
    for path in folder.rglob("*.py"):
        ast.parse(path.read_bytes(), feature_version=(3, 10))
        names.append(".".join(path.relative_to(folder.parent).with_suffix("").parts).removesuffix(".__init__"))
    code = f"import sys; sys.path.append({str(folder.parent)!r}); import {', '.join(names)}"
    done = subprocess.run([project_python("0.6"), "-IBc", code], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_the_protocol_needs_only_the_standard_library():
    code = f"import sys; sys.path.append({str(Path(inprocess.__file__).parents[1])!r}); import inprocess.protocol"
    done = subprocess.run([project_python("0.6"), "-ISBc", code], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_every_request_is_answered(say, db):
    def ask(request):
        event = say(encode(request))
        assert not isinstance(event, Refused), event
        return request.result(event)

    subprocess.run([project_python("0.6"), project.__file__, db, "straight"], check=True)
    newest = ReadHistory(str(db), "t", "", None, 3)
    assert ask(LOAD) is None
    assert Edge("double", "last", False) in ask(Describe())[""].edges
    page = ask(newest)
    assert [[task.name for task in state.tasks] for state in page] == [[], ["last"], ["double"]]
    assert ask(Release()) is None
    plan = Plan(
        thread_id="t",
        trail=[Place("", page[2].checkpoint_id)],
        outer_steps=[],
        runs=[],
        is_stopped=False,
        forks=True,
        edits=[PlannedEdit("n", (), 5, False, "n")],
        has_answers=False,
        unseen_asker=None,
        steps=None,
        until_node=None,
        until_change=("n",),
        context=None,
        config={},
    )
    prepared = ask(Prepare(str(db), plan))
    assert prepared.due == ["double"]
    assert ask(Resume(str(db), None)) == Ended(error=None, has_stopped=True)
    assert ask(newest)[1].checkpoint_id == prepared.trail[0].checkpoint_id


def test_a_wrong_request_is_refused_and_the_next_is_answered(say):
    assert "the line is not JSON" in say(b"\xff{\n").message
    assert "'Dance' is none of" in say(b'{"Dance": {}}\n').message
    assert "Load.spec is an integer" in say(encode(Load(1, []))).message
    assert "Describe came before Load" in say(encode(Describe())).message
    assert say(encode(LOAD)) == LOAD.reply(None)
    assert "Load came twice" in say(encode(LOAD)).message
    assert "Resume came before Prepare" in say(encode(Resume("a.sqlite", None))).message
    assert "double" in Describe().result(say(encode(Describe())))[""].nodes

"""Offline runs of agents with subagents and approvals, from a recording and from a plain file."""

from contextlib import nullcontext

import pytest

import inspector
from tests.replay import agents
from tests.replay.offline.every_step import replay_every_step

APPROVED = {"decisions": [{"type": "approve"}]}


@pytest.fixture(params=["recording", "plain"])
def written(request, tmp_path):
    def write(*arguments):
        plain, recording = tmp_path / "app.sqlite", tmp_path / "recorded.sqlite"
        with inspector.record(recording) if request.param == "recording" else nullcontext():
            agents.write(plain, *arguments)
        return recording if request.param == "recording" else plain

    return write


@pytest.mark.parametrize(
    "run",
    [
        ("worker", "a&!b", APPROVED),
        ("worker", "a&down"),
        ("deep", "a&!b c", APPROVED),
        ("builds_its_helper", "a&!b c", APPROVED),
    ],
    ids=lambda run: " ".join(run[:2]),
)
def test_every_step_ends_as_it_did(run, written, trace):
    # A graph that a tool builds for each call cannot be entered.
    enters = run[0] != "builds_its_helper"
    reused, _ = replay_every_step(written(*run), "t", f"tests.replay.agents:{run[0]}", enters_subgraphs=enters)
    assert (bool(reused), trace()) == (True, [])


def test_a_question_is_asked_again_and_another_answer_leaves_the_past(written, lgi, out, trace):
    db = written("worker", "a&!b", APPROVED)

    def replay(*more):
        return lgi("replay", db, "t", 0, "--graph", "tests.replay.agents:worker", "--offline", "--out", out, *more)

    assert "add --same-answers" in replay().err
    assert replay("--force", "--resume", "approve", "--json").json["calls"] == {"reused": 4, "live": 0, "stubbed": 0}
    rejected = replay("--force", "--resume", "reject")
    if db.name == "app.sqlite":
        assert "no prompts to compare" in rejected.err
        assert "not in this run: publish" in rejected.err
    else:
        assert (rejected.status, "rejected" in rejected.out) == (1, True)
    assert trace() == []


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (["--loose"], "Add --offline"),
        (["--offline", "--stub", '{"a": 1}'], "Write NAME=JSON"),
        (["--offline", "--stub", "search={"], "not JSON"),
        (["--offline", "--stub", "search=1", "--live", "search"], "both live and stubbed"),
        (["--offline", "--stub", 'model={"tool_calls": [1]}'], "tool_calls is a list"),
    ],
)
def test_bad_flags_are_named(flags, said, db, lgi):
    agents.write(db, "worker", "a")
    lgi("replay", db, "t", 0, "--graph", "tests.replay.agents:worker", *flags).refused(said)

"""`lgi check --replay`."""

import os
import shlex
import subprocess
import sys

import pytest

from sample_graphs.demo import GRAPHS
from tests.recording.programs import lgi_run, stored_bytes
from tests.replay.check import changes
from tests.replay.environments import project_python
from tests.replay.offline.test_every_step import PROGRAM

GRAPH = f"{changes.__file__}:graph"
FIRST, LAST = map(int, os.environ.get("OFFLINE_SEEDS", "0-8").split("-"))


def rules_in(result):
    return sorted((each["thread_id"], each["rule"]) for each in result.json)


@pytest.mark.parametrize(("release", "is_plain"), [(None, False), (None, True), ("0.6", False)])
def test_each_change_is_its_threads_first_divergence(release, is_plain, db, lgi, trace, monkeypatch):
    python = project_python(release) if release else sys.executable
    if is_plain:
        subprocess.run([python, changes.__file__, db], check=True)
    else:
        assert lgi_run("--out", db, python, changes.__file__).returncode == 0
    threads, called, stored = {**changes.THREADS, **changes.RECORDED}, trace(), stored_bytes(db)
    always = {"lost-answer": "not-replayed", **dict.fromkeys(changes.RECORDED if is_plain else (), "unknown-call")}
    command = ("check", db, "--graph", GRAPH, "--python", python, "--replay", "--json")
    same = lgi(*command)
    assert (same.status, rules_in(same)) == (int(is_plain), sorted(always.items()))
    assert ("No prompt was compared" in same.err) == is_plain

    monkeypatch.setenv("NEW", "1")
    result = lgi(*command, "--timeout", 10)
    expected = {name: rule for name, (*_, rule, _) in threads.items() if rule and not (is_plain and name == "prompt")}
    if is_plain:
        expected.update(always)
        del expected["call-dropped"]
    assert (result.status, rules_in(result)) == (1, sorted(expected.items()))
    worded = [each for each in result.json if each["rule"] != "unknown-call"]
    assert [each for each in worded if threads[each["thread_id"]][3] not in each["message"]] == []
    assert (trace(), stored_bytes(db)) == (called, stored)


def test_a_findings_command_shows_it_and_its_advice_silences_it(db, lgi, monkeypatch):
    assert lgi_run("--out", db, changes.__file__).returncode == 0
    monkeypatch.setenv("NEW", "1")
    (finding,) = lgi("check", db, "prompt", "--graph", GRAPH, "--replay", "--json").json
    shown = lgi(*shlex.split(finding["command"])[1:])
    assert (shown.status, "Be rude" in shown.out) == (1, True)
    assert lgi("check", db, "prompt", "--graph", GRAPH, "--replay", "--loose").status == 0
    assert lgi("check", db, "logic", "--graph", GRAPH, "--replay", "--ignore", "n").status == 0


@pytest.mark.parametrize("is_plain", [False, True], ids=["recording", "plain"])
def test_random_programs_do_not_differ_from_themselves(is_plain, db, lgi, trace):
    seeds = ",".join(map(str, range(FIRST, LAST)))
    if is_plain:
        subprocess.run([sys.executable, PROGRAM, seeds, db], check=True)
    else:
        assert lgi_run("--out", db, PROGRAM, seeds).returncode == 0
    called, result = trace(), lgi("check", db, "--graph", f"{PROGRAM}:graph", "--replay", "--json")
    assert result.json == []
    assert f"{LAST - FIRST} were replayed" in result.err
    assert trace() == called


def test_each_thread_of_a_recording_gets_its_own_graph(recorded_demo, lgi):
    result = lgi("check", recorded_demo, "--replay", "--json")
    # The recording cannot say how these two were built.
    assert rules_in(result) == [("document-by-id", "unchecked"), ("trip-planner", "unchecked")]
    assert f"{len(GRAPHS) - 2} were replayed" in result.err

"""Each finding's command can be pasted, and shows something."""

import shlex
import shutil
import subprocess

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from make_corpus import Log, chain
from more_scenarios import run

from inspector import Inspector
from tests.analysis.doctor.helpers import findings, only
from tests.helpers import CORPUS, HOSTILE, Box, has_controls, on, run_values, saver_at, write_values

IDS = ["-x", "--json", "--", "-7", "", "a b", "it's", "$(touch x)`touch y`!", "=ls", "two\nlines\n", "a\0b", HOSTILE]


def fail(_):
    raise ValueError("no")


@pytest.mark.parametrize("command", ["doctor", "audit"])
def test_every_command_of_the_samples_and_the_corpus_runs(command, demo, recorded_demo, lgi):
    paths = [demo, recorded_demo, *sorted((CORPUS / "data").glob("*.sqlite"))]
    commands = [finding["command"] for path in paths for finding in lgi(command, path, "--json").json]
    assert commands
    for typed in commands:
        name, *words = shlex.split(typed)
        assert (name, lgi(*words).status) == ("lgi", 0), typed


def test_the_command_shows_the_error_in_its_subgraph(demo, lgi):
    (finding,) = lgi("doctor", demo, "research-failed", "--json").json
    assert (finding["command"], finding["inferred"]) == (f"lgi show {demo} research-failed 0 --ns team", False)
    assert "429" in lgi(*shlex.split(finding["command"])[1:]).out
    assert f"  See: {finding['command']}\n" in lgi("doctor", demo, "research-failed").out


@pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
@pytest.mark.parametrize("thread", IDS)
def test_any_thread_id_survives_the_shell(thread, tmp_path, monkeypatch, lgi):
    monkeypatch.chdir(tmp_path)
    with saver_at("-my db") as saver:
        run_values(saver, 5, "five", thread=thread)
    printed = lgi("doctor", "--", "-my db").out
    assert not has_controls(printed)
    for shell, typed in ("sh", findings("-my db")[0].command), ("bash", printed.partition("See: ")[2].split("\n")[0]):
        echoed = subprocess.run([shell, "-c", f"""lgi() {{ printf '%s\\0' "$@"; }}; {typed}"""], capture_output=True)
        shown = lgi(*echoed.stdout.decode().split("\0")[:-1])
        assert (shown.status, "five" in shown.out) == (0, True), typed
    assert [path.name for path in tmp_path.iterdir()] == ["-my db"]


def test_a_step_on_another_branch_is_named_by_its_id(db, lgi):
    with saver_at(db) as saver:
        graph = chain(Box, a=lambda _: {"value": 1}, b=lambda s: {"value": s["other"]}).compile(checkpointer=saver)
        graph.invoke({"other": "text"}, on("t"))
        graph.invoke(None, graph.update_state(list(graph.get_state_history(on("t")))[1].config, {"other": "b"}))
    finding = findings(db)[-1]
    assert finding.command == f"lgi diff {db} t {finding.checkpoint_id}"


def test_an_inference_is_labelled(db, lgi):
    write_values(db, {"password": "hunter2-Xy81"})
    assert only(db, "secret").inferred
    assert "(inferred)" in lgi("doctor", db).out.splitlines()[0]


def test_a_saver_has_a_command_only_if_it_has_a_file(db):
    with saver_at(db) as on_disk:
        for saver, expected in (on_disk, f"lgi show {db} t 0"), (InMemorySaver(), None):
            run(chain(Log, fail=fail), saver, on("t"), ignoring=[ValueError])
            assert [finding.command for finding in Inspector(saver).doctor()] == [expected]

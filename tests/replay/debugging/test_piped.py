"""`lgi debug`, driven through a pipe as a script would."""

import json
import os
import subprocess

import pytest

from inspector import Inspector
from inspector.api.debug import node_at
from inspector.api.source import open_source
from tests.recording.programs import LGI, lgi_run, script
from tests.releases import needs_current
from tests.replay.debugging.conftest import PROGRAM


def stops(result):
    """The line of each stop."""
    return [row[3:] for row in result.stdout.splitlines() if row.startswith("-> ")]


@pytest.mark.parametrize(
    ("thread", "step", "node", "label", "story"),
    [
        ("loop", "latest", None, "double", "ran in step 4"),
        ("loop", "latest", "add", "add", "ran in step 3"),
        ("loop", 1, None, "add", "ran in step 1"),
        ("loop", 2, "double", "double", "ran in step 2"),
        ("loop", 2, "add", "add", "ran in step 3"),
        ("loop", -1, None, "add", "ran in step 1"),
        ("loop", 0, None, "add", "ran in step 1"),
        ("failing", "latest", None, "divide", "failed after step 0"),
        ("asking-waiting", "latest", None, "ask", "asked a question after step 0"),
        ("fanned", "latest", None, "work[0]", "ran in step 1"),
        ("fanned-failed", 0, None, "work[1]", "failed after step 0"),
        ("fanned-failed", "latest", "work", "work[1]", "failed after step 0"),
        ("fanned-failed", "latest", "work[2]", "work[2]", "finished after step 0"),
        ("nested", 2, "double", "double", "ran in step 1 of the subgraph 'inner'"),
        ("nested-failed", 1, None, "work[1]", "failed after step 0 of the subgraph 'inner|deepest'"),
        ("nested-failed", 1, "add", "add", "ran in step 1"),
        ("functional", "latest", None, "flow", "ran in step 0"),
        ("functional", "latest", "square[1]", "square[1]", "ran in step 0"),
    ],
)
def test_which_node_is_meant(project, thread, step, node, label, story):
    source = open_source(project.db)
    chosen = node_at(source.thread(thread), step, node=node)
    assert (chosen.label, chosen.story) == (label, story)
    source.close()


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["loop", "--node", "dubble"], "Did you mean 'double'?"),
        (["kinds", 1, "--node", "made"], "'made' did not run at step 1. These did: 'called'. With no STEP"),
        (["fanned", "--node", "work[7]"], "It has 'work[0]', 'work[1]', 'work[2]'."),
        (["loop-exit"], 'durability="exit"'),
        (["loop", 99], "There is no step 99"),
        (["loop", "--listen", "0.0.0.0:5678"], "only a port on 127.0.0.1"),
        (["loop", "--listen", "70000"], "is not a port"),
        (["loop", "--listen", "0", "--pdb"], "Choose one"),
    ],
)
def test_refusals(project, lgi, words, said):
    lgi(*project.words("debug", *words)).refused(said)


def test_a_node_that_the_code_has_lost(project, lgi, tmp_path):
    changed = script(tmp_path, "graph = chain(add=add)", before=PROGRAM.read_text())
    lgi("debug", project.db, "loop", "--graph", f"{changed}:graph").refused("The code has no 'double' to run")


def test_it_stops_on_the_first_line_with_the_input_and_leaves_nothing(project, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    before = project.db.read_bytes()
    result = project.debug("a; w; n; p total; c", "loop", 3)
    assert stops(result)[0] == 'total = state["n"] + 1'
    assert "state = {'n': 4, 'seen': []}" in result.stdout
    assert "(Pdb) p total\n5\n" in result.stdout
    assert "site-packages" not in result.stdout
    assert "Stopping in 'add', which ran in step 3.\nlgi: Its input is the state at step 2." in result.stderr
    assert result.stderr.endswith("lgi: The run finished.\n")
    assert (project.db.read_bytes(), os.listdir(tmp_path)) == (before, [])


@pytest.mark.parametrize("commands", ["q", "exit", "n", ""])
def test_quitting_is_not_an_exception_that_a_node_or_a_retry_could_catch(project, commands):
    result = project.debug(commands, "retried")
    assert result.stderr.endswith("lgi: The run was ended at the debugger's prompt.\n")
    assert not any(word in result.stdout + result.stderr for word in ("Traceback", "swallowed", "BdbQuit"))


NODES = ["called", "method", "partial", "wrapped", "decorated", "anonymous", "made", "piped"]


@pytest.mark.parametrize("node", NODES)
def test_it_finds_the_users_function_inside_whatever_wraps_it(project, node):
    result = project.debug("p state['n']", "kinds", "--node", node)
    assert stops(result)[0].endswith(f"# {node}")
    assert f"\n{NODES.index(node) + 1}\n" in result.stdout


def test_stepping_goes_into_helpers_and_on_to_the_edge_and_the_next_node(project):
    result = project.debug("s; s; r; n; n; n; n; n; p state['n']", "loop", 2)
    assert "return n * 2" in stops(result)
    assert stops(result)[-3:] == ['return "add" if state["n"] < 10 else END'] * 2 + ['total = state["n"] + 1']
    assert "site-packages" not in result.stdout


def test_an_async_node_is_stepped_over_its_awaits_with_no_time_limit(project):
    result = project.debug("import time;time.sleep(1.2); n; n; n; n; p state['n']; c", "waiting", 1)
    assert [line for line in stops(result) if "await" not in line] == [
        'before = state["n"]',
        *['return {"n": before + 1}'] * 2,
        'doubled = helper(state["n"])',
    ]
    assert "p state['n']\n2\n" in result.stdout
    assert "The run finished." in result.stderr


@pytest.mark.parametrize("mode", ["--sync", "--async"])
@pytest.mark.parametrize(("thread", "node", "item"), [("fanned", 1, "b"), ("fanned-failed", 2, "c")])
def test_one_send_among_several_even_if_it_had_finished(project, thread, node, item, mode):
    result = project.debug("p job; c", thread, "--node", f"work[{node}]", mode)
    assert f"p job\n{{'item': '{item}'}}\n" in result.stdout
    assert len(stops(result)) == 1
    assert f'Its input is its Send\'s: {{item: "{item}"}}' in result.stderr


def test_a_breakpoint_that_is_set_holds_in_every_thread(project):
    result = project.debug("b work; c; p job; c; p job; c", "nested", 1)
    assert all(f"{{'item': '{item}'}}" in result.stdout for item in "ab")
    assert "The run finished." in result.stderr


def test_a_node_that_fails_beside_it_waits(project):
    result = project.debug("import time;time.sleep(0.3); n; p 'still here'; c", "beside", "--node", "slow")
    assert "\n'still here'\n" in result.stdout
    assert "ValueError: too soon" in result.stderr


def test_subgraphs(project):
    failed = project.debug("p job; c", "nested-failed")
    assert "{'item': 'bad'}" in failed.stdout
    assert "This step also has 'work[0]'. To stop in another, add --node." in failed.stderr
    assert "site-packages" not in failed.stderr
    whole = project.debug("p state['n']", "nested")
    assert "'inner' is a subgraph, and 'double' is the first of its nodes to run." in whole.stdout
    assert stops(whole) == ['doubled = helper(state["n"])']
    assert "{'item': 'b'}" in project.debug("p job", "nested", "--ns", "inner|deepest", "--node", "work[1]").stdout


def test_the_functional_api(project):
    assert "state = {'n': 1}" in project.debug("a", "functional").stdout
    assert "number = 3" in project.debug("a", "functional", "--node", "square[1]").stdout


@needs_current
def test_a_task_of_the_functional_api_that_failed(project):
    failed = project.debug("a", "functional-failed")
    assert stops(failed) == ["return 1 / number"]
    assert "number = 0" in failed.stdout


def test_answers_are_reused_or_given(project):
    assert "\n'yes'\n" in project.debug("n; p answer", "asking", "--node", "ask").stdout
    assert "\n'no'\n" in project.debug("n; p answer", "asking-waiting", "--resume", "no").stdout
    assert "is waiting for an answer" in project.debug("c", "asking-waiting").stderr


def test_edits_and_assignments_reach_the_kept_run(project, out):
    result = project.debug("n; !total = total * 10; c", "loop", 3, "--set", "n=6", "--out", out, "--json")
    assert "with your edits" in result.stderr
    assert (json.loads(result.stdout)["out"], Inspector(out).value("loop", "n")) == (str(out), 140)


def test_stored_text_stays_text(project):
    result = project.debug("print(state['text']); n; n; print(state['text'], file=sys.stderr)", "loop-escapes", 1)
    assert "␛]0;title␇" in result.stdout
    assert "␛]0;title␇" in result.stderr


def test_commands_that_need_a_stdin_or_a_restart(project):
    result = project.debug("interact; state['n'] * 111; exit(); run; live; p 'back'", "loop")
    assert all(text in result.stdout for text in ("555", "cannot be restarted", "not an offline call", "\n'back'\n"))


@pytest.mark.parametrize("command", ["replay", "debug"])
def test_a_post_mortem_opens_in_the_users_innermost_frame(project, command):
    result = project.pipe("c; " * (command == "debug") + "p bottom; u; p divisor; q", command, "failing", "--pdb")
    assert result.returncode == 0
    assert "return fractions.Fraction(top, bottom)" in stops(result)
    assert "p bottom\n0\n" in result.stdout
    assert "p divisor\n0\n" in result.stdout
    assert "site-packages" not in result.stdout + result.stderr
    assert "The run failed." in result.stderr


def test_a_post_mortem_of_a_send_in_a_subgraph(project):
    assert "p item\n'bad'\n" in project.pipe("p item", "replay", "nested-failed", "--pdb", "--async").stdout


def test_with_no_terminal_a_breakpoint_is_skipped(project):
    result = project.pipe("q", "replay", "pausing", "0", "--json")
    assert json.loads(result.stdout)["status"] == "done"
    skipped = [row for row in result.stderr.splitlines() if "is skipped, since there is no terminal" in row]
    assert len(skipped) == 2
    assert f"breakpoint at {PROGRAM}:" in skipped[0]


def test_a_recording_needs_no_flag_and_its_program_may_have_a_module_named_code(tmp_path):
    (tmp_path / "code.py").write_text("ANSWER = 42")
    app = script(tmp_path, "import code\ngraph.invoke({'n': 1})\n")
    assert lgi_run("--out", "run.sqlite", app, cwd=tmp_path).returncode == 0
    words = [*LGI, "debug", tmp_path / "run.sqlite", "run-1"]
    result = subprocess.run(words, input="w\np code.ANSWER\n", capture_output=True, text=True, timeout=120)
    assert "\n42\n" in result.stdout
    assert set(stops(result)) == {'return {"n": state["n"] + 1}'}


@pytest.mark.parametrize(
    ("thread", "more", "shown"),
    [
        ("waiting", ["1"], "state = {'n': 1"),
        ("nested-failed", [], "job = {'item': 'bad'}"),
        ("fanned-failed", ["--node", "work[0]"], "job = {'item': 'a'}"),
        ("functional", ["--node", "square[2]"], "number = 4"),
    ],
)
def test_on_the_oldest_langgraph(old_project, thread, more, shown):
    assert shown in old_project.debug("a; c", thread, *more).stdout

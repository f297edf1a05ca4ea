"""pdb on a pseudo-terminal. `end` checks that the terminal is left as it was found."""

import json
import os
import re
import signal

import pytest

from inspector import Inspector
from tests.replay.debugging.conftest import PROGRAM
from tests.replay.debugging.terminal import PROMPT, on_terminal, until_gone

CTRL_C, CTRL_D, UP = "\x03", "\x04", "\x1b[A"
LEAVES_THE_APP, ENTERS_THE_APP = b"\x1b[?1049l", b"\x1b[?1049h"


def child_of(session):
    return int(re.findall(r"^\d+", session.enter("p os.getpid()"), re.MULTILINE)[-1])


def test_a_session_with_history_completion_and_prints_in_order(project):
    with on_terminal(*project.words("debug", "loop", 1)) as lgi:
        assert '-> total = state["n"] + 1' in lgi.expect(PROMPT)
        lgi.enter("n")
        assert "\n2\n" in lgi.enter("p tot\t")
        assert "\n2\n" in lgi.enter(UP)
        assert lgi.enter("n").startswith("n\nadding\n> ")
        assert lgi.end("q") == 0
        assert "Traceback" not in lgi.text


@pytest.mark.parametrize("words", [["loop"], ["fanned", "--node", "work[1]"]], ids=["main thread", "worker"])
def test_ctrl_c_cancels_the_line_or_the_expression_and_ctrl_d_quits(project, words):
    with on_terminal(*project.words("debug", *words)) as lgi:
        lgi.expect(PROMPT)
        lgi.press("half a lin")
        lgi.expect("half a lin")
        lgi.wait_until(lambda: lgi.is_waiting)  # Python's readline misses a signal that comes while it echoes
        lgi.press(CTRL_C)
        assert "--KeyboardInterrupt--" in lgi.expect(PROMPT)
        lgi.press("!print('be' + 'gun'); any(time.sleep(0.01) for _ in range(60_000))\r")
        lgi.expect("begun")
        lgi.press(CTRL_C)
        assert "KeyboardInterrupt" in lgi.expect(PROMPT)
        assert "\n42\n" in lgi.enter("p 6 * 7")
        lgi.press(CTRL_D)
        assert lgi.end() == 0


def test_ctrl_c_after_continuing_stops_in_whichever_thread_runs(project):
    with on_terminal(*project.words("debug", "spinning", "--node", "spin")) as lgi:
        lgi.expect(PROMPT)
        lgi.press("c\r")
        lgi.expect("spinning\n")
        lgi.press(CTRL_C)
        assert "spin()" in lgi.expect(PROMPT)
        lgi.enter("!spins = -5")
        assert lgi.end("c") == 0
        assert "The run finished." in lgi.text


def test_a_second_ctrl_c_ends_a_run_that_reaches_no_line(project):
    with on_terminal(*project.words("debug", "sleeping")) as lgi:
        lgi.expect(PROMPT)
        child = child_of(lgi)
        lgi.press("c\r")
        lgi.expect("sleeping\n")
        lgi.press(CTRL_C)
        lgi.expect("Ctrl+C again ends the run")
        lgi.press(CTRL_C)
        assert lgi.end() == 130
        until_gone(child)


def test_a_crash_at_the_prompt(project):
    with on_terminal(*project.words("debug", "loop")) as lgi:
        lgi.expect(PROMPT)
        lgi.end("!os.kill(os.getpid(), 9)")
        assert "was killed by signal 9" in lgi.text
        assert "Traceback" not in lgi.text


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_killing_lgi_at_the_prompt_leaves_no_process_and_no_file(project, number, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    with on_terminal(*project.words("debug", "loop")) as lgi:
        lgi.expect(PROMPT)
        child = child_of(lgi)
        lgi.process.send_signal(number)
        if number == signal.SIGTERM:
            assert lgi.end() == -number
        until_gone(child)
        lgi.wait_until(lambda: not os.listdir(tmp_path))


def test_breakpoint_and_set_trace_in_a_replay_whose_json_is_redirected(project, tmp_path, out):
    with (
        open(tmp_path / "printed", "w") as printed,
        on_terminal(*project.words("replay", "pausing", 0, "--json", "--out", out), stdout=printed) as lgi,
    ):
        assert "pause()" in lgi.expect(PROMPT)
        lgi.enter("!before = 40")
        assert "trace()" in lgi.enter("c")
        assert lgi.end("c") == 0
    assert json.loads((tmp_path / "printed").read_text())["status"] == "done"
    assert Inspector(out).value("pausing", "n") == 42


@pytest.mark.parametrize("mode", ["--sync", "--async"])
def test_threads_take_turns_at_the_prompt(project, mode):
    with on_terminal(*project.words("replay", "crowd", 0, mode)) as lgi:
        lgi.expect(PROMPT)
        first = lgi.enter("p job")
        lgi.enter("n")
        assert lgi.enter("p job") == first
        lgi.enter("b add")
        lgi.enter("c")
        assert {first.split("\n")[1], lgi.enter("p job").split("\n")[1]} == {"'a'", "'b'"}
        assert "add()" in lgi.enter("c")
        assert lgi.end("q") == 0
        assert "ended at the debugger's prompt. Open it with" in lgi.text


def test_a_post_mortem(project):
    with on_terminal(*project.words("replay", "failing", "--pdb")) as lgi:
        assert "ZeroDivisionError" in lgi.expect(PROMPT)
        assert "\n10\n" in lgi.enter("p top")
        assert lgi.end("q") == 0


def test_breakpoint_through_the_python_api(project):
    call = f"Inspector({str(project.db)!r}).replay('pausing', 1, graph='{PROGRAM}:pausing')"
    with on_terminal("-c", f"from inspector import Inspector; print('status', {call}.status)") as python:
        assert "trace()" in python.expect(PROMPT)
        assert python.end("c") == 0
        assert "status done" in python.text


def in_the_app(project, thread, *more):
    return on_terminal(project.db, thread, "--python", project.python, *more)


def is_in_the_app(lgi):
    return lgi.raw.rfind(ENTERS_THE_APP) > lgi.raw.rfind(LEAVES_THE_APP)


def test_d_suspends_the_app_and_gives_it_back(project):
    with in_the_app(project, "nested-failed", "--graph", f"{PROGRAM}:nested") as lgi:
        lgi.expect("no bad items")
        for ending in ("q", "c"):
            lgi.press("d")
            assert "Stopping in 'work[1]'" in lgi.expect(PROMPT)
            assert not is_in_the_app(lgi)
            lgi.press(CTRL_C)
            lgi.expect(PROMPT)
            assert "'bad'" in lgi.enter("p job")
            lgi.press(f"{ending}\r")
            lgi.expect("Timeline")
        lgi.expect("O reads")
        lgi.press("q")
        assert lgi.end() == 0


def test_d_asks_for_the_graph_if_it_is_not_known(project):
    with in_the_app(project, "loop") as lgi:
        lgi.expect("double")
        lgi.press("d")
        lgi.expect("Debug · loop · double, which ran in step 4")
        lgi.press(f"{PROGRAM}:loop\r")
        lgi.expect("Enter runs double")
        lgi.press("\r")
        lgi.expect(PROMPT)
        lgi.press("q\r")
        lgi.expect("Timeline")
        lgi.press("kd")
        assert "Stopping in 'add', which ran in step 3" in lgi.expect(PROMPT)
        lgi.press("!os._exit(3)\r")
        lgi.expect("exited with status 3")
        lgi.press("q")
        assert lgi.end() == 0


def test_a_breakpoint_in_the_apps_replay(project):
    with in_the_app(project, "pausing", "--graph", f"{PROGRAM}:pausing") as lgi:
        lgi.expect("trace")
        lgi.press("kr")
        lgi.expect("Enter loads")
        lgi.press("\r")
        lgi.expect("Enter runs trace")
        lgi.press("\r")
        assert "trace()" in lgi.expect(PROMPT)
        lgi.press("c\r")
        lgi.expect("The run has ended.")
        lgi.press("q")
        assert lgi.end() == 0


@pytest.mark.parametrize("how", ["terminated", "hung up"])
def test_ending_the_app_while_pdb_has_the_terminal(project, how):
    with in_the_app(project, "loop", "--graph", f"{PROGRAM}:loop") as lgi:
        lgi.expect("double")
        lgi.press("d")
        lgi.expect(PROMPT)
        child = child_of(lgi)
        if how == "terminated":
            lgi.process.terminate()
            assert lgi.end() == -signal.SIGTERM
            assert not is_in_the_app(lgi)
        else:
            assert lgi.hang_up() == -signal.SIGHUP
        until_gone(child)

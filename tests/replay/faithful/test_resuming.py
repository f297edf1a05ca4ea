import sys

import pytest

from inspector import Inspector
from tests.releases import needs_current
from tests.replay.environments import project_python

DEPTHS = pytest.mark.parametrize("depth", ["", "_inside"])


@DEPTHS
@pytest.mark.parametrize(("name", "target"), [("router_error", "billing"), ("async_router_error", "work")])
def test_after_a_router_raised_only_the_router_runs_again(story, trace, name, target, depth):
    assert (story(name + depth).log(name + depth), trace()) == (["classify", target], [target])


@DEPTHS
def test_so_does_a_conditional_entry(story, depth):
    assert story(f"entry_error{depth}").log(f"entry_error{depth}") == ["a"]


def test_a_router_that_still_raises_fails_again_and_can_be_retried(story, trace, monkeypatch):
    app = story("router_error")
    monkeypatch.delenv("FIXED")
    assert "Billing" in app.replay("router_error", "--json").json["error"]
    monkeypatch.setenv("FIXED", "1")
    assert (app.log("router_error", source=app.out), trace()) == (["classify", "billing"], ["billing"])


@needs_current
@DEPTHS
@pytest.mark.parametrize("edit", [[], ["--set", "n=2"]])
def test_a_handlers_question_is_answered_and_the_node_does_not_run_again(story, trace, depth, edit):
    app, ns = story(f"handler_asks{depth}"), ["--ns", "outer|inner"] if depth and edit else []
    assert (app.log(f"handler_asks{depth}", "--resume", "yes", *edit, *ns), trace()) == (["yes"], [])


@needs_current
def test_a_handlers_old_question_gets_a_new_answer(story):
    assert story("handler_asks", "old").log("handler_asks", 0, "--resume", "new") == ["new"]


@needs_current
@DEPTHS
def test_a_handler_that_raised_is_retried(story, depth):
    assert story(f"handler_fails{depth}").log(f"handler_fails{depth}") == ["refunded"]


@pytest.mark.parametrize(
    ("name", "log"),
    [
        ("task_then_answer", ["charge", "good"]),
        ("task_then_answer_inside", ["charge", "good"]),
        ("tasks_in_a_task", ["reserve", "bill", "good"]),
        ("tasks_in_a_task_inside", ["reserve", "bill", "good"]),
    ],
)
def test_a_finished_task_does_not_run_again_for_a_new_answer(story, trace, name, log):
    assert (story(name, "bad").log(name, "--resume", "good"), trace()) == (log, [])


@pytest.mark.parametrize(("answers", "release"), [(["bad"], None), (["bad"], "0.6"), ([], "0.6")])
def test_nor_in_an_entrypoint(story, trace, answers, release):
    app = story("workflow", *answers, **({"python": project_python(release)} if release else {}))
    ended = app.log("workflow", "--resume", "good", channel="__end__")
    assert (ended, trace()) == ({"log": ["reserve", "bill", "good"]}, [])


@DEPTHS
def test_nor_for_an_edit_which_is_said(story, trace, depth):
    app = story(f"task_then_error{depth}")
    log = app.log(f"task_then_error{depth}", "--set", "n=1", *(["--ns", "outer|inner"] if depth else []))
    assert (log, trace()) == (["charge", 1], [])
    assert app.report["warnings"] == ["'pay' keeps what 'charge' returned before the edit."]


def test_but_it_does_from_a_step_before_it(story, trace):
    story("task_then_answer", "good").log("task_then_answer", 0, "--resume", "good")
    assert trace() == ["charge"]


@DEPTHS
def test_a_thread_from_a_clock_that_is_ahead_runs_from_the_edit(story, monkeypatch, depth):
    monkeypatch.setenv("CLOCK_AHEAD", "1")
    app = story(f"two_steps{depth}", python=sys.executable)
    log = app.log(f"two_steps{depth}", 1, "--set", "n=5", *(["--ns", "outer|inner"] if depth else []))
    assert (log, Inspector(app.out).show("t").values["n"]) == (["a", "b saw 5"], 5)


@pytest.mark.parametrize(
    ("name", "answers", "flags", "nodes"),
    [("router_error_inside", [], [], ["billing"]), ("tasks_in_a_task_inside", ["bad"], ["--resume", "good"], [])],
)
def test_on_langgraph_0_6(story, trace, name, answers, flags, nodes):
    story(name, *answers, python=project_python("0.6")).log(name, *flags)
    assert trace() == nodes


@pytest.mark.parametrize("arguments", [[], ["--async"], [-1]], ids=["edge", "async edge", "task"])
def test_what_is_not_an_exception_ends_the_run(story, arguments):
    assert story("stops").replay("stops", *arguments, "--json").json["error"].startswith("Stop")

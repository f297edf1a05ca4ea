"""--input and --reroute."""

import pytest

from inspector import Inspector, InspectorError
from inspector.replay.request import parse_input


def said(app, *arguments):
    return [message["content"] for message in app.log("chat", *arguments, channel="messages")]


def test_a_text_is_a_users_message_from_any_step(story):
    app = story("chat")
    assert said(app, "--input", "and you?") == ["hi", "re: hi", "and you?", "re: and you?"]
    assert said(app, 0, "--input", "42") == ["hi", "42", "re: 42"]
    assert "'reply' was due at this step" in app.report["warnings"][0]
    assert said(app, -1, "--input", '{"messages": [["user", "hello"]]}') == ["hello", "re: hello"]


def test_an_input_that_does_not_fit_is_refused(story):
    app = story("desk_inside")
    app.replay("desk_inside", "--input", "hello").refused("no channel of messages", "'log', 'n'")
    app.replay("desk_inside", "--input", '{"logs": []}').refused("Did you mean 'log'")
    app.replay("desk_inside", "--input", "{}", "--ns", "outer").refused("Send it from step 0")
    app.replay("desk_inside", "--input", "{}", "--reroute").refused("no route to choose")
    assert not app.out.exists()


def test_an_input_leaves_a_waiting_question_and_its_own_is_answered(story):
    app = story("task_then_answer_inside")
    log = app.log("task_then_answer_inside", "--input", '{"log": ["again"]}', "--resume", "good")
    assert log[-3:] == ["again", "charge", "good"]


@pytest.mark.parametrize("typed", ["hello", "[urgent] help", '"so" he said', "None", "true", "3.50", "it's 5"])
def test_what_is_not_an_object_or_a_list_is_a_message_as_it_was_typed(typed):
    assert parse_input(typed).text == typed


@pytest.mark.parametrize(("typed", "words"), [('{"a": 1', "as a message"), ("[{]", "not JSON"), (" ", "empty")])
def test_broken_json_is_not_sent_as_a_message(typed, words):
    with pytest.raises(InspectorError, match=words):
        parse_input(typed)


@pytest.mark.parametrize(("n", "nodes"), [(50, ["audit", "large"]), (500, ["audit", "large", "large"]), (0, ["audit"])])
def test_the_edges_choose_again_and_a_plain_edge_stays(story, trace, n, nodes):
    app = story("desk")
    app.log("desk", 1, "--set", f"n={n}", "--reroute")
    assert (app.report["route"], sorted(trace())) == ({"old": ["audit", "small"], "new": nodes}, nodes)


def test_the_preview_shows_both_routes_in_a_subgraph_too(story, trace):
    app, edit = story("desk_inside"), [1, "--ns", "outer|inner", "--set", "n=50"]
    assert "next: audit, small → audit, large" in app.replay("desk_inside", *edit, "--reroute", "--dry-run").out
    assert "add --reroute" in app.replay("desk_inside", *edit, "--dry-run").err
    assert (trace(), app.log("desk_inside", *edit, "--reroute")) == ([], ["audit", "large"])


def test_a_step_that_no_edge_chose_is_refused(story):
    story("desk").replay("desk", 0, "--reroute").refused("No conditional edge led to this step")


def test_from_python(story):
    app = story("desk")
    options = {"graph": f"{app.file}:desk", "python": app.python, "out": app.out, "force": True}
    plan = Inspector(app.db).replay("t", 1, set={"n": 50}, reroute=True, is_async=True, dry_run=True, **options)
    assert (plan.route.new, plan.is_async) == (["audit", "large"], True)
    Inspector(app.db).replay("t", input={"log": ["more"]}, **options)
    assert Inspector(app.out).value("t", "log") == ["audit", "small", "more", "audit", "small"]

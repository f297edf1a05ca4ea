import pytest
from langchain_core.messages import AIMessage, HumanMessage, RemoveMessage

from tests.analysis.doctor.chats import LIMIT, Form, alarms, answer, calling, in_every_form, of_rule, play

RULE = "invalid-tool-call"
HALF = '{"text": "first li'


def unparsed(call_id="bad", **metadata):
    call = {"name": "save", "id": call_id, "args": HALF, "error": "not valid JSON"}
    return AIMessage("", invalid_tool_calls=[call], response_metadata=metadata, id=f"reply-{call_id}")


def cut_off(**metadata):
    return AIMessage("", tool_calls=[{"name": "save", "id": "bad", "args": {}}], response_metadata=metadata)


@in_every_form
def test_a_call_that_did_not_parse_and_ended_the_run(db, form):
    (found,) = play(db, form, ("Save it", unparsed(finish_reason="length")))
    assert (found.rule, found.severity, found.inferred) == (RULE, "warning", False)
    assert found.path == f"{form.channel}[{2 * form.earlier_turns + 1}]"
    assert bool(found.ns) == form.is_nested
    for words in ("the node 'agent'", "cut off inside a call to 'save'", "first li", "never retried"):
        assert words in found.message
    assert "max_tokens" in found.fix


@in_every_form
@pytest.mark.parametrize("feedback", [[], [answer("bad", "Error: bad JSON", "error")], [HumanMessage("Again")]])
def test_one_that_was_retried_with_success_is_quiet(db, form, feedback):
    steps = (unparsed(), *feedback, calling("save", 2, text="first line"), answer(2), AIMessage("Saved"))
    assert play(db, form, ("Save it", *steps)) == []


@pytest.mark.parametrize(
    "metadata",
    [
        {"finish_reason": "length"},
        {"finish_reason": "lengthlength"},
        {"status": "incomplete", "incomplete_details": {"reason": "max_output_tokens"}},
        {"stop_reason": "max_tokens"},
        {"stop_reason": "model_context_window_exceeded"},
        {"stopReason": "max_tokens"},
        {"messageStop": {"stopReason": "max_tokens"}},
        {"finish_reason": "MAX_TOKENS"},
        {"finishReason": "MAX_TOKENS"},
        {"done_reason": "length"},
    ],
    ids=str,
)
def test_each_providers_word_for_a_cut_off(tmp_path, metadata):
    steps = cut_off(**metadata), answer("bad", "Error: text is required", "error"), AIMessage("Sorry")
    (found,) = play(tmp_path / "a", Form(), ("Save it", *steps))
    assert (found.rule, found.severity, "cut off at its call to 'save'" in found.message) == (RULE, "warning", True)
    assert play(tmp_path / "b", Form(), ("A story", AIMessage("Once upon a", response_metadata=metadata))) == []


@pytest.mark.parametrize(
    "metadata", [{"finish_reason": "MALFORMED_FUNCTION_CALL"}, {"stopReason": "malformed_tool_use"}]
)
def test_a_call_that_the_provider_dropped(tmp_path, metadata):
    dropped = AIMessage("", response_metadata=metadata)
    (found,) = play(tmp_path / "a", Form(), ("Save it", dropped), ("Hello?", AIMessage("Hi")))
    assert (found.rule, found.step) == (RULE, 1)
    assert play(tmp_path / "b", Form(), ("Save it", dropped, AIMessage("There is nothing to save"))) == []


@pytest.mark.parametrize(
    "metadata",
    [
        {"finish_reason": "tool_calls"},
        {"finish_reason": 2},
        {"stop_reason": "tool_use", "headers": {"content-length": "9"}},
    ],
)
def test_other_endings_are_quiet(db, metadata):
    assert play(db, Form(), ("Save it", cut_off(**metadata), answer("bad"), AIMessage("Saved"))) == []


def test_a_call_that_was_whole_before_the_text_was_cut_is_quiet(db):
    reply = cut_off(stop_reason="max_tokens")
    reply.content = [{"type": "tool_use", "id": "bad", "name": "save", "input": {}}, {"type": "text", "text": "I ha"}]
    assert play(db, Form(), ("Save it", reply, answer("bad"), AIMessage("Saved"))) == []


@pytest.mark.parametrize(
    ("steps", "words"),
    [
        ((cut_off(stop_reason="max_tokens"), answer("bad")), "may be incomplete"),
        ((unparsed(), answer("bad", "No", "error"), calling("append", 2), answer(2)), "another tool"),
    ],
)
def test_what_may_have_been_made_good_is_info(db, steps, words):
    (found,) = play(db, Form(), ("Save it", *steps, AIMessage("Done")))
    assert (found.severity, found.inferred, words in found.message) == ("info", True, True)


def test_a_retry_that_failed_is_none(db):
    steps = unparsed(), answer("bad", "No", "error"), calling("save", 2), answer(2, "No", "error"), AIMessage("Sorry")
    assert [rule for rule, _ in alarms(play(db, Form(), ("Save it", *steps)))] == [RULE]


def test_it_still_shows_after_later_turns_but_not_after_a_retry_in_the_next(tmp_path):
    retry = ("Try again", calling("save", 2), answer(2), AIMessage("Saved"))
    chat = [("Thanks", AIMessage("Welcome")), ("And?", AIMessage("That is all"))]
    assert [found.rule for found in play(tmp_path / "a", Form(), ("Save it", unparsed()), *chat)] == [RULE]
    assert play(tmp_path / "b", Form(), ("Save it", unparsed()), retry) == []
    assert [found.severity for found in play(tmp_path / "c", Form(), ("Save it", unparsed()), *chat, retry)] == ["info"]


def test_a_sound_call_beside_it_does_not_make_it_good(db):
    reply = unparsed()
    reply.tool_calls = calling("save", 1, text="another").tool_calls
    assert [rule for rule, _ in alarms(play(db, Form(), ("Save both", reply, answer(1), AIMessage("Done"))))] == [RULE]


def test_one_that_was_removed_to_ask_again_is_quiet(db):
    assert play(db, Form(), ("Save it", unparsed(), RemoveMessage("reply-bad"), AIMessage("What text?"))) == []


def test_many_in_one_run_are_one_finding(db):
    steps = [step for n in range(4) for step in (unparsed(str(n)), answer(n, "No", "error"))]
    (found,) = of_rule(play(db, Form(), ("Save it", *steps, LIMIT)), RULE)
    assert (found.step, "3 more" in found.message) == (1, True)


def test_a_run_that_may_yet_retry_is_not_blamed(db):
    assert of_rule(play(db, Form(), ("Save it", AIMessage("Let me see"), unparsed(), LIMIT)), RULE) == []

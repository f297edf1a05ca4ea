# ruff: noqa: E501
import pytest
from langchain_core.messages import AIMessage, HumanMessage, RemoveMessage, SystemMessage, ToolMessage
from langgraph.graph import MessagesState
from make_corpus import chain

import inspector
from tests.analysis.doctor.chats import Form, Refused, answer, calling, in_every_form, of_rule, play
from tests.analysis.doctor.helpers import findings, ran
from tests.chat_models import Answering

RULE = "suspect-message"
OK = AIMessage("Sure")
# In the shape that each provider's client gives them.
ERRORS = {
    "too large": [
        "BadRequestError(\"Error code: 400 - {'error': {'message': 'This model's maximum context length is 128000 tokens. However, your messages resulted in 131072 tokens.', 'code': 'context_length_exceeded'}}\")",
        "APIError('Your input exceeds the context window of this model.')",
        "RateLimitError('Error code: 429 - Request too large for gpt-4o on tokens per min (TPM): Limit 30000, Requested 45000. rate_limit_exceeded')",
        "BadRequestError(\"Invalid 'messages[2].content': string too long. Expected a string with maximum length 1048576\")",
        "AnthropicContextOverflowError('prompt is too long: 213462 tokens > 200000 maximum')",
        "BadRequestError('input length and `max_tokens` exceed context limit: 198000 + 8192 > 200000')",
        "APIStatusError(\"Error code: 413 - {'type': 'request_too_large'}\")",
        "ValidationException('An error occurred (ValidationException) when calling the Converse operation: Input is too long for requested model.')",
        "ClientError('400 INVALID_ARGUMENT. The input token count (1091639) exceeds the maximum number of tokens allowed (131072).')",
        "InvalidArgument('Unable to submit request because the input token count is 135538 but model only supports up to 131072')",
    ],
    "empty": [
        "BadRequestError('messages.1: all messages must have non-empty content except for the optional final assistant message')",
        "BadRequestError('messages: text content blocks must contain non-whitespace text')",
        "ValidationException('The content field in the Message object at messages.1 is empty.')",
        "ValidationException('The text field in the ContentBlock object at messages.1.content.0 is blank.')",
        "ClientError('GenerateContentRequest.contents[1].parts: contents.parts must not be empty.')",
        "InvalidArgument('Unable to submit request because it must have a text parameter.')",
        "BadRequestError(\"Invalid value for 'content': expected a string, got null.\")",
        "RuntimeError('400: message content cannot be empty')",
    ],
    "system": [
        "ValueError('Received multiple non-consecutive system messages.')",
        "ValueError('Unexpected message with type SystemMessage at the position 2.')",
        "Error('System messages are only permitted as the first passed message.')",
        "Error('System message should be the first one')",
        "BadRequestError('System message must be at the beginning.')",
        "BadRequestError(\"Expected last role User or Tool, unexpected role 'system' after role 'assistant'\")",
        "BadRequestError(\"messages.2: role 'system' must precede an 'assistant' message or end the array\")",
    ],
}
OTHER_ERRORS = [
    "ThrottlingException('Too many tokens, please wait before trying again.')",
    "RateLimitError('Rate limit reached on tokens per min: Limit 30000, Used 29000')",
    "ResourceExhausted('429 Quota exceeded: input token count exceeds your per-minute quota')",
    "BadRequestError('Error code: 400 - max_tokens is too large: 100000')",
    "BadRequestError(\"Error code: 400 - {'message': 'tools.0.name: the name is empty'}\")",
    "BadRequestError(\"Unsupported value: 'messages[0].role' does not support 'system' with this model.\")",
    "AuthenticationError('Error code: 401 - invalid x-api-key')",
    "ValueError('the message queue is empty')",
    "OSError('File name too long')",
    "TimeoutError('context deadline exceeded')",
]


def history(kind, last):
    """Its turns, how many messages come before the one to blame, and who added that."""
    if kind == "too large":
        return [("Look", calling("fetch", 1, url="a"), answer(1, "page " * 9000), last)], 2, "the node 'tools'"
    if kind == "empty":
        return [("Hi", AIMessage("")), ("Well?", last)], 1, "the node 'agent'"
    return [("Hi", OK), ([SystemMessage("Be brief"), HumanMessage("Well?")], last)], 2, "the input"


@in_every_form
@pytest.mark.parametrize("kind", ERRORS)
def test_the_message_and_who_added_it_come_before_the_failure(db, form, kind):
    error = Refused(ERRORS[kind][0])
    turns, index, who = history(kind, error)
    # A subgraph that fails hands nothing up, so only its last run's messages are there to blame.
    suspect, failure, *_ = play(db, form, *turns, *([] if form.is_nested else [("Hello?", error)]))
    assert (suspect.rule, suspect.severity, suspect.inferred, failure.rule) == (RULE, "error", True, "failed")
    assert suspect.path == f"{form.channel}[{2 * form.earlier_turns + index}]"
    assert f"that {who} added" in suspect.message
    assert "'agent' was refused" in suspect.message


@in_every_form
@pytest.mark.parametrize("kind", ERRORS)
def test_the_same_history_with_no_refusal_is_quiet(db, form, kind):
    assert play(db, form, *history(kind, OK)[0]) == []


@pytest.mark.parametrize(("kind", "error"), [(kind, error) for kind in ERRORS for error in ERRORS[kind]])
def test_each_providers_wording(db, kind, error):
    every_flaw = [turn for each in ERRORS for turn in history(each, OK)[0]]
    (found,) = of_rule(play(db, Form(), *every_flaw, ("And?", Refused(error))), RULE)
    assert (found.path, found.severity) == (
        {"too large": "messages[2]", "empty": "messages[5]", "system": "messages[10]"}[kind],
        "error",
    )


@pytest.mark.parametrize("error", OTHER_ERRORS)
def test_another_error_blames_no_message(db, error):
    every_flaw = [turn for each in ERRORS for turn in history(each, OK)[0]]
    assert of_rule(play(db, Form(), *every_flaw, ("And?", Refused(error))), RULE) == []


@pytest.mark.parametrize("kind", ERRORS)
def test_a_refusal_that_no_message_fits_blames_none(db, kind):
    turn = ([SystemMessage("Be brief"), HumanMessage("Hi")], calling("fetch", 1), answer(1), Refused(ERRORS[kind][0]))
    assert of_rule(play(db, Form(), turn), RULE) == []


@pytest.mark.parametrize(
    "steps",
    [
        [AIMessage([])],
        [AIMessage(" \n")],
        [AIMessage([{"type": "text", "text": ""}], tool_calls=calling("f", 1).tool_calls), answer(1)],
        [AIMessage([{"type": "thinking", "thinking": "Hm"}])],
    ],
)
def test_the_ways_to_be_empty(db, steps):
    (found,) = of_rule(play(db, Form(), ("Hi", *steps, Refused(ERRORS["empty"][0]))), RULE)
    assert found.path == "messages[1]"


def test_an_empty_result_is_blamed_and_not_the_call_that_has_no_text(db):
    turn = ("Hi", calling("f", 1), answer(1, ""), Refused(ERRORS["empty"][3]))
    assert "The result of f({})" in of_rule(play(db, Form(), turn), RULE)[0].message


def test_the_node_that_emptied_a_message_is_named(db):
    turn = ("Hi", AIMessage("Hello", id="a"), AIMessage("", id="a"), Refused(ERRORS["empty"][0]))
    assert of_rule(play(db, Form(), turn), RULE)[0].step == 2


def test_an_artifact_is_not_sent_and_so_is_not_blamed(db):
    result = ToolMessage("3 rows", tool_call_id="1", artifact="row " * 50_000)
    turn = ("essay " * 9000, calling("f", 1), result, Refused(ERRORS["too large"][0]))
    assert of_rule(play(db, Form(), turn), RULE)[0].path == "messages[0]"


def test_a_history_that_grew_by_small_messages_is_told_as_such(db):
    turns = [(f"question {n} " * 50, AIMessage(f"answer {n} " * 50)) for n in range(20)]
    (found,) = of_rule(play(db, Form(), *turns, ("And?", Refused(ERRORS["too large"][0]))), RULE)
    assert "the history as a whole has grown" in found.message


def test_a_history_far_below_the_limit_is_only_info(db):
    (found,) = of_rule(play(db, Form(), ("word " * 400, Refused(ERRORS["too large"][0]))), RULE)
    assert (found.severity, "may add more" in found.message) == ("info", True)


def test_a_refusal_that_gives_no_reason_is_only_info(db):
    vague = Refused("ClientError('400 INVALID_ARGUMENT. Request contains an invalid argument.')")
    assert [found.severity for found in of_rule(play(db, Form(), *history("empty", vague)[0]), RULE)] == ["info"]


def test_once_it_is_removed_and_the_thread_has_gone_on_it_is_info(db):
    turns = ("Hi", AIMessage("", id="a")), ("Well?", Refused(ERRORS["empty"][0])), ([RemoveMessage("a")], OK)
    assert {found.severity for found in play(db, Form(), *turns)} == {"info"}


def recorded(db, prompt_of):
    def refuse(_):
        raise ValueError("prompt is too long: 213462 tokens > 200000 maximum")

    graph = chain(
        MessagesState, agent=lambda state: Answering(answer=refuse).invoke(prompt_of(state["messages"]))
    ).compile()
    with inspector.record(db), pytest.raises(ValueError, match="too long"):
        graph.invoke({"messages": ["old " * 9000, "new " * 2000]})
    (found,) = of_rule(findings(db), RULE)
    assert (found.inferred, found.severity) == (False, "error")
    return found


def test_a_recording_blames_only_what_was_sent(db):
    assert recorded(db, lambda messages: messages[1:]).path == "messages[1]"


def test_a_recording_blames_a_message_that_is_in_no_state(db):
    found = recorded(db, lambda messages: [SystemMessage("manual " * 20_000), *messages])
    assert (found.path, "The system message in prompt[0]" in found.message) == (None, True)


@in_every_form
def test_trimming_that_parts_a_result_from_its_call_is_blamed(db, form):
    if form.reducer == "dicts":
        pytest.skip("operator.add removes nothing")
    asked = calling("stock", 1)
    asked.id = "asked"
    turn = ("Count", asked, answer(1), calling("stock", 2, n=2), answer(2), RemoveMessage("asked"), Refused("400"))
    orphan, failure = play(db, form, turn)
    assert (orphan.rule, failure.rule) == ("unanswered-tool-call", "failed")
    assert (orphan.step, "the node 'agent' removed the call" in orphan.message) == (failure.step, True)


def test_a_model_inside_a_tool_was_not_sent_the_history(db):
    turn = ("essay " * 9000, calling("summarise", 1), Refused(ERRORS["too large"][0]))
    assert of_rule(play(db, Form(), turn), RULE) == []


def test_a_subgraph_that_keeps_its_own_memory(db):
    def agent(state):
        if len(state["messages"]) > 1:
            raise Refused(ERRORS["empty"][0])
        return {"messages": [AIMessage("")]}

    builder = chain(MessagesState, team=chain(MessagesState, agent=agent).compile(checkpointer=True))
    (found,) = of_rule(
        findings(ran(db, builder, {"messages": ["Hi"]}, {"messages": ["Well?"]}, ignoring=[Refused])), RULE
    )
    assert (found.ns, "the node 'agent' added" in found.message) == ("team", True)

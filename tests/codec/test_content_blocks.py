"""Reasoning, refusals and server-side tools, in the shapes that each provider's LangChain package stores."""

import pytest
from langchain_core.messages import AIMessage, HumanMessage

from inspector.codec.content_blocks import blocks_of, content_text
from inspector.render.entries import Entry
from inspector.render.previews import preview
from inspector.render.transcript import message_body, message_in_full
from tests.helpers import HOSTILE, has_controls, stored, write_values

ANSWER = {"type": "text", "text": "ANSWER"}
PAGE = {"type": "web_search_result", "title": "Title", "url": "https://a.example", "encrypted_content": "Eq0"}
SUMMARY = {"type": "reasoning", "id": "rs_1", "summary": [{"type": "summary_text", "text": "THOUGHT"}]}
SEARCH = {"type": "web_search_call", "id": "ws_1", "status": "completed", "action": {"type": "search", "query": "Q"}}
THOUGHT = ["[reasoning] THOUGHT", "ANSWER"]
SEARCHED = '→ web_search(query="Q")'


def reply(provider, content, extras=None, **metadata):
    return AIMessage(
        content, additional_kwargs=extras or {}, response_metadata={"model_provider": provider, **metadata}
    )


CASES = {
    "openai summary": (reply("openai", [SUMMARY, ANSWER]), THOUGHT),
    "openai v0": (
        reply("openai", [ANSWER], {"reasoning": SUMMARY, "tool_outputs": [SEARCH]}),
        ["[reasoning] THOUGHT", '→ web_search(type="search", query="Q")', "ANSWER"],
    ),
    "openai encrypted": (
        reply("openai", [{"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "gA"}, ANSWER]),
        ["[reasoning, not disclosed]", "ANSWER"],
    ),
    "openai refusal": (reply("openai", [{"type": "refusal", "refusal": "NO"}]), ["[refusal] NO"]),
    "openai chat refusal": (reply("openai", "", {"refusal": "NO"}), ["[refusal] NO"]),
    "openai no refusal": (reply("openai", "ANSWER", {"refusal": None}, finish_reason="stop"), ["ANSWER"]),
    "openai code": (
        reply(
            "openai",
            [{"type": "code_interpreter_call", "id": "c", "code": "1+1", "outputs": [{"type": "logs", "logs": "2"}]}],
        ),
        ['→ code_interpreter(code="1+1")', "← 2"],
    ),
    "openai mcp": (
        reply("openai", [{"type": "mcp_call", "id": "m", "name": "ask", "arguments": '{"q": 1}', "output": "OUT"}]),
        ['→ ask({"q": 1})', "← OUT"],
    ),
    "anthropic search": (
        reply(
            "anthropic",
            [
                {"type": "thinking", "thinking": "THOUGHT", "signature": "s"},
                {"type": "server_tool_use", "id": "s1", "name": "web_search", "input": {"query": "Q"}},
                {"type": "web_search_tool_result", "tool_use_id": "s1", "content": [PAGE]},
                ANSWER,
            ],
        ),
        ["[reasoning] THOUGHT", SEARCHED, "← Title  https://a.example", "ANSWER"],
    ),
    "anthropic failed tool": (
        reply("anthropic", [{"type": "web_search_tool_result", "content": {"error_code": "max_uses_exceeded"}}]),
        ["✗ max_uses_exceeded"],
    ),
    "anthropic redacted": (
        reply("anthropic", [{"type": "redacted_thinking", "data": "Em"}]),
        ["[reasoning, not disclosed]"],
    ),
    "anthropic refusal": (
        reply("anthropic", [], stop_reason="refusal", stop_details={"explanation": "NO"}),
        ["[refusal] NO"],
    ),
    "bedrock": (
        reply(
            "bedrock_converse",
            [{"type": "reasoning_content", "reasoning_content": {"text": "THOUGHT", "signature": "s"}}, ANSWER],
        ),
        THOUGHT,
    ),
    "google code": (
        reply(
            "google_genai",
            [
                {"type": "thinking", "thinking": "THOUGHT"},
                {"type": "executable_code", "executable_code": "1/0", "language": "python", "id": "c"},
                {"type": "code_execution_result", "code_execution_result": "ZeroDivisionError", "outcome": 2},
            ],
        ),
        ["[reasoning] THOUGHT", '→ code_execution(code="1/0")', "✗ ZeroDivisionError"],
    ),
    "google blocked": (reply("google_genai", "", finish_reason="SAFETY"), ["[refusal: SAFETY]"]),
    "google grounding": (
        reply("google_genai", "ANSWER", grounding_metadata={"web_search_queries": ["Q"]}),
        ['→ google_search(queries=["Q"])', "ANSWER"],
    ),
    "deepseek": (reply("deepseek", "ANSWER", {"reasoning_content": "THOUGHT"}), THOUGHT),
}
WITHOUT_STANDARD_BLOCKS = {
    "openai filter": (reply("openai", "", finish_reason="content_filter"), ["[refusal: content_filter]"]),
    "anthropic stream": (
        reply("anthropic", [{"type": "server_tool_use", "name": "web_search", "input": {}, "partial_json": '{"q":1}'}]),
        ['→ web_search({"q":1})'],
    ),
    "bedrock in js": (
        reply("", [{"type": "reasoning_content", "reasoningText": {"text": "THOUGHT"}}, ANSWER]),
        THOUGHT,
    ),
    "bedrock guardrail": (
        reply("bedrock_converse", "Sorry", stopReason="guardrail_intervened"),
        ["Sorry", "[refusal: guardrail_intervened]"],
    ),
    "bedrock system tool": (
        reply(
            "bedrock_converse",
            [
                {"type": "server_tool_use", "id": "t", "name": "web_search", "input": {"query": "Q"}},
                {"type": "server_tool_result", "tool_use_id": "t", "is_error": False, "content": [ANSWER]},
            ],
        ),
        [SEARCHED, "← ANSWER"],
    ),
    "a provider's own dict": ({"role": "assistant", "content": "ANSWER", "reasoning_content": "THOUGHT"}, THOUGHT),
    "a call in no tool_calls": (
        {"role": "assistant", "content": [{"type": "tool_use", "name": "web_search", "input": {"query": "Q"}}]},
        [SEARCHED],
    ),
    "a call in both": (
        AIMessage(
            [{"type": "tool_use", "id": "1", "name": "web_search", "input": {"query": "Q"}}],
            tool_calls=[{"id": "1", "name": "web_search", "args": {"query": "Q"}}],
        ),
        [SEARCHED],
    ),
    "an image": (HumanMessage([ANSWER, {"type": "image_url", "image_url": {"url": "x"}}]), ["ANSWER", "[image_url]"]),
}
EVERY_CASE = {**CASES, **WITHOUT_STANDARD_BLOCKS}


def shown(message):
    return [entry.label(False).plain for entry in message_body(stored(message), Entry("owner", ""), 100)]


@pytest.mark.parametrize("name", EVERY_CASE)
def test_what_a_provider_stores_is_shown(name):
    message, expected = EVERY_CASE[name]
    assert shown(message) == expected


@pytest.mark.skipif(not hasattr(AIMessage, "content_blocks"), reason="standard blocks came with LangChain 1")
@pytest.mark.parametrize("name", [name for name in CASES if name != "google grounding"])
def test_langchains_standard_blocks_give_the_same_words(name):
    def words(message):
        return [(block.kind, block.text(99)) for block in blocks_of(stored(message)) if block.texts]

    message = CASES[name][0]
    standard = AIMessage(message.content_blocks)
    assert words(standard) == words(message)
    assert [line for line in shown(standard) if line[0] == "["] == [line for line in shown(message) if line[0] == "["]


def test_long_reasoning_leaves_room_for_the_answer():
    message = reply("deepseek", "ANSWER", {"reasoning_content": "hmm " * 5000 + "END"})
    assert shown(message)[3:] == ["… more", "ANSWER"]
    assert preview(stored(message)).plain.startswith("ai  ANSWER  [reasoning] hmm")
    assert content_text(stored(message), 100) == "ANSWER"
    assert "hmm END" in "".join(map(str, message_in_full(stored(message), as_stored=False)))


@pytest.mark.parametrize("odd", [None, 5, [], [[None]], {"a": 1}, HOSTILE])
def test_a_block_of_any_shape_is_shown_safely(odd):
    fields = ["summary", "refusal", "name", "input", "action", "content", "value", "outputs", "error", "extras", "text"]
    kinds = ["reasoning", "refusal", "server_tool_use", "web_search_call", "x_tool_result", "non_standard", "mcp_call"]
    blocks = [{"type": kind, **dict.fromkeys(fields, odd)} for kind in [*kinds, "executable_code", odd]]
    message = {"role": "assistant", "content": [*blocks, odd], "additional_kwargs": odd, "response_metadata": odd}
    assert not has_controls("".join([*shown(message), preview(stored(message)).plain]))
    assert list(message_in_full(stored(message)))


@pytest.mark.parametrize("command", [("diff", "t"), ("calls", "t", "1"), ("blame", "t", "value")])
def test_commands_show_them(db, lgi, command):
    write_values(db, [CASES["anthropic search"][0]])
    out = lgi(command[0], db, *command[1:]).out
    assert 'web_search(query="Q")' in out
    assert "THOUGHT" in out


def test_a_report_shows_them(db, lgi, tmp_path):
    write_values(db, [message for message, _ in CASES.values()])
    lgi("export", db, "t", "--out", tmp_path / "t.html")
    page = (tmp_path / "t.html").read_text().partition("Messages at the last step")[2]
    assert all(words in page for words in ("[reasoning] THOUGHT", "[refusal] NO", "server-side", "https://a.example"))

"""The providers' real clients, under real agents. What is recorded is what the server was sent."""

import asyncio
import json

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import ModelRetryMiddleware, wrap_model_call
from langchain_core.messages import HumanMessage, convert_to_messages
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

import inspector
from tests import agents
from tests.providers import ANSWER, ARGUMENTS, COOKIE, HEADER, KEY, REFUSED, chat_model, provider_server
from tests.recording.programs import one_node, rows, state_of, stored_bytes

ASK = {"messages": [{"role": "user", "content": "Where is A1?"}]}


async def _all(stream):
    return [each async for each in stream]


async def _events(agent):
    return await (await agent.astream_events(ASK, version="v3")).output()


WAYS = {
    "invoke": lambda agent: agent.invoke(ASK),
    "batch": lambda agent: agent.batch([ASK]),
    "stream": lambda agent: list(agent.stream(ASK, stream_mode="messages")),
    "stream_events": lambda agent: agent.stream_events(ASK, version="v3").output,
    "ainvoke": lambda agent: asyncio.run(agent.ainvoke(ASK)),
    "abatch": lambda agent: asyncio.run(agent.abatch([ASK])),
    "astream": lambda agent: asyncio.run(_all(agent.astream(ASK, stream_mode="messages"))),
    "astream_events 2": lambda agent: asyncio.run(_all(agent.astream_events(ASK, version="v2"))),
    "astream_events 3": lambda agent: asyncio.run(_events(agent)),
}


@pytest.fixture
def server():
    with provider_server() as running:
        yield running


def _changed(request):
    messages = [HumanMessage("The customer is Ann."), *request.messages]
    return request.override(messages=messages, tools=request.tools[:1], system_prompt="Be brief.")


@wrap_model_call
def meddle(request, handler):
    return handler(_changed(request))


@wrap_model_call
async def ameddle(request, handler):
    return await handler(_changed(request))


def as_sent(provider, call):
    """By the client's own conversion of the recorded messages."""
    fields = ("type", "content", "tool_calls", "tool_call_id", "name", "response_metadata")
    messages = convert_to_messages(
        [{key: m[key] for key in fields if m.get(key) is not None} for m in call["messages"]]
    )
    return chat_model(provider, "http://127.0.0.1:1")._get_request_payload(messages)


@pytest.mark.filterwarnings("ignore:.*v3")
@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("provider", ["openai", "anthropic"])
def test_what_the_server_got_is_recorded(provider, way, server, db):
    model, tools = chat_model(provider, server.url, temperature=0.25), [agents.get_order, agents.refund]
    agent = create_agent(model, tools, system_prompt="Be long.", middleware=[ameddle if way[0] == "a" else meddle])
    with inspector.record(db):
        WAYS[way](agent)

    first, tool, second = rows(db, "calls")
    for call, request in zip((first, second), server.requests, strict=True):
        sent = as_sent(provider, call)
        assert (sent["messages"], sent.get("system")) == (request["messages"], request.get("system"))
        assert call["messages"][0]["content"] == "Be brief."
        assert call["tools"] == request["tools"]
        assert (call["name"], call["arguments"]["temperature"], call["outcome"]) == (request["model"], 0.25, "done")
        assert call["response"]["usage_metadata"]["total_tokens"] == 16
        assert bool(request.get("stream")) == ("stream" in way)
    assert first["response"]["tool_calls"][0]["args"] == tool["arguments"] == ARGUMENTS
    assert first["response"]["tool_calls"][0]["id"] == tool["tool_call_id"]
    assert tool["response"]["content"] == "A1 was delivered"
    assert ANSWER in json.dumps(second["response"]["content"])
    attempts = {attempt["attempt_id"]: (attempt["node"], attempt["step"]) for attempt in rows(db, "attempts")}
    assert [attempts[c["attempt_id"]] for c in (first, tool, second)] == [("model", 1), ("tools", 2), ("model", 3)]
    assert [run["is_async"] for run in rows(db, "invocations")] == [way[0] == "a"]
    assert KEY in server.headers_seen[0]
    assert HEADER in server.headers_seen[0]
    assert KEY.encode() not in stored_bytes(db)
    assert HEADER.encode() not in stored_bytes(db)
    assert COOKIE.encode() not in stored_bytes(db)


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
def test_each_try_of_a_refused_call_has_its_error(provider, server, db):
    retry = ModelRetryMiddleware(max_retries=1, retry_on=(Exception,), initial_delay=0, on_failure="error")
    agent = create_agent(chat_model(provider, server.url), middleware=[retry])
    with inspector.record(db), pytest.raises(Exception, match="Too long"):
        agent.invoke({"messages": [("user", REFUSED)]})
    calls = rows(db, "calls")
    assert [(call["outcome"], call["response"]) for call in calls] == [("failed", None)] * 2
    assert all("Too long" in call["error"]["message"] for call in calls)
    assert calls[0]["error"]["attributes"]["response"] == {"status_code": 400}
    assert not any(secret.encode() in stored_bytes(db) for secret in (KEY, HEADER, COOKIE))


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
def test_a_client_is_never_stored(provider, server, db):
    model = chat_model(provider, server.url)

    def work(state):
        reply = model.bind(extra_headers={"x-call": HEADER}).invoke("Hello")
        return {"other": [reply.text, model.bind_tools([agents.refund]), getattr(model, "root_client", None)]}

    with inspector.record(db):
        one_node(work).invoke({"value": model}, {"configurable": {"model": model}}, context={"model": model})
    state = state_of(db)
    assert state["value"].startswith("<not recorded: ")
    assert state["other"][0] == ANSWER
    assert not any(secret.encode() in stored_bytes(db) for secret in (KEY, HEADER))


def _conversation(result):
    return [(message.type, message.text) for message in result["messages"]]


@pytest.mark.parametrize("durability", ["sync", "async", "exit"])
def test_a_deep_agent(durability, db):
    def run(saver):
        config = {"configurable": {"thread_id": "t"}}
        agent = agents.deep(saver)
        results = [agent.invoke({"messages": [("user", m)]}, config, durability=durability) for m in ("two", "big")]
        return agent, [(_conversation(each), list(each["files"])) for each in results]

    _, plain = run(InMemorySaver())
    with inspector.record(db):
        agent, recorded = run(InMemorySaver())
    assert recorded == plain
    with inspector.Inspector(db) as opened:
        assert [thread.thread_id for thread in opened.threads()] == ["t"]
        for snapshot in agent.get_state_history({"configurable": {"thread_id": "t"}}):
            state = opened.show("t", snapshot.config["configurable"]["checkpoint_id"]).values
            assert [m["content"] for m in state.get("messages", [])] == [m.content for m in snapshot.values["messages"]]
    namespaces = {attempt["attempt_id"]: attempt["checkpoint_ns"] for attempt in rows(db, "attempts")}
    searches = [namespaces[call["attempt_id"]] for call in rows(db, "calls") if call["name"] == "web_search"]
    assert (len(searches), len(set(searches))) == (6, 3)
    assert all(ns.startswith("tools:") for ns in searches)


def test_a_deep_agent_with_no_saver(db):
    with inspector.record(db):
        result = agents.deep(None).invoke({"messages": [("user", "two")]})
    with inspector.Inspector(db) as opened:
        (thread,) = opened.threads()
        state = opened.show(thread.thread_id).values
    assert [message["content"] for message in state["messages"]] == [each.content for each in result["messages"]]
    assert state["files"] == result["files"]
    written = {call["name"]: call["writes"] for call in rows(db, "calls") if call["writes"]}
    assert written.keys() == {"write_file", "edit_file"}
    assert written["edit_file"] == [["files", result["files"]]]


def test_an_approval(db):
    agent, config = agents.shop(InMemorySaver()), {"configurable": {"thread_id": "t"}}
    with inspector.record(db):
        agent.invoke({"messages": [("user", "refund")]}, config)
        agent.invoke(Command(resume={"decisions": [{"type": "approve"}, {"type": "reject"}]}), config)
    assert [run["outcome"] for run in rows(db, "invocations")] == ["interrupted", "done"]
    assert [call["arguments"] for call in rows(db, "calls") if call["kind"] == "tool"] == [{"order_id": "A1"}]

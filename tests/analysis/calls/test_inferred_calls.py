"""Calls inferred from a plain file: each message once, whatever the graph does with its list."""

import operator
from typing import Annotated, TypedDict

import pytest
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.func import entrypoint, task
from langgraph.graph import START, MessagesState, StateGraph

from inspector import Inspector
from tests.helpers import on
from tests.recording.programs import one_node


class Added(TypedDict):
    messages: Annotated[list, operator.add]


class Replaced(TypedDict):
    messages: list


def inferred(saver):
    """Asking step by step gives the same calls as one pass."""
    db = Inspector(saver)
    calls = db.calls("t")
    by_step = [call for step in reversed(list(db.history("t"))) for call in db.calls("t", step.checkpoint_id)]
    assert by_step == calls
    return [(call.kind, call.node, call.response["content"]) for call in calls]


def test_the_demo_implies_the_calls_that_were_recorded(demo, recorded_demo):
    plain, recorded = (Inspector(db).calls("support-chat") for db in (demo, recorded_demo))
    assert [(c.kind, c.node, c.step) for c in plain] == [(c.kind, c.node, c.step) for c in recorded]
    tools = [[(c.name, c.request) for c in calls if c.kind == "tool"] for calls in (plain, recorded)]
    assert (
        tools[0]
        == tools[1]
        == [("track_order", {"order": "A-1042"}), ("change_address", {"street": "27 Harbour Street"})]
    )
    assert {(c.recorded, c.seconds) for c in plain} == {(False, None)}
    assert {c.request for c in plain if c.kind == "model"} == {None}


@pytest.mark.parametrize(
    ("state", "write"),
    [
        (MessagesState, lambda _: [AIMessage("ok")]),
        (MessagesState, lambda old: [*old, AIMessage("ok")]),
        (Added, lambda _: [{"role": "assistant", "content": "ok"}]),
        (Replaced, lambda old: [*old, AIMessage("ok")]),
        (Replaced, lambda old: [*old[-2:], AIMessage("ok")]),
    ],
    ids=["added", "sent-again", "dicts", "replaced", "trimmed"],
)
def test_equal_replies_each_count_and_the_input_does_not(state, write):
    nodes = [(name, lambda state: {"messages": write(state["messages"])}) for name in "abc"]
    graph = StateGraph(state).add_sequence(nodes).add_edge(START, "a").compile(saver := InMemorySaver())
    graph.invoke({"messages": [AIMessage("an example"), HumanMessage("hi")]}, on("t"))
    assert inferred(saver) == [("model", name, "ok") for name in "abc"]


def test_what_a_subgraph_hands_up_counts_only_inside_it():
    def ask(_):
        return {"messages": [AIMessage("", tool_calls=[{"name": "look", "args": {"q": 1}, "id": "c"}])]}

    def tools(_):
        return {"messages": [ToolMessage("no such thing", tool_call_id="c", status="error")]}

    inner = StateGraph(MessagesState).add_sequence([ask, tools]).add_edge(START, "ask").compile()
    graph = one_node(inner, saver := InMemorySaver(), MessagesState)
    for _ in range(2):
        graph.invoke({"messages": ["hi"]}, on("t"))
    assert inferred(saver) == [("model", "ask", ""), ("tool", "tools", "no such thing")] * 2
    last = Inspector(saver).calls("t")[-1]
    assert (last.name, last.request, last.error, last.ns[:5]) == ("look", {"q": 1}, "no such thing", "work:")


def test_an_entrypoint_that_returns_its_history():
    @task
    def reply(number):
        return AIMessage(f"reply {number}")

    @entrypoint(checkpointer=(saver := InMemorySaver()))
    def chat(said, *, previous=None):
        history = [*(previous or []), HumanMessage(said)]
        return [*history, reply(len(history)).result()]

    for said in "ab":
        chat.invoke(said, on("t"))
    assert [said for _, _, said in inferred(saver)] == ["reply 1", "reply 3"]


def test_with_no_writes_the_state_tells():
    graph = one_node(lambda _: {"messages": [AIMessage("ok")]}, saver := InMemorySaver(), MessagesState)
    for _ in range(2):
        graph.invoke({"messages": ["hi"]}, on("t"), durability="exit")
    assert inferred(saver) == [("model", None, "ok")] * 2

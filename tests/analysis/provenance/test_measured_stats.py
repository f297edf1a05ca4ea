"""Stats of a recording, which has each task's own time and each model call."""

import sqlite3
from contextlib import closing

import pytest
from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langchain_core.messages import AIMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import RetryPolicy

import inspector
from inspector import Inspector
from tests.helpers import on
from tests.recording.random_graphs import double


def reply(tokens):
    return AIMessage("ok", usage_metadata={"input_tokens": tokens, "output_tokens": 1, "total_tokens": tokens + 1})


def ask(tokens):
    return GenericFakeChatModel(messages=iter([reply(tokens)])).invoke("hello")


def build(saver=None):
    tries = []

    def flaky(_):
        tries.append(ask(10))  # never reaches the state
        if len(tries) == 1:
            raise ConnectionError

    def writer(_):
        double.invoke({"number": 1})
        return {"messages": [ask(100)]}

    inner = StateGraph(MessagesState).add_node(writer).add_edge(START, "writer").compile()
    builder = StateGraph(MessagesState).add_node(flaky, retry_policy=RetryPolicy(initial_interval=0, jitter=False))
    return builder.add_node("team", inner).add_edge(START, "flaky").add_edge(START, "team").compile(saver)


@pytest.mark.parametrize("durability", [None, "exit"])
def test_each_task_has_its_own_time_and_each_call_counts_once(db, lgi, durability):
    with inspector.record(db):
        build(durability and InMemorySaver()).invoke({"messages": []}, on("t"), durability=durability)
    with closing(sqlite3.connect(db, isolation_level=None)) as connection:  # known times, in place of sleeping
        connection.execute("UPDATE lgi_attempts SET ended_at = started_at + length(node)")
        connection.execute("UPDATE lgi_calls SET ended_at = started_at + 2")
    nodes = {each.node: each for each in Inspector(db).stats("t")}
    assert {
        name: (n.runs, n.measured_runs, n.retries, round(n.seconds), n.input_tokens) for name, n in nodes.items()
    } == {
        "flaky": (1, 1, 1, 10, 20),
        "team": (1, 1, 0, 4, 0),
        "team|writer": (1, 1, 0, 6, 100),
    }
    assert not any(each.shared_seconds or each.untimed_runs for each in nodes.values())
    assert [(each.tool, each.runs, round(each.seconds)) for each in nodes["team|writer"].tools] == [("double", 1, 2)]
    text = " ".join(lgi("stats", db, "t").out.split())
    assert all(words in text for words in ("Times are measured", "Tokens are measured", "flaky ×1"))


def test_with_no_recorded_call_tokens_come_from_messages_and_say_so(db, lgi):
    graph = StateGraph(MessagesState).add_node("sdk", lambda _: {"messages": [reply(7)]}).add_edge(START, "sdk")
    with inspector.record(db):
        graph.compile().invoke({"messages": []})
    (node,) = Inspector(db).stats("run-1")
    assert (node.runs, node.measured_runs, node.input_tokens, node.measured_calls) == (1, 1, 7, 0)
    assert "come from the messages" in " ".join(lgi("stats", db, "run-1").out.split())

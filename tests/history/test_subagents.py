"""Tools and subagents go by their own names."""

import operator
from typing import Annotated, TypedDict

import pytest
from langchain_core.tools import tool
from langgraph.graph import START, StateGraph
from langgraph.prebuilt import create_react_agent
from langgraph.types import Send
from make_corpus import chain
from more_scenarios import DeltaMessages

from inspector.history.checkpoint_cache import CheckpointCache
from tests import agents
from tests.agents import ask, deep, shop
from tests.helpers import HOSTILE, Box, has_controls, on, saver_at, thread_in


@pytest.fixture(scope="module")
def failed(tmp_path_factory):
    return ask(tmp_path_factory.mktemp("deep") / "failed.sqlite", deep, "two toolerr")


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    return ask(tmp_path_factory.mktemp("deep") / "finished.sqlite", deep, "cells")


def test_a_step_is_named_after_its_tools_and_the_json_keeps_its_nodes(db, lgi):
    ask(db, shop, "order")
    assert "get_order ← A1 was delivered  get_policy ← Refunds" in lgi("history", db, "t").out
    steps = lgi("history", db, "t", "--json").json
    assert ["tools", "tools"] in [step["ran"] for step in steps]
    tasks = next(step["tasks"] for step in steps if step["next"] == ["tools", "tools"])
    assert [(task["name"], task["tool"]) for task in tasks] == [("tools", "get_order"), ("tools", "get_policy")]


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_call_sent_beside_the_state(db, lgi):
    def build(saver):
        model = agents.Scripted(script=agents.researcher_script)
        return create_react_agent(model, [agents.web_search], checkpointer=saver)

    assert "web_search()×2" in lgi("history", ask(db, build, "cells"), "t").out


def test_a_call_is_known_by_its_shape_and_not_by_its_node(db, lgi):
    class Done(TypedDict):
        done: Annotated[list, operator.add]

    builder = StateGraph(Done).add_node("tools", lambda _: {"done": [1]}).add_node("act", lambda _: {"done": [2]})
    call = {"type": "tool_call", "name": HOSTILE, "args": {}, "id": "1"}
    builder.add_conditional_edges(START, lambda _: [Send("tools", {"name": "Ann", "args": {}}), Send("act", [call])])
    with saver_at(db) as saver:
        builder.compile(checkpointer=saver).invoke({"done": []}, on("t"))
    thread = thread_in(db)
    assert thread.step(thread.head()).titles == ["tools", f"{HOSTILE}()"]
    assert not has_controls(lgi("history", db, "t").out + lgi("stats", db, "t").out)


def test_task_rows_name_the_subagent(failed, lgi):
    assert lgi("history", failed, "t").out.count("task(researcher)") == 2
    assert [task["subagent"] for task in lgi("show", failed, "t", "--json").json["tasks"]] == ["researcher"] * 2


def test_ns_takes_a_subagents_name(finished, lgi):
    by_name = lgi("history", finished, "t", "--ns", "researcher", "--json").json
    assert by_name == lgi("history", finished, "t", "--ns", "tools", "--json").json
    lgi("history", finished, "t", "--ns", "reseacher").refused("'researcher'")


def test_several_runs_are_listed_with_what_each_was_asked(failed, lgi):
    result = lgi("history", failed, "t", "--ns", "researcher")
    result.refused("(Study two toolerr)", "(Study rivals)")
    name = result.err.split("' (Study two toolerr)")[0].rpartition("'")[2]
    assert name.startswith("researcher:")
    assert "timed out" in lgi("history", failed, "t", "--ns", name).out
    assert lgi("sizes", failed, "t", "--ns", "researcher", "--path", "messages").status == 0


def test_a_subgraph_does_not_take_its_callers_name(db):
    inner = chain(Box, work=lambda _: {"value": 1}).compile()

    @tool
    def web_search(query: str) -> str:
        """Search with a graph."""
        return str(inner.invoke({}))

    thread = thread_in(ask(db, deep, "cells", search=web_search))
    assert {(ns.count("|"), thread.subagent(ns)) for ns in thread.trees if ns} == {(0, "researcher"), (1, None)}


def test_stats_by_tool_and_subagent(finished, lgi):
    text = lgi("stats", finished, "t").out
    assert [word for word in ("task(researcher)", "researcher|model", "web_search()") if word not in text] == []
    nodes = {row["node"]: row for row in lgi("stats", finished, "t", "--json").json}
    tools = {row["tool"]: row for row in nodes["tools"]["tools"]}
    assert tools["task"]["subagent"] == "researcher"
    assert 0 < tools["task"]["seconds"] < nodes["tools"]["seconds"]
    (search,) = nodes["tools|tools"]["tools"]
    assert (search["runs"], search["seconds"], search["shared_seconds"]) == (2, nodes["tools|tools"]["seconds"], 0)


def test_search_finds_the_subagent_step_that_raised(failed, lgi):
    hits = lgi("search", failed, "timed out", "--json").json
    assert [(bool(hit["ns"]), hit["tool"]) for hit in hits] == [(False, "task"), (True, "web_search")]
    assert "researcher step" in lgi("search", failed, "timed out").out


def test_blame_shows_the_words_that_changed(finished, lgi):
    text = lgi("blame", finished, "t", 'files["/report.md"]').out
    assert "- Cost is 100 USD" in text
    assert "+ Cost is 80 USD" in text


def test_a_long_run_with_no_snapshot_is_walked_once(db, monkeypatch):
    """Such as `files` in a subagent that loops without writing one."""

    def work(state):
        return {} if state["messages"] else {"messages": [("user", "hello")]}

    steps = iter(range(200))
    builder = StateGraph(DeltaMessages).add_node(work).add_edge(START, "work")
    builder.add_conditional_edges("work", lambda _: "work" if next(steps, None) is not None else "__end__")
    with saver_at(db) as saver:
        builder.compile(checkpointer=saver).invoke({"messages": []}, on("t"))
    reads, outline = [], CheckpointCache.outline
    monkeypatch.setattr(CheckpointCache, "outline", lambda *args: reads.append(1) or outline(*args))
    thread = thread_in(db)
    for key in thread.oldest_first():
        thread.state(key)
    assert len(reads) < 20 * 200

"""Which thread of the recording a run lands in, and what it holds."""

import operator
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from typing import Annotated, TypedDict

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.errors import GraphRecursionError, InvalidUpdateError
from langgraph.graph import START, StateGraph
from langgraph.types import RetryPolicy

import inspector
from tests.helpers import saver_at
from tests.recording.programs import Anything, one_node, rows, state_of, threads_in
from tests.releases import delta_channel

T = {"configurable": {"thread_id": "t"}}


class Log(TypedDict):
    log: Annotated[list, operator.add]


def logging(saver=None, state=Log):
    return one_node(lambda state: {"log": ["node"]}, saver, state)


def test_with_no_saver_each_invocation_is_a_thread_and_nothing_is_remembered(db):
    graph = logging()
    with inspector.record(db):
        results = [graph.invoke({"log": [n]}, config) for n, config in enumerate([None, None, T, T])]
        with pytest.raises(ValueError, match="No checkpointer"):
            graph.get_state(T)
    assert results == [{"log": [n, "node"]} for n in range(4)]
    assert [state_of(db, thread) for thread in ("run-1", "run-2", "t", "t~2")] == results


def test_a_subgraph_is_in_its_parents_thread(db):
    inner = logging()
    with inspector.record(db):
        one_node(lambda state: inner.invoke(state), state=Log).invoke({"log": []})
    assert threads_in(db) == {"run-1": "done"}
    assert [run["checkpoint_ns"].partition(":")[0] for run in rows(db, "invocations")] == ["", "work"]


def test_two_savers_with_one_id_are_two_threads(db):
    first, second = logging(InMemorySaver()), logging(InMemorySaver())
    with inspector.record(db):
        for graph, word in ((first, "a"), (second, "b"), (first, "c"), (second, "d")):
            graph.invoke({"log": [word]}, T)
    assert state_of(db, "t") == first.get_state(T).values == {"log": ["a", "node", "c", "node"]}
    assert state_of(db, "t~2") == second.get_state(T).values


def test_two_savers_on_one_database_are_one_thread(db, tmp_path):
    with inspector.record(db):
        for word in "ab":
            with saver_at(tmp_path / "app.sqlite") as saver:
                logging(saver).invoke({"log": [word]}, T)
    assert threads_in(db) == {"t": "done"}
    assert state_of(db, "t") == {"log": ["a", "node", "b", "node"]}


def test_a_deleted_thread_starts_again(db):
    graph = logging(InMemorySaver())
    with inspector.record(db):
        graph.invoke({"log": ["a"]}, T)
        graph.checkpointer.delete_thread("t")
        graph.invoke({"log": ["b"]}, T)
    assert [state_of(db, thread)["log"][0] for thread in ("t", "t~2")] == ["a", "b"]


@pytest.mark.parametrize("is_delta", [False, True])
def test_a_thread_that_began_earlier_has_its_whole_state(is_delta, db):
    reducer = delta_channel(lambda old, new: [*old, *(n for each in new for n in each)]) if is_delta else operator.add
    state = TypedDict("State", {"log": Annotated[list, reducer]})  # noqa: UP013
    graph = logging(InMemorySaver(), state)
    graph.invoke({"log": ["before"]}, T)
    with inspector.record(db):
        graph.invoke({"log": ["during"]}, T)
    graph.invoke({"log": ["unseen"]}, T)
    with inspector.record(db):
        graph.update_state(T, {"log": ["edit"]})
        graph.invoke({"log": ["again"]}, T)
    wanted = {s.config["configurable"]["checkpoint_id"]: s.values for s in graph.get_state_history(T)}
    with inspector.Inspector(db) as opened:
        recorded = {each.checkpoint_id: each.values for t in threads_in(db) for each in opened.history(t, values=True)}
    assert len(recorded) == 9
    assert recorded == {key: wanted[key] for key in recorded}
    assert list(threads_in(db)) == ["t"]
    with saver_at(db) as saver:
        assert logging(saver, state).get_state(T).values == graph.get_state(T).values


def test_langgraph_can_run_on_from_a_recording_of_a_graph_with_no_saver(db):
    with inspector.record(db):
        logging().invoke({"log": ["a"]})
    with closing(sqlite3.connect(db, check_same_thread=False)) as connection:
        result = logging(SqliteSaver(connection)).invoke({"log": ["b"]}, {"configurable": {"thread_id": "run-1"}})
    assert result == {"log": ["a", "node", "b", "node"]}


def test_runs_in_many_threads_at_once(db):
    graph = logging()
    with inspector.record(db), ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda n: graph.invoke({"log": [n]}), range(40)))
    assert sorted(state_of(db, thread)["log"][0] for thread in threads_in(db)) == list(range(40))


def test_each_attempt_has_its_own_time_and_error(db):
    tries = []

    def flaky(state):
        tries.append(1)
        if len(tries) < 3:
            raise ConnectionError(f"try {len(tries)}")

    builder = StateGraph(Anything).add_node(flaky, retry_policy=RetryPolicy(initial_interval=0, jitter=False))
    builder.add_node("slow", lambda state: time.sleep(0.05)).add_edge(START, "flaky").add_edge(START, "slow")
    with inspector.record(db):
        builder.compile().invoke({"value": 1})
    attempts = {node: [each for each in rows(db, "attempts") if each["node"] == node] for node in ("flaky", "slow")}
    assert [each["error"] and each["error"]["message"] for each in attempts["flaky"]] == ["try 1", "try 2", None]
    assert attempts["flaky"][0]["error"]["frames"][-1]["code"].startswith("raise ConnectionError")
    assert attempts["slow"][0]["ended_at"] - attempts["slow"][0]["started_at"] >= 0.05


def test_how_each_invocation_ended(db):
    def write(state):
        return {"value": 1}

    two = StateGraph(Anything).add_node("a", write).add_node("b", write).add_edge(START, "a").add_edge(START, "b")
    loop = StateGraph(Anything).add_node("a", write).add_edge(START, "a").add_edge("a", "a").compile()
    with inspector.record(db):
        with pytest.raises(InvalidUpdateError):
            two.compile().invoke({"value": 0})
        with pytest.raises(GraphRecursionError):
            loop.invoke({"value": 0}, {"recursion_limit": 3})
        stream = loop.stream({"value": 0})
        next(stream)
        stream.close()
        loop.invoke({"value": 0}, interrupt_after=["a"])
    runs = rows(db, "invocations")
    assert [run["outcome"] for run in runs] == ["failed", "recursion_limit", "abandoned", "breakpoint"]
    assert runs[0]["error"]["type"] == "InvalidUpdateError"

import operator
from functools import reduce
from itertools import count
from typing import Annotated, TypedDict

import pytest
from langchain_core.messages import AIMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.serde.encrypted import EncryptedSerializer
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Send
from make_corpus import chain
from more_scenarios import run

import inspector
from inspector import Inspector
from tests.analysis.doctor.helpers import findings, only, ran, rules
from tests.helpers import on, saver_at
from tests.releases import needs_current

RULE = "ineffective-write"
TURNS = [{"topic": topic} for topic in ("oak", "elm", "ash")]


def state_with(reducer, kind=list):
    return TypedDict("State", {"topic": str, "hits": Annotated[kind, reducer], "answer": str}, total=False)


State = state_with(operator.add)


def look(state):
    return {"hits": [state["topic"]]}


def writes(value, **more):
    return lambda _: {"hits": value, **more}


@pytest.mark.parametrize(
    ("kind", "reducer", "added", "empty"),
    [
        (list, operator.add, ["a"], []),
        (dict, operator.or_, {"a": 1}, {}),
        (set, operator.or_, {"a"}, set()),
        (str, operator.add, "a", ""),
        (int, operator.add, 1, 0),
        (float, operator.add, 0.5, 0.0),
        (list, lambda old, new: old + (new or []), ["a"], None),
    ],
)
def test_a_node_that_resets_and_changes_nothing(db, kind, reducer, added, empty):
    found = only(ran(db, chain(state_with(reducer, kind), look=writes(added), reset=writes(empty)), *TURNS), RULE)
    assert (found.severity, found.inferred, found.step, found.path) == ("warning", True, 2, "hits")
    assert "the node 'reset' wrote" in found.message
    assert "3 times" in found.message
    assert "Overwrite(" in found.fix


@pytest.mark.parametrize("name", ["clear_hits", "resetState", "clean_up", "forget_everything"])
def test_under_other_names_and_in_a_subgraph(db, name):
    inner = chain(State, look=look, **{name: writes([])}).compile()
    found = only(ran(db, chain(TypedDict("Outer", {"topic": str}), team=inner), *TURNS), RULE)
    assert (found.severity, found.ns[:5], "3 times" in found.message) == ("warning", "team:", True)


def test_messages_are_cleared_another_way(db):
    builder = chain(MessagesState, chat=lambda _: {"messages": [AIMessage("Hi")]}, clear=lambda _: {"messages": []})
    assert "REMOVE_ALL_MESSAGES" in only(ran(db, builder, {"messages": ["Hello"]}), RULE).fix


def test_an_edit(db):
    with saver_at(db) as saver:
        run(chain(State, look=look), saver, on("t"), *TURNS).update_state(on("t"), {"hits": []})
    found = only(db, RULE)
    assert (found.severity, "update_state wrote []" in found.message, "3 items" in found.message) == (
        "warning",
        True,
        True,
    )


def test_in_memory_and_encrypted():
    saver = InMemorySaver(serde=EncryptedSerializer.from_pycryptodome_aes(key=b"0123456789abcdef"))
    run(chain(State, look=look, reset=writes([])), saver, on("t"), *TURNS)
    assert [found.rule for found in Inspector(saver).doctor()] == [RULE]


def test_a_recording_names_the_reducer(db):
    with inspector.record(db):
        chain(State, look=look, reset=writes([])).compile().invoke(TURNS[0])
    assert (only(db, RULE).inferred, "its reducer, add," in only(db, RULE).message) == (False, True)


@needs_current
@pytest.mark.parametrize(
    ("merge", "frequency", "expected"),
    [(operator.add, 3, ["warning"]), (operator.add, 99, ["info"]), (lambda old, new: new and old + new, 3, [])],
    ids=["confirmed", "assumed", "it does clear"],
)
def test_a_delta_channel(db, merge, frequency, expected):
    from langgraph.channels.delta import DeltaChannel

    schema = state_with(DeltaChannel(lambda kept, new: reduce(merge, new, kept), snapshot_frequency=frequency))
    assert [
        found.severity for found in findings(ran(db, chain(schema, look=look, reset=writes([])), *TURNS))
    ] == expected


@pytest.mark.parametrize(
    ("builder", "turns"),
    [
        (chain(State, look=look, finish=writes([], answer="done")), TURNS),
        (chain(State, look=look, reset_password=writes([], answer="sent")), TURNS),
        (chain(State, look=look), [{**turn, "hits": []} for turn in TURNS]),
    ],
    ids=["a node", "about something else", "the input"],
)
def test_where_nothing_says_what_was_meant_it_is_info(db, builder, turns):
    assert only(ran(db, builder, *turns), RULE).severity == "info"


def sometimes(every):
    calls = count(1)
    return lambda _: {"hits": [] if next(calls) % every else ["found"]}


def side_by_side():
    builder = StateGraph(State).add_node("look", look).add_node("empty", writes([]))
    return builder.add_edge(START, "look").add_edge(START, "empty")


def sent():
    builder = StateGraph(State).add_node("look", look).add_node("worker", writes([])).add_edge(START, "look")
    return builder.add_conditional_edges("look", lambda state: [Send("worker", state)])


@pytest.mark.parametrize(
    "build",
    [
        lambda: chain(State, look=look, check=sometimes(3)),
        lambda: chain(State, check=sometimes(1), reset=lambda _: {"answer": ""}),
        lambda: chain(State, reset=writes([])),
        lambda: chain(state_with(lambda old, new: new and old + new), look=look, reset=writes([])),
        lambda: chain(TypedDict("Plain", {"topic": str, "hits": list}), look=look, reset=writes([]), again=writes([])),
        lambda: chain(state_with(operator.add, int), model=writes(9), tool=writes(0)),
        side_by_side,
        sent,
    ],
    ids=["often nothing", "another key", "never filled", "it clears", "no reducer", "no cost", "parallel", "a Send"],
)
def test_look_alikes_are_quiet(db, build):
    assert rules(ran(db, build(), *TURNS)) == []


@needs_current
def test_an_overwrite_is_quiet(db):
    from langgraph.types import Overwrite

    assert rules(ran(db, chain(State, look=look, reset=writes(Overwrite([]))), *TURNS)) == []


def test_a_node_that_had_nothing_to_add_once_is_quiet(db):
    assert rules(ran(db, chain(State, look=look, check=writes([])), TURNS[0])) == []


def test_a_node_that_adds_something_in_another_thread_is_quiet(db):
    with saver_at(db) as saver:
        for thread, found in ("busy", ["typo"]), ("clean", []):
            run(chain(State, look=look, check=writes(found)), saver, on(thread), *TURNS)
    assert rules(db) == []

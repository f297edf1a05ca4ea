from typing import Annotated, TypedDict

import pytest
from langchain_core.messages import AIMessage, HumanMessage, RemoveMessage, SystemMessage
from langgraph.channels import EphemeralValue
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import MessagesState
from langgraph.graph.message import REMOVE_ALL_MESSAGES
from make_corpus import chain
from pydantic import BaseModel

import inspector
from inspector import Inspector
from tests.analysis.doctor.chats import answer, calling, of_rule
from tests.analysis.doctor.helpers import findings, only, ran, rules
from tests.helpers import on, saver_at
from tests.releases import needs_current

RULE = "replaced-messages"
QUESTIONS = ["my cat is grey", "she is four", "what colour is my cat?"]
TURNS = [{"messages": [HumanMessage(question)]} for question in QUESTIONS]
SPELLINGS = {
    "objects": lambda role, text: {"user": HumanMessage, "assistant": AIMessage}[role](text),
    "dicts": lambda role, text: {"role": role, "content": text},
    "pairs": lambda role, text: (role, text),
}


class Plain(TypedDict, total=False):
    messages: list
    question: str


class Model(BaseModel):
    history: list = []


def reply(state):
    return {"messages": [AIMessage(f"About {state['messages'][-1].content}")]}


def append(state):
    return {"messages": state["messages"] + reply(state)["messages"]}


@pytest.mark.parametrize("say", SPELLINGS.values(), ids=SPELLINGS)
@pytest.mark.parametrize("turns", [2, 3])
def test_each_write_wipes_the_conversation(db, say, turns):
    builder = chain(Model, chat=lambda _: {"history": [say("assistant", "I see")]})
    found = only(ran(db, builder, *({"history": [say("user", text)]} for text in QUESTIONS[:turns])), RULE)
    assert (found.severity, found.inferred, found.path, found.step) == ("warning", True, "history", 1)
    assert "the node 'chat' replaced" in found.message
    assert "history: Annotated[list, add_messages]" in found.fix


def test_a_system_prompt_that_is_sent_each_turn_keeps_nothing(db):
    builder = chain(Plain, chat=lambda state: {"messages": [state["messages"][0], *reply(state)["messages"]]})
    turns = ({"messages": [SystemMessage("Be brief", id="s"), HumanMessage(text)]} for text in QUESTIONS)
    assert only(ran(db, builder, *turns), RULE).severity == "warning"


def test_in_memory():
    graph = chain(Plain, chat=reply).compile(checkpointer=(saver := InMemorySaver()))
    for turn in TURNS:
        graph.invoke(turn, on("t"))
    assert [found.rule for found in Inspector(saver).doctor()] == [RULE]


def test_a_tools_result_that_wipes_its_call_in_a_subgraph(db):
    inner = chain(
        Plain,
        agent=lambda s: {"messages": [*s["messages"], calling("f", 1)]},
        tools=lambda _: {"messages": [answer(1)]},
    )
    found = findings(ran(db, chain(Plain, team=inner.compile()), TURNS[0]))[0]
    assert (found.rule, found.severity, found.ns[:5]) == (RULE, "warning", "team:")
    assert "the node 'tools'" in found.message


def test_an_input_that_starts_each_turn_over_is_info_until_a_recording_shows_no_reducer(db, tmp_path):
    with inspector.record(tmp_path / "recorded"):
        ran(db, chain(Plain, chat=append), *TURNS)
    assert (only(db, RULE).severity, only(db, RULE).inferred) == ("info", True)
    exact = only(tmp_path / "recorded", RULE)
    assert (exact.severity, exact.inferred, "It has no reducer" in exact.message) == ("warning", False, True)


def test_a_recording_clears_a_reducer_that_keeps_the_last(db, tmp_path):
    class Last(TypedDict):
        messages: Annotated[list, lambda _, new: new]

    with inspector.record(tmp_path / "recorded"):
        ran(db, chain(Last, chat=reply), *TURNS)
    assert rules(tmp_path / "recorded") == []


@needs_current
def test_runs_that_were_saved_on_exit(db):
    assert only(ran(db, chain(Plain, chat=reply), *TURNS, durability="exit"), RULE).severity == "info"


@pytest.mark.parametrize("node", [append, reply], ids=["and the node", "alone"])
@pytest.mark.parametrize("kept", [100, 2])
def test_a_list_that_the_caller_appends_to_is_quiet(db, node, kept):
    with saver_at(db) as saver:
        graph, history = chain(Plain, chat=node).compile(checkpointer=saver), []
        for question in QUESTIONS:
            history = [*history[-kept:], HumanMessage(question)]
            history.append(graph.invoke({"messages": history}, on("t"))["messages"][-1])
    assert rules(db) == []


def summarise(state):
    return {"messages": [RemoveMessage(REMOVE_ALL_MESSAGES), AIMessage(f"Summary of {state['messages'][-1].content}")]}


def keep_the_last(state):
    return {"messages": [RemoveMessage(message.id) for message in state["messages"][:-1]]}


class WithCopy(MessagesState):
    llm_input_messages: list


class WithNotice(MessagesState):
    notice: Annotated[list, EphemeralValue]


def copying(name):
    return lambda state: {name: [state["messages"][-1]]}


def asks_and_summarises(state):
    history = [*state.get("messages", []), HumanMessage(state["question"]), AIMessage(f"On {state['question']}")]
    return {"messages": history if len(history) < 5 else [AIMessage(f"Summary to {state['question']}")]}


@pytest.mark.parametrize(
    ("builder", "turns"),
    [
        (chain(MessagesState, chat=reply, tidy=summarise), TURNS),
        (chain(MessagesState, chat=summarise), TURNS),
        (chain(MessagesState, before=keep_the_last, chat=reply, after=keep_the_last), TURNS),
        (chain(WithCopy, a=copying("llm_input_messages"), chat=reply, b=copying("llm_input_messages")), TURNS),
        (chain(WithNotice, a=copying("notice"), chat=reply, b=copying("notice")), TURNS),
        (chain(Plain, chat=asks_and_summarises), [{"question": f"q{n}"} for n in range(9)]),
        (chain(Plain, chat=reply), TURNS[:1]),
        (chain(MessagesState, team=chain(Plain, chat=reply).compile()), TURNS),
        (
            chain(Plain, prompt=lambda s: {"messages": [SystemMessage("Hi"), HumanMessage(s["question"])]}),
            [{"question": text} for text in QUESTIONS],
        ),
    ],
    ids=["summary", "only a summary", "trimming", "copy", "ephemeral", "own summary", "one turn", "subgraph", "prompt"],
)
def test_look_alikes_are_quiet(db, builder, turns):
    assert of_rule(findings(ran(db, builder, *turns)), RULE) == []

"""One scripted conversation, played in each of the ways that a program may keep it."""

import operator
from contextlib import nullcontext, suppress
from functools import reduce
from typing import Annotated, NamedTuple, TypedDict

import pytest
from langchain_core.messages import AIMessage, BaseMessage, ToolMessage, convert_to_openai_messages
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.errors import GraphRecursionError
from langgraph.graph import END, START, StateGraph
from langgraph.graph.message import add_messages
from make_corpus import chain

import inspector
from inspector import Inspector
from tests.helpers import on, saver_at
from tests.releases import needs_current

# In a script: the run is stopped here by its recursion limit.
LIMIT = object()


class Refused(Exception):
    """It is stored as its text, as if the provider's own class had been raised."""

    def __repr__(self):
        return self.args[0]


class Form(NamedTuple):
    channel: str = "messages"
    reducer: str = "add_messages"
    is_nested: bool = False
    store: str = "file"
    earlier_turns: int = 0


FORMS = [
    pytest.param(Form(), id="usual"),
    pytest.param(Form("dialogue", is_nested=True, earlier_turns=2), id="subgraph-renamed-later"),
    pytest.param(Form(reducer="delta", earlier_turns=1), id="delta", marks=needs_current),
    pytest.param(Form("chat", reducer="dicts"), id="dicts"),
    pytest.param(Form(store="memory"), id="memory"),
    pytest.param(Form(store="recording", is_nested=True), id="recording"),
]
in_every_form = pytest.mark.parametrize("form", FORMS)


def calling(name, call_id, /, **args):
    return AIMessage("", tool_calls=[{"name": name, "id": str(call_id), "args": args}])


def answer(call_id, text="ok", status="success"):
    return ToolMessage(text, tool_call_id=str(call_id), status=status)


def afresh(message):
    """A script may use one message twice, and LangChain gives it an id as it is made."""
    if not isinstance(message, BaseMessage):
        return message
    return message.model_copy(deep=True, update={"id": None} if (message.id or "").startswith("lc_") else {})


def as_dict(message):
    """In OpenAI's form, with whatever of it LangChain keeps apart."""
    if not isinstance(message, BaseMessage):
        return {"role": "user", "content": message}
    plain = convert_to_openai_messages(message, text_format="string" if isinstance(message.content, str) else "block")
    for call in getattr(message, "invalid_tool_calls", ()):
        function = {"name": call["name"], "arguments": call["args"]}
        plain.setdefault("tool_calls", []).append({"id": call["id"], "type": "function", "function": function})
    status = {"status": "error"} if getattr(message, "status", None) == "error" else {}
    return {**plain, **message.response_metadata, **status}


def _schema(form):
    if form.reducer == "delta":
        from langgraph.channels.delta import DeltaChannel

        merge = DeltaChannel(lambda kept, writes: reduce(add_messages, writes, kept), snapshot_frequency=4)
    else:
        merge = operator.add if form.reducer == "dicts" else add_messages
    return TypedDict("State", {form.channel: Annotated[list, merge]})


def play(db, form, *turns):
    """The findings. A turn is its input, and then what `agent` and `tools` return or raise, a step each."""
    script = []
    made = as_dict if form.reducer == "dicts" else afresh

    def node(_):
        said = script.pop(0)
        if isinstance(said, Exception):
            raise said
        return {form.channel: list(map(made, said if isinstance(said, list) else [said]))}

    def route(_):
        first = script[0][0] if script and isinstance(script[0], list) else script and script[0]
        return END if not script else "tools" if isinstance(first, ToolMessage) else "agent"

    builder = StateGraph(schema := _schema(form)).add_node("agent", node).add_node("tools", node)
    for source in (START, "agent", "tools"):
        builder.add_conditional_edges(source, route)
    outer = chain(schema, team=builder.compile()) if form.is_nested else builder
    opening = nullcontext(InMemorySaver()) if form.store != "file" else saver_at(db)
    with opening as used, inspector.record(db) if form.store == "recording" else nullcontext():
        graph = outer.compile(checkpointer=used)
        for given, *steps in (*((f"Hello {n}", AIMessage(f"Hi {n}")) for n in range(form.earlier_turns)), *turns):
            script[:] = steps
            config = {**on("t"), "recursion_limit": len(steps) - 1 if steps[-1] is LIMIT else 1000}
            with suppress(Refused, GraphRecursionError):
                graph.invoke({form.channel: list(map(made, given if isinstance(given, list) else [given]))}, config)
        with Inspector(used if form.store == "memory" else db) as opened:
            return opened.doctor()


def of_rule(findings, rule):
    return [finding for finding in findings if finding.rule == rule]


def alarms(findings):
    return [(finding.rule, finding.message) for finding in findings if finding.severity != "info"]

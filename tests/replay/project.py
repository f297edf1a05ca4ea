"""A user's project: graphs to attach, and a way to run one.  python project.py DB NAME [ANSWER ...]"""

import asyncio
import contextlib
import datetime
import operator
import os
import sqlite3
import subprocess
import sys
import time
from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from typing import Annotated

from langchain_core.messages import AIMessage, ToolMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.config import get_config
from langgraph.func import entrypoint, task
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.runtime import get_runtime
from langgraph.types import Command, Send, interrupt
from pydantic import BaseModel, Field
from typing_extensions import TypedDict


class State(TypedDict, total=False):
    log: Annotated[list, operator.add]
    n: int
    answer: str


class Inner(TypedDict, total=False):
    n: int
    answer: str


def ran(name):
    """Leaves a trace outside the database, so that a test can tell what really ran."""
    with open(os.environ["TRACE"], "a") as trace:
        print(name, file=trace)


def node(name, change=lambda n: n):
    def run(state):
        ran(name)
        return {"log": [name], "n": change(state["n"])}

    return run


def chain(schema=State, **nodes):
    return StateGraph(schema).add_sequence(list(nodes.items())).add_edge(START, next(iter(nodes)))


builder = chain(
    add=node("add", lambda n: n + 1), idle=node("idle"), double=node("double", lambda n: n * 2), last=node("last")
)
straight = builder.compile(InMemorySaver())
guarded = builder.compile(interrupt_before=["double"])


def factory(config):
    return builder


@contextlib.asynccontextmanager
async def opened():
    yield builder.compile()


parallel = StateGraph(State).add_node("a", lambda _: {"log": ["a"]}).add_node("b", lambda _: {"log": ["b"]})
parallel.add_node("join", node("join", lambda n: n * 2)).add_edge(START, "a").add_edge(START, "b").add_edge(
    ["a", "b"], "join"
)

routed = (
    StateGraph(State).add_node("route", lambda _: Command(goto="desk")).add_node("desk", node("desk", lambda n: n * 2))
)
routed.add_edge(START, "route")


def ask(question):
    return lambda _: {"log": [f"{question}:{interrupt(question)}"]}


asks = chain(first=node("first"), ask=ask("ok?"), last=node("last"))
asks_two = (
    StateGraph(State)
    .add_node("one", ask("one"))
    .add_node("two", ask("two"))
    .add_edge(START, "one")
    .add_edge(START, "two")
)


asks_inside = chain(sub=asks_two.compile())
asks_in_each = StateGraph(State).add_node("w", chain(ask=lambda s: ask(s["answer"])(s)).compile())
asks_in_each.add_conditional_edges(START, lambda _: [Send("w", {"answer": item}) for item in "xy"])
looks_up = chain(first=node("first"), look=lambda _: {"answer": {"yes": "approved"}[interrupt("ok?")]})

sends_calls = chain(
    MessagesState,
    model=lambda _: {"messages": [AIMessage("", tool_calls=[{"name": "pay", "args": {"to": "bob"}, "id": "c"}])]},
).add_node("tools", lambda calls: {"messages": [ToolMessage(calls[0]["args"]["to"], tool_call_id="c")]})
sends_calls.add_conditional_edges("model", lambda state: [Send("tools", state["messages"][-1].tool_calls)])


def inner_graph(pauses=False, **options):
    def add(state):
        ran("inner-add")
        return {"n": state["n"] + 1}

    def double(state):
        return {"n": state["n"] * 2, "answer": interrupt("sure?") if pauses else ""}

    return chain(Inner, add=add, double=double).compile(**options)


nested = chain(first=node("first"), middle=chain(Inner, inner=inner_graph()).compile(), last=node("last"))
remembers = chain(first=node("first"), inner=inner_graph(checkpointer=True), last=node("last"))
paused = chain(first=node("first"), inner=inner_graph(pauses=True), last=node("last"))


# Reached through a dict, as a tool's subgraph is, so LangGraph does not know of it.
TOOLS = {"double": inner_graph()}
calls_in_a_tool = chain(tool=lambda state: TOOLS["double"].invoke(state))


def worker(job):
    if job["page"] == 2 and not os.environ.get("FIXED"):
        time.sleep(0.3)
        raise KeyError("no such page")
    ran(f"page {job['page']}")
    return {"log": [job["page"]]}


fans_out = StateGraph(State).add_node(worker)
fans_out.add_conditional_edges(START, lambda _: [Send("worker", {"page": page}) for page in range(3)])


async def wait(state):
    await asyncio.sleep(0)
    return {"n": state["n"] * 2}


def either():
    """Written by sync code, so that the file is easy to make, and replayed as async."""
    return chain(add=node("add", lambda n: n + 1), wait=wait if os.environ.get("FIXED") else node("wait"))


@task
def square(n):
    ran("square")
    return n * n


@entrypoint()
def functional(given):
    return square(given["n"]).result() + interrupt("add?")


@dataclass
class Context:
    factor: int = 1


def scaled(state):
    context = get_runtime(Context).context or Context()
    return {
        "n": state["n"] * context.factor,
        "answer": get_config()["configurable"].get("user", "") + os.environ.get("GREETING", ""),
    }


with_context = StateGraph(State, context_schema=Context).add_node(scaled).add_edge(START, "scaled")


class Budget(BaseModel):
    amount: int = Field(ge=0)
    until: datetime.date


class Purchase(BaseModel):
    n: int = 0
    budget: Budget | None = None
    seen: str = ""


typed = chain(
    Purchase,
    plan=lambda _: {"budget": Budget(amount=5, until=datetime.date(2026, 3, 1))},
    use=lambda state: {"seen": f"{type(state.budget).__name__} {state.budget.amount} {state.budget.until.year}"},
)


def chat_graph(schema=MessagesState):
    return chain(
        schema,
        model=lambda _: {"messages": [AIMessage("", tool_calls=[{"name": "weather", "args": {}, "id": "c"}])]},
        tools=lambda _: {"messages": [ToolMessage("rain", tool_call_id="c")]},
        reply=lambda state: {
            "messages": [AIMessage(f"{type(state['messages'][-1]).__name__}: {state['messages'][-1].content}")]
        },
    )


def delta(reducer=operator.add):
    from langgraph.channels.delta import DeltaChannel

    class Deltas(TypedDict, total=False):
        log: Annotated[list, DeltaChannel(lambda value, writes: reduce(reducer, writes, value))]
        n: int

    return chain(Deltas, **{name: lambda _, name=name: {"log": [name]} for name in "abc"})


def prepends():
    return delta(lambda value, write: write + value)


def misbehave(state):
    print("printed [b]\x1b[2J")
    how = os.environ.get("MISBEHAVE")
    if how == "hang":
        Path(os.environ["TRACE"]).write_text(str(os.getpid()))
        time.sleep(600)
    if how == "ramble":
        raise ValueError("one\ntwo")
    if how == "orphan":
        Path(os.environ["TRACE"]).write_text(str(subprocess.Popen(["sleep", "600"]).pid))
        os._exit(3)
    {"exit": sys.exit, "crash": os._exit, "raise": lambda _: 1 / 0}.get(how, int)(3)
    return {"n": 0}


unruly = chain(first=node("first"), misbehave=misbehave)


def write(path, name, *answers):
    graph = globals()[name]
    graph = graph() if type(graph).__name__ == "function" else graph
    graph = graph.compile() if hasattr(graph, "compile") else graph
    with (
        contextlib.closing(sqlite3.connect(path, check_same_thread=False)) as connection,
        contextlib.suppress(KeyError),
    ):
        graph, config = (
            graph.copy(update={"checkpointer": SqliteSaver(connection)}),
            {"configurable": {"thread_id": "t"}},
        )
        graph.invoke({"n": 1}, config)
        for answer in answers:
            graph.invoke(Command(resume=answer) if answer else None, config)
    Path(os.environ["TRACE"]).write_text("")


if __name__ == "__main__":
    write(*sys.argv[1:])

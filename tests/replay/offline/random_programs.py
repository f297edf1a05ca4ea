"""Seeded random graphs and agents whose models and tools never say the same thing twice. They need only LangGraph 0.6.

random_programs.py SEEDS [DATABASE]     runs each for two turns, as the thread of that number

With a database, they do only what its messages can tell.
"""

import asyncio
import operator
import os
import random
import sqlite3
import sys
import time
import uuid
import warnings
from typing import Annotated, TypedDict

from langchain_core.language_models.chat_models import BaseChatModel
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.runnables import RunnableLambda
from langchain_core.tools import InjectedToolCallId, tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.func import task
from langgraph.graph import START, StateGraph, add_messages
from langgraph.prebuilt import ToolNode
from langgraph.types import Command, RetryPolicy, Send, interrupt

TOLD = ("model", "loop", "loop", "agent", "subgraph", "sends", "parallel", "ask")
UNTOLD = ("direct", "flaky", "stream", "tasks", "dated")


class State(TypedDict, total=False):
    messages: Annotated[list, add_messages]
    log: Annotated[list, operator.add]
    mark: str


def fresh(who):
    with open(os.environ["TRACE"], "a") as trace:
        print(who, file=trace)
    return f"{who} {random.SystemRandom().randrange(10**6)}"


@tool
def look(topic: str) -> str:
    """Look it up."""
    time.sleep(random.SystemRandom().random() / 100)
    return fresh("look")


@tool
def mark(topic: str, call_id: Annotated[str, InjectedToolCallId]) -> Command:
    """Mark it."""
    return Command(update={"mark": fresh("mark"), "messages": [ToolMessage("Marked.", tool_call_id=call_id)]})


@tool
def broken(topic: str) -> str:
    """Fail."""
    raise LookupError(fresh("broken"))


@tool
def confirm(topic: str) -> str:
    """Ask first."""
    return f"{interrupt({'confirm': topic})} {fresh('confirm')}"


class Model(BaseChatModel):
    calls: list = []  # noqa: RUF012
    fails_first: list = []  # noqa: RUF012

    @property
    def _llm_type(self):
        return "random"

    def bind_tools(self, *args, **kwargs):
        return self

    def _generate(self, messages, stop=None, run_manager=None, **kwargs):
        text = fresh("model")
        if self.fails_first and self.fails_first.pop():
            raise ConnectionError(text)
        names = [] if messages[-1].type == "tool" else self.calls
        calls = [{"name": name, "args": {"topic": fresh("model")}, "id": uuid.uuid4().hex} for name in names]
        return ChatResult(generations=[ChatGeneration(message=AIMessage(text, tool_calls=calls))])


def asking(name, model, is_async):
    def prompt(state):
        return [("system", f"You are {name}."), *state["messages"]]

    async def anode(state, config):
        return {"messages": [await model.ainvoke(prompt(state), config)]}

    return anode if is_async else lambda state: {"messages": [model.invoke(prompt(state))]}


@task
def errand(topic):
    return Model().invoke(topic).content


def untold(kind, name):
    def node(state):
        if kind == "direct":
            return {"log": [look.invoke({"topic": name})]}
        if kind == "stream":
            return {"log": ["".join(chunk.content for chunk in Model().stream(name))]}
        if kind == "tasks":
            return {"log": [future.result() for future in (errand("a"), errand("b"))]}
        prompt = f"It is {time.strftime('%A, %Y-%m-%d %H:%M:%S')}. Request {uuid.uuid4()}."
        return {"log": [(RunnableLambda(str) | Model()).invoke(prompt).content]}

    return node


def agent_of(model, tools):
    try:
        from langchain.agents import create_agent
    except ImportError:
        from langgraph.prebuilt import create_react_agent as create_agent
    return create_agent(model, [each for each in tools if each is not broken])


def builder_of(chance, kinds, is_async, prefix=""):
    builder, last, tools = StateGraph(State), [START], [look, mark, broken, confirm]
    for number in range(chance.randint(2, 3) if not prefix else 1):
        kind, name = chance.choice(kinds), f"{prefix}n{number}"
        first = ends = [name, f"{name}b"] if kind == "parallel" else [name]
        if kind == "loop":
            calls = chance.choice([["look"], ["look", "look", "broken"], ["mark"], ["mark", "look"], ["confirm"]])
            ends = [f"{name}end"]
            builder.add_node(name, asking(name, Model(calls=calls), is_async))
            builder.add_node(f"{name}tools", ToolNode(tools, handle_tool_errors=True)).add_edge(f"{name}tools", name)
            builder.add_node(ends[0], lambda _: None).add_conditional_edges(
                name, lambda state, name=name: f"{name}tools" if state["messages"][-1].tool_calls else f"{name}end"
            )
        elif kind == "agent":
            builder.add_node(name, agent_of(Model(calls=chance.choice([["look", "look"], ["look", "confirm"]])), tools))
        elif kind == "subgraph" and len(prefix) < 6:
            builder.add_node(name, builder_of(chance, kinds, is_async, f"{prefix}{name}_").compile())
        elif kind == "ask":
            builder.add_node(name, lambda _, name=name: {"log": [interrupt(name)]})
        elif kind == "flaky":
            retries = RetryPolicy(initial_interval=0, jitter=False)
            builder.add_node(name, asking(name, Model(fails_first=[True]), is_async), retry_policy=retries)
        else:
            for each in first:
                builder.add_node(each, untold(kind, each) if kind in UNTOLD else asking(each, Model(), is_async))
        if kind == "sends":
            sends = [Send(name, {"messages": [("user", f"part {part}")]}) for part in range(3)]
            builder.add_conditional_edges(last[0], lambda _, sends=sends: sends)
        for target in () if kind == "sends" else first:
            builder.add_edge(last if len(last) > 1 else last[0], target)
        last = ends
    return builder


def is_async(seed):
    return seed % 2 and sys.version_info >= (3, 11)  # before that, an async node cannot interrupt


def built(seed, saver, is_plain):
    return builder_of(random.Random(seed), TOLD if is_plain else TOLD + UNTOLD, is_async(seed)).compile(saver)


def graph(config):
    given = config["configurable"]
    return built(int(given["thread_id"]), None, given["is_plain"])


def run(seed, saver, is_plain):
    made, config = built(seed, saver, is_plain), {"configurable": {"thread_id": str(seed), "is_plain": is_plain}}
    for turn in ("first", "second"):
        given = {"messages": [("user", turn)]}
        while given:
            asyncio.run(made.ainvoke(given, config)) if is_async(seed) else made.invoke(given, config)
            asked = made.get_state(config).interrupts
            given = asked and Command(resume={each.id: f"yes {random.random()}" for each in asked})


class EitherWay(SqliteSaver):
    async def aget_tuple(self, config):
        return self.get_tuple(config)

    async def aput(self, *args):
        return self.put(*args)

    async def aput_writes(self, *args):
        self.put_writes(*args)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for seed in sys.argv[1].split(","):
        path = sys.argv[2:] and sys.argv[2]
        run(
            int(seed),
            EitherWay(sqlite3.connect(path, check_same_thread=False)) if path else InMemorySaver(),
            bool(path),
        )

"""Graphs that a replay could run otherwise than the application did.  python stories.py NAME [ANSWER ...]

With FIXED set, their bugs are gone.
"""

import asyncio
import contextlib
import operator
import os
import sqlite3
import sys
import time
from dataclasses import dataclass
from typing import Annotated

from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage
from langchain_core.runnables import RunnableConfig, RunnableLambda
from langchain_core.tools import tool
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.config import get_config, get_store
from langgraph.func import entrypoint, task
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode
from langgraph.runtime import Runtime
from langgraph.types import Command, Send, interrupt
from typing_extensions import TypedDict

CONFIG = {"configurable": {"thread_id": "t", "mode": "sandbox", "user": "ann", "tries": 3}, "metadata": {"team": "red"}}


class State(TypedDict, total=False):
    log: Annotated[list, operator.add]
    n: int


def ran(name):
    with open(os.environ["TRACE"], "a") as trace:
        print(name, file=trace)
    return name


def is_fixed():
    return bool(os.environ.get("FIXED"))


def says(name):
    return lambda _: {"log": [ran(name)]}


def chain(schema=State, **nodes):
    return StateGraph(schema).add_sequence(list(nodes.items())).add_edge(START, next(iter(nodes)))


def inside(builder, schema=State):
    """Two subgraphs down."""
    return chain(schema, outer=chain(schema, inner=builder.compile()).compile())


# Sync or async.


async def to_b(_):
    return "b"


@tool
async def weather() -> str:
    """Only async, as an MCP tool is."""
    return ran("sunny")


async def step(_):
    return {"log": [ran("step")]}


def async_router():
    return chain(a=says("a")).add_node("b", says("b")).add_conditional_edges("a", to_b, ["b"])


def async_tool():
    call = AIMessage("", tool_calls=[{"name": "weather", "args": {}, "id": "c"}])
    return chain(
        MessagesState, model=lambda _: {"messages": [call]}, tools=ToolNode([weather], handle_tool_errors=True)
    )


def async_chain():
    return chain(a=says("a"), b=RunnableLambda(lambda state: state) | RunnableLambda(step))


def both_ways():
    return chain(a=RunnableLambda(says("sync"), afunc=step))


def runs_the_loop_itself():
    def work(state):
        return asyncio.get_event_loop().run_until_complete(step(state)) if is_fixed() else None

    return chain(a=work)


@contextlib.asynccontextmanager
async def async_store():
    from langgraph.store.sqlite import AsyncSqliteStore

    def remember(_, *, store):
        store.put(("m",), "k", {"n": 1})
        return {"log": [store.get(("m",), "k").value["n"], len(store.search(("m",)))]}

    async with AsyncSqliteStore.from_conn_string(":memory:") as store:
        yield inside(chain(remember=remember)).compile(store=store)


# Config.


def reports(_):
    config = get_config()
    return {"log": [*map(config["configurable"].get, ("user", "tries")), config["metadata"].get("team")]}


def configured():
    return inside(chain(a=reports))


def named_by_config(config):
    return chain(**{config["configurable"]["mode"]: says("a")})


def of_value(value):
    return chain(a=lambda _: {"log": [value]}).compile()


def by_config(config: RunnableConfig):
    return of_value(config["configurable"].get("mode", "LIVE"))


def by_position(cfg, /):
    return by_config(cfg)


async def by_option(config=None, name="unused"):
    return by_config(config)


@dataclass
class Context:
    mode: str


def by_runtime(runtime: Runtime[Context]):
    return of_value(runtime.context.mode)


def by_server_runtime(runtime: "ServerRuntime"):  # noqa: F821
    return of_value(runtime.execution_runtime.context["mode"])


def by_store_and_saver(store, checkpointer):
    return of_value([store.get(("m",), "k"), checkpointer.get_tuple(CONFIG).metadata["mode"]])


def by_something_else(model):
    return of_value(model)


def remember(_):
    get_store().put(("m",), "k", {"n": 1})
    return {"log": [get_store().get(("m",), "k").value["n"]]}


served = chain(a=lambda state: remember(state) if is_fixed() else None).compile()


# Resuming.


def router_error():
    builder = chain(classify=says("classify")).add_node("billing", says("billing"))
    return builder.add_conditional_edges("classify", lambda _: "billing" if is_fixed() else "Billing", ["billing"])


def async_router_error():
    async def route(state):
        return [Send("work", {})] * len(state["log"]) if is_fixed() else 1 / 0

    builder = chain(classify=says("classify")).add_node("work", says("work"))
    return builder.add_conditional_edges("classify", route)


def entry_error():
    builder = StateGraph(State).add_node("a", says("a"))
    return builder.add_conditional_edges(START, lambda state: "a" if is_fixed() else state["missing"])


def declined(_):
    raise ValueError(ran("pay"))


def handler_asks():
    builder = StateGraph(State).add_node("pay", declined, error_handler=lambda _: {"log": [interrupt("retry?")]})
    return builder.add_edge(START, "pay")


def handler_fails():
    builder = StateGraph(State).add_edge(START, "pay")
    return builder.add_node("pay", declined, error_handler=lambda _: {"log": ["refunded"]} if is_fixed() else 1 / 0)


@task
def charge(name="charge"):
    return ran(name)


@task
def order():
    return [charge("reserve").result(), charge("bill").result(), {"good": "good"}[interrupt("ship to?")]]


def task_then_answer():
    return chain(pay=lambda _: {"log": [charge().result(), {"good": "good"}[interrupt("ship to?")]]})


def task_then_error():
    return chain(pay=lambda state: {"log": [charge().result(), 1 // state["n"]]})


def tasks_in_a_task():
    return chain(pay=lambda _: {"log": order().result()})


@entrypoint()
def workflow(_):
    return {"log": order().result()}


class Stop(BaseException):
    pass


def stops():
    def route(_):
        raise Stop() if is_fixed() else KeyError()

    def call(_):
        return {"log": [task(route)(None).result()]} if is_fixed() else {"n": 1}

    return chain(a=call).add_conditional_edges("a", route, [END])


def two_steps():
    return chain(a=says("a"), b=lambda state: {"log": [f"b saw {state['n']}"]})


# What if.


def desk():
    def route(state):
        return (
            [Send("large", {})] * 2
            if state["n"] > 99
            else "large"
            if state["n"] > 9
            else "small"
            if state["n"]
            else END
        )

    builder = chain(sort=lambda _: {"n": 1}, audit=says("audit")).add_node("small", says("small"))
    return builder.add_node("large", says("large")).add_conditional_edges("sort", route)


def chat():
    def reply(state):
        model = GenericFakeChatModel(messages=iter([f"re: {state['messages'][-1].content}"]))
        return {"messages": [model.invoke(state["messages"])]}

    return chain(MessagesState, reply=reply)


def __getattr__(name):
    """`NAME_inside` is that graph as a subgraph."""
    if not name.endswith("_inside"):
        raise AttributeError(name)
    builder = globals()[name.removesuffix("_inside")]()
    return inside(builder, builder.state_schema)


class Saver(SqliteSaver):
    """For both ways."""

    async def aget_tuple(self, config):
        return self.get_tuple(config)

    async def aput(self, *arguments):
        return self.put(*arguments)

    async def aput_writes(self, *arguments):
        self.put_writes(*arguments)


async def written_async(name, saver, given):
    async with contextlib.AsyncExitStack() as stack:
        graph = await stack.enter_async_context(async_store()) if name == "async_store" else built(name)
        await graph.copy(update={"checkpointer": saver}).ainvoke(given, CONFIG)


def built(name):
    graph = getattr(sys.modules[__name__], name)
    graph = graph(CONFIG) if name == "by_config" else graph() if type(graph).__name__ == "function" else graph
    return graph.compile() if hasattr(graph, "compile") else graph


def write(name, *answers):
    given = {"messages": [("user", "hi")]} if name.startswith(("chat", "async_tool")) else {"n": 0}
    connection, now = sqlite3.connect(os.environ["APP_DB"], check_same_thread=False), time.time_ns
    if os.environ.get("CLOCK_AHEAD"):  # only in a process of its own
        time.time_ns = lambda: now() + 300 * 10**9
    with contextlib.closing(connection), contextlib.suppress(KeyError, ZeroDivisionError):
        if name.startswith("async"):
            asyncio.run(written_async(name, Saver(connection), given))
        else:
            graph = built(name).copy(update={"checkpointer": Saver(connection)})
            for each in (given, *(Command(resume=answer) for answer in answers)):
                graph.invoke(each, CONFIG)
    with open(os.environ["TRACE"], "w"):
        pass


if __name__ == "__main__":
    write(*sys.argv[1:])

"""An application that keeps data in every way LangGraph offers.  python keeper.py NAME start|finish

BACKEND says where. Each graph waits before `work`, so that a replay can be compared with what it then really does.
"""

import asyncio
import json
import operator
import os
import random
import sqlite3
import sys
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Annotated

from langchain_core.caches import BaseCache
from langchain_core.language_models import FakeListLLM
from langchain_core.outputs import Generation
from langgraph.cache.sqlite import SqliteCache
from langgraph.checkpoint.base import BaseCheckpointSaver, CheckpointTuple, empty_checkpoint
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.config import get_store
from langgraph.graph import START, StateGraph
from langgraph.store.base import BaseStore
from langgraph.store.memory import InMemoryStore
from langgraph.types import CachePolicy, interrupt
from typing_extensions import TypedDict

BACKEND, DB = os.environ.get("BACKEND", "sqlite"), os.environ.get("APP_DB", "")
SPACES = [("a",), ("a", "x"), ("b", "x"), ("b", "y")]


class State(TypedDict):
    log: Annotated[list, operator.add]


def thread(name):
    return {"configurable": {"thread_id": name}}


def graph_of(work, last=lambda _: {"log": []}, **options):
    builder = StateGraph(State).add_node("first", lambda _: {"log": []}).add_node("work", work, **options)
    return (
        builder.add_node(last.__name__.strip("<>"), last)
        .add_edge(START, "first")
        .add_edge("first", "work")
        .add_edge("work", last.__name__.strip("<>"))
    )


def helper(saver):
    builder = StateGraph(State).add_node("count", lambda state: {"log": [len(state["log"])]})
    return builder.add_edge(START, "count").compile(saver)


def letters(texts):
    return [[text.count(letter) + 0.01 * place for place, letter in enumerate("abc", 1)] for text in texts]


def seed(store):
    for number in range(12):
        store.put(SPACES[number % 4], f"k{number}", {"n": number, "text": "a" * number + "b"})


async def opened(stack):
    """A saver and a Store."""
    if BACKEND == "memory":
        seed(store := InMemoryStore(index={"dims": 3, "embed": letters, "fields": ["text"]}))
        return stack.enter_context(SqliteSaver.from_conn_string(DB)), store
    if "sqlite" in BACKEND:
        from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
        from langgraph.store.sqlite import AsyncSqliteStore, SqliteStore

        kinds, where = ((SqliteSaver, SqliteStore), (AsyncSqliteSaver, AsyncSqliteStore)), DB
    else:
        from langgraph.checkpoint.postgres import PostgresSaver
        from langgraph.checkpoint.postgres.aio import AsyncPostgresSaver
        from langgraph.store.postgres import AsyncPostgresStore, PostgresStore

        kinds, where = ((PostgresSaver, PostgresStore), (AsyncPostgresSaver, AsyncPostgresStore)), os.environ["APP_URL"]
    ttl = {"default_ttl": 600, "refresh_on_read": BACKEND != "sqlite"}  # which fails in an older SqliteStore
    if "async" in BACKEND:
        saver = await stack.enter_async_context(kinds[1][0].from_conn_string(where))
        store = await stack.enter_async_context(kinds[1][1].from_conn_string(where, ttl=ttl))
        await saver.setup(), await store.setup(), await store.sweep_ttl()
    else:
        saver = stack.enter_context(kinds[0][0].from_conn_string(where))
        store = stack.enter_context(kinds[0][1].from_conn_string(where, ttl=ttl))
        saver.setup(), store.setup(), store.sweep_ttl()
    return saver, store


def shuffle(store):
    """What a seeded run of reads and writes sees."""
    chance, seen = random.Random(1), []
    for turn in range(150):
        space, key, pick = chance.choice([*SPACES, ("c",)]), f"k{chance.randrange(14)}", chance.randrange(7)
        # SQLite orders by whole seconds, so its pages differ from run to run.
        page = (
            {"limit": 99} if "sqlite" in BACKEND else {"limit": chance.randrange(1, 5), "offset": chance.randrange(3)}
        )
        if pick < 2:
            store.put(space, key, {"n": turn, "text": "b" * turn + "ac", "pair": (1, 2)})
        elif pick == 2:
            store.delete(space, key)
        elif pick == 3:
            seen.append(repr((item := store.get(space, key)) and item.value))
        elif pick == 4:
            seen.append(repr(store.list_namespaces(prefix=("b",), max_depth=chance.choice([1, None]))))
        else:
            asked = (
                {"query": "abb"} if BACKEND == "memory" and pick == 5 else {"filter": chance.choice([None, {"n": 4}])}
            )
            found = [(item.namespace, item.key, item.value["n"]) for item in store.search(space[:1], **asked, **page)]
            seen.append(repr(sorted(found) if "sqlite" in BACKEND else found))
    return seen


@asynccontextmanager
async def busy():
    async with AsyncExitStack() as stack:
        saver, store = await opened(stack)
        shared, private = helper(saver), helper(InMemorySaver())

        def work(_):
            seen = [shared.invoke({"log": []}, thread("helper"))["log"] for _ in range(2)]
            seen.append(len(list(shared.get_state_history(thread("helper")))))
            seen += [private.invoke({"log": ["own"]}, thread("t"))["log"], shared.get_state(thread("old")).values]
            saver.delete_thread("old")
            seen += [shared.get_state(thread("old")).values, saver.get_tuple(thread("t")).checkpoint["v"]]
            seen.append(sorted({each.config["configurable"]["thread_id"] for each in saver.list(None)}))
            return {"log": [*seen, *shuffle(store)]}

        async def awork(state):
            await store.aput(("async",), "k", {"n": 1})
            seen = [(await shared.ainvoke({"log": []}, thread("helper")))["log"], len(await store.asearch(("async",)))]
            seen.append(len([each async for each in saver.alist(thread("helper"), limit=4)]))
            return {"log": [*seen, *(await asyncio.to_thread(work, state))["log"]]}

        yield graph_of(awork if "async" in BACKEND else work).compile(saver, store=store)


def made_in_a_node():
    """On a file of their own, and only once the run has started."""

    def work(_):
        from langgraph.store.sqlite import SqliteStore

        with SqliteSaver.from_conn_string(f"{DB}.more") as saver, SqliteStore.from_conn_string(f"{DB}.more") as store:
            store.put(("runs",), str(len(store.search(("runs",)))), {})
            return {"log": [helper(saver).invoke({"log": []}, thread("t"))["log"], len(store.search(("runs",)))]}

    return graph_of(work, last=lambda state: work(state))


class FileStore(BaseStore):
    """Its `put` does not go through `batch`."""

    def batch(self, ops):
        return [None for _ in ops]

    async def abatch(self, ops):
        return self.batch(ops)

    def put(self, namespace, key, value, **_):
        with open(f"{DB}.{key}", "w") as file:
            json.dump(value, file)


class FileSaver(BaseCheckpointSaver):
    """It keeps one checkpoint, and cannot list."""

    def get_tuple(self, config):
        checkpoint = {**empty_checkpoint(), "channel_values": {"log": ["kept"]}, "channel_versions": {"log": 1}}
        place = {"configurable": {**config["configurable"], "checkpoint_id": checkpoint["id"]}}
        return CheckpointTuple(place, checkpoint, {"step": 0}) if config["configurable"]["thread_id"] == "own" else None

    def put(self, *_):
        open(f"{DB}.saved", "w").close()

    put_writes = put


class Replies(BaseCache):
    def lookup(self, prompt, llm_string):
        return [Generation(text="kept")] if prompt == "old" else None

    def update(self, prompt, llm_string, return_val):
        open(f"{DB}.replies", "w").close()

    def clear(self, **_):
        pass


def homemade():
    def work(_):
        get_store().put(("notes",), "note", {"n": 1})
        model = FakeListLLM(responses=["new", "newer"], cache=Replies())
        counted = helper(FileSaver()).invoke({"log": []}, thread("own"))["log"]
        return {"log": [counted, get_store().get(("notes",), "note").value, *map(model.invoke, ("old", "q", "q"))]}

    return graph_of(work).compile(store=FileStore())


def reads_the_store(_):
    store = get_store()
    store.put(("new",), "k", {"n": len(store.search(("a",)))})
    return {"log": [store.get(("a",), "k4").value["n"], store.get(("new",), "k").value["n"], store.list_namespaces()]}


# The application compiles it with the saver and the Store of `opened`.
builder = graph_of(reads_the_store)


def asks_between():
    def work(_):
        get_store().put(("new",), "k", {"n": 7})
        get_store().delete(("a",), "k0")
        return {"log": [helper(saver).invoke({"log": []}, thread("helper"))["log"]]}

    def ask(_):
        interrupt("go on?")
        items = [get_store().get(("new",), "k").value, get_store().get(("a",), "k0"), get_store().get(("a",), "k4").key]
        return {"log": [*items, helper(saver).invoke({"log": []}, thread("helper"))["log"]]}

    from langgraph.store.sqlite import SqliteStore

    saver = SqliteSaver(sqlite3.connect(DB, check_same_thread=False))
    return graph_of(work, ask).compile(saver, store=SqliteStore(sqlite3.connect(DB, check_same_thread=False)))


def compute(_):
    with open(os.environ["TRACE"], "a") as trace:
        print("compute", file=trace)
    return {"log": [os.environ.get("CODE", "buggy")]}


def cached():
    inner = StateGraph(State).add_node(compute, cache_policy=CachePolicy()).add_edge(START, "compute").compile()
    twice = graph_of(lambda _: {"log": [inner.invoke({"log": []})["log"] for _ in range(2)]})
    return twice.compile(cache=SqliteCache(path=f"{DB}.cache"))


def with_a_transcript():
    from langgraph.channels.transcript import TranscriptChannel

    class Chat(TypedDict):
        messages: Annotated[list, TranscriptChannel(list)]

    chat = StateGraph(Chat).add_node("say", lambda _: {"messages": [("ai", "hi")]}).add_edge(START, "say")
    chat = chat.compile(InMemorySaver())
    return graph_of(
        lambda _: {"log": [len(chat.invoke({"messages": [("user", "hi")]}, thread("c"))["messages"]) for _ in range(2)]}
    )


async def main(name, stage):
    async with AsyncExitStack() as stack:
        graph = globals()[name]
        graph = await stack.enter_async_context(graph()) if name == "busy" else graph if name == "builder" else graph()
        saver, store = (graph.checkpointer, graph.store) if name == "busy" else await opened(stack)
        graph = graph.compile(store=store) if hasattr(graph, "compile") else graph
        graph = graph.copy(update={"checkpointer": saver})
        if stage == "start":
            await asyncio.to_thread(seed, store)
            for each in ("helper", "old"):
                await asyncio.to_thread(helper(saver).invoke, {"log": []}, thread(each))
        given, options = ({"log": []}, {"interrupt_before": ["work"]}) if stage == "start" else (None, {})
        if "async" in BACKEND:
            state = await graph.ainvoke(given, thread("t"), **options)
        else:
            state = graph.invoke(given, thread("t"), **options)
    print(json.dumps(state["log"]))


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))

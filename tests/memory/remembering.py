"""A program that uses a Store in every way, and prints all that it can see. It runs on LangGraph 0.6 too."""

import asyncio
import traceback
from typing import TypedDict

from langgraph.config import get_store
from langgraph.graph import START, StateGraph
from langgraph.store.base import BaseStore, GetOp, PutOp
from langgraph.store.base.batch import AsyncBatchedBaseStore
from langgraph.store.memory import InMemoryStore

ADA = ("users", "ada")


class State(TypedDict):
    city: str


class Wrapper(BaseStore):
    def __init__(self):
        self.inner = InMemoryStore()

    def batch(self, ops):
        print("batch of", type(ops).__name__)
        return self.inner.batch(ops)

    async def abatch(self, ops):
        return await self.inner.abatch(ops)


class Batched(AsyncBatchedBaseStore):
    def __init__(self):
        super().__init__()
        self.inner = InMemoryStore()

    async def abatch(self, ops):
        return await self.inner.abatch(ops)


def save(state):
    store = get_store()
    store.put(ADA, "profile", {"city": state["city"], "access_token": "q8Zr2LmX0pTw7Yc4", "pet": "Biscuit"})
    print(store.batch(op for op in [PutOp(ADA, "tmp", {"n": 1}), GetOp(ADA, "nothing")]))
    store.delete(ADA, key="tmp")
    try:
        store.put(("a.b",), "k", {})
    except ValueError:
        print([frame.name for frame in traceback.extract_tb(__import__("sys").exc_info()[2])][-2:])


def recall(state):
    store = get_store()
    print(store.get(ADA, "profile").value, [item.key for item in store.search(("users",), limit=3)])
    print(store.list_namespaces(prefix=("users",)))


async def save_async(state):
    store, own = get_store(), Batched()
    await asyncio.gather(store.aput(ADA, "a", {"n": 1}), store.aput(ADA, "b", {"n": 2}))
    await own.aput(ADA, "c", {"n": 3})
    print((await store.abatch([GetOp(ADA, "a")]))[0].value, (await own.aget(ADA, "c")).value)


def graph_of(store, *nodes):
    builder = StateGraph(State)
    builder.add_sequence(nodes)
    return builder.add_edge(START, nodes[0][0]).compile(store=store)


def main():
    inner = graph_of(None, ("recall", recall))
    for number, store in enumerate([InMemoryStore(), Wrapper()]):
        store.put(("outside",), "k", {})
        graph = graph_of(store, ("save", save), ("inner", inner))
        graph.invoke({"city": "Oslo"}, {"configurable": {"thread_id": f"sync-{number}"}})

    async def run():
        graph = graph_of(Batched(), ("save", save_async), ("threaded", save))
        await graph.ainvoke({"city": "Oslo"}, {"configurable": {"thread_id": "async"}})

    asyncio.run(run())


if __name__ == "__main__":
    main()

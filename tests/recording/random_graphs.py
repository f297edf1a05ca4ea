"""A program of seeded random graphs, which prints all that it sees of them. It needs only LangGraph 0.6.

random_graphs.py SEEDS [HISTORIES]            runs them, and writes what each saver then holds to that file
random_graphs.py SEEDS HISTORIES RECORDING    writes what LangGraph reads from a recording instead
"""

import asyncio
import json
import operator
import random
import re
import sqlite3
import sys
import threading
import traceback
import warnings
from collections import Counter
from typing import Annotated, TypedDict

from langchain_core.language_models.fake_chat_models import FakeListChatModel
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.config import get_config, get_stream_writer
from langgraph.func import entrypoint, task
from langgraph.graph import END, START, StateGraph, add_messages
from langgraph.types import Command, RetryPolicy, Send, interrupt

try:
    from langgraph.channels.delta import DeltaChannel

    NOTES = DeltaChannel(
        lambda notes, batches: [*notes, *(n for batch in batches for n in batch)], snapshot_frequency=3
    )
except ImportError:
    NOTES = operator.add

KINDS = ("plain", "plain", "model", "tool", "flaky", "subgraph", "sends", "parallel", "goto", "ask", "fail", "tasks")
WAYS = ("invoke", "stream", "batch", "ainvoke", "astream", "abatch", "astream_events", "thread", "abandon")
MODES = (["values"], ["updates", "custom"], ["debug"], ["messages", "updates"], ["checkpoints", "tasks"])


class State(TypedDict, total=False):
    log: Annotated[list, operator.add]
    notes: Annotated[list, NOTES]
    messages: Annotated[list, add_messages]
    count: int


@tool
def double(number: int) -> int:
    """Double it."""
    return 2 * number


@task
def square(number):
    return number * number


def node_of(kind, name, tries):
    def node(state):
        tries[name] += 1
        get_stream_writer()(name)
        seen = sorted(key for key, value in get_config()["configurable"].items() if value is not None)
        update = {"log": [f"{name}:{len(seen)}"], "notes": [name], "unknown": 1}
        if kind == "model":
            update["messages"] = [FakeListChatModel(responses=["ok"]).invoke([("user", name)], get_config())]
        elif kind == "tool":
            update["count"] = double.invoke({"number": state.get("count", 1)})
        elif kind == "flaky" and tries[name] % 2:
            raise ConnectionError(name)
        elif kind == "ask":
            update["log"] = [interrupt(name)]
        elif kind == "fail" and tries[name] == 1:
            raise ValueError(name)
        elif kind == "tasks":
            update["count"] = square(2).result() + square(3).result()
        return update

    return node


def graph_of(chance, tries, prefix="", **options):
    builder, last = StateGraph(State), [START]
    for number in range(chance.randint(1, 4)):
        kind, name = chance.choice(KINDS), f"{prefix}n{number}"
        names = [name, f"{name}b"] if kind == "parallel" else [name]
        if kind == "subgraph" and len(prefix) < 4:
            inner = graph_of(
                chance, tries, f"{name}_"[:3] + "s" * len(prefix), checkpointer=chance.choice([None, False, True])
            )
            builder.add_node(
                name, inner, retry_policy=RetryPolicy(initial_interval=0, jitter=False, retry_on=ValueError)
            )
        elif kind == "goto":
            builder.add_node(name, lambda _, name=name: Command(goto=f"{name}t", update={"count": 7}))
            builder.add_node(f"{name}t", node_of("plain", name, tries))
        else:
            for each in names:
                retries = RetryPolicy(initial_interval=0, jitter=False) if kind == "flaky" else None
                builder.add_node(each, node_of(kind, each, tries), retry_policy=retries)
        for source in last[:1] if kind == "sends" else ():
            builder.add_conditional_edges(source, lambda _, name=name: [Send(name, {"count": n}) for n in range(3)])
        for target in () if kind == "sends" else names:
            builder.add_edge(last if len(last) > 1 else last[0], target)
        last = [f"{name}t"] if kind == "goto" else names
    builder.add_edge(last[0], END)
    return builder.compile(**options)


def built(seed, saver):
    chance, tries = random.Random(seed), Counter()
    if seed % 10 == 9:

        @entrypoint(checkpointer=saver)
        def workflow(given, *, previous=None):
            return {"log": [square(3).result(), interrupt("go on?") if seed % 20 == 9 else None, previous]}

        return workflow, tries
    return graph_of(
        chance, tries, checkpointer=saver, interrupt_before=["n0"] if chance.random() < 0.1 else None
    ), tries


def call(graph, way, given, config, options, modes):
    streaming = {"stream_mode": modes, "subgraphs": True, **options}

    async def collected(chunks):
        return [chunk async for chunk in chunks]

    if way == "stream":
        return list(graph.stream(given, config, **streaming))
    if way == "abandon":
        chunks = graph.stream({"log": []}, config, stream_mode="values", **options)
        first = next(chunks, None)
        chunks.close()
        return first
    if way == "astream":
        return asyncio.run(collected(graph.astream(given, config, **streaming)))
    if way == "astream_events":
        events = asyncio.run(collected(graph.astream_events(given, config, **options)))
        return [(event["event"], event["name"], event["tags"], sorted(event["metadata"])) for event in events]
    if way == "thread":
        results = []
        thread = threading.Thread(target=lambda: results.append(seen(graph.invoke, given, config, **options)))
        thread.start()
        thread.join()
        return results
    result = getattr(graph, way)([given] if "batch" in way else given, config, **options)
    return asyncio.run(result) if way.startswith("a") else result


def without_ids(text):
    return re.sub(r"[0-9a-f-]{32,}|\d{4}-\d\d-\d\dT[\d:.+]+|0x[0-9a-f]+|1\d{9}\.\d+", "…", text)


def seen(function, *args, **options):
    """Tasks that run side by side may stream in either order."""
    try:
        result = function(*args, **options)
    except Exception:
        return without_ids(traceback.format_exc())
    return sorted(without_ids(repr(each)) for each in result) if isinstance(result, list) else without_ids(repr(result))


def histories(saver, graph, thread_id):
    """The root's as the graph reads it, and every namespace's rows."""
    config = {"configurable": {"thread_id": thread_id}}
    states = [
        (
            [each and each["configurable"]["checkpoint_id"] for each in (state.config, state.parent_config)],
            (state.created_at, state.metadata["step"], state.metadata.get("source"), state.next),
            sorted(state.values.items()) if isinstance(state.values, dict) else state.values,
            [(each.id, each.name, each.error, each.interrupts, each.result) for each in state.tasks],
        )
        for state in graph.get_state_history(config)
    ]
    rows = [
        (each.config["configurable"]["checkpoint_ns"], each.checkpoint["id"], sorted(map(repr, each.pending_writes)))
        for each in list(saver.list(config))
    ]
    return {"states": [*map(repr, states)], "rows": sorted(rows)}


def run(seed):
    chance = random.Random(-seed)
    saver = InMemorySaver() if seed % 3 else None
    graph, tries = built(seed, saver)
    config = {"configurable": {"thread_id": f"t{seed}"}, "recursion_limit": chance.choice([3, 25, 25, 25])}
    for turn in range(4):
        way, durability = chance.choice(WAYS), chance.choice([None, None, "sync", "async", "exit"])
        given = chance.choice([{"log": ["again"]}, Command(resume="yes"), None]) if turn else {"log": ["first"]}
        options = {"durability": durability} if durability else {}
        print(seed, way, seen(call, graph, way, given, config, options, chance.choice(MODES)), sorted(tries.items()))
        if chance.random() < 0.25:
            print(seed, "update", seen(graph.update_state, config, {"notes": ["edited"]}))
    print(seed, "state", seen(lambda: graph.get_state(config).values))
    return saver and histories(saver, graph, f"t{seed}")


def read(seed, path):
    saver = SqliteSaver(sqlite3.connect(path, check_same_thread=False))
    return histories(saver, built(seed, saver)[0], f"t{seed}") if seed % 3 else None


if __name__ == "__main__":
    warnings.simplefilter("always")
    first, _, last = sys.argv[1].partition("-")
    found = {seed: read(seed, sys.argv[3]) if sys.argv[3:] else run(seed) for seed in range(int(first), int(last))}
    for path in sys.argv[2:3]:
        with open(path, "w") as file:
            json.dump(found, file, indent=0)

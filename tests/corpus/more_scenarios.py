"""Scenarios that have no recorded file. The tests run them with whichever LangGraph is installed.

python more_scenarios.py OUT_DIR      writes them as make_corpus.py would, to try another release
"""

import contextlib
import operator
import pathlib
import sys
import time
from importlib.metadata import version
from typing import Annotated

from langchain_core.messages import AIMessage, HumanMessage, RemoveMessage
from langgraph.graph import END, START, StateGraph
from make_corpus import RELEASE, Chat, Log, approval_builder, build, chain, note
from typing_extensions import TypedDict

MORE = []


def scenario(status, since=(0, 2, 70)):
    def register(function):
        if since <= RELEASE:
            MORE.append((function, status))
        return function

    return register


def run(builder, saver, config, *inputs, ignoring=(), **options):
    graph = builder.compile(checkpointer=saver)
    for given in inputs or [{"log": []}]:
        with contextlib.suppress(*ignoring):
            graph.invoke(given, config, **options)
    return graph


def fail(state):
    time.sleep(0.1)  # LangGraph may drop the writes of a task that ends just as another fails
    raise ValueError("no")


def with_nodes(*names, **others):
    builder = StateGraph(Log)
    for name, node in {**{name: note(name) for name in names}, **others}.items():
        builder.add_node(name, node)
    return builder


@scenario("done", since=(0, 4, 8))
def deferred(saver, config):
    builder = with_nodes("a", "b", "b2")
    builder.add_node("last", note("last"), defer=True)
    builder.add_node("joined", note("joined"), defer=True)
    for source, target in [(START, "a"), (START, "b"), ("b", "b2"), ("a", "last"), (["a", "b"], "joined")]:
        builder.add_edge(source, target)
    return run(builder, saver, config)


@scenario("failed")
def join_that_is_never_written(saver, config):
    builder = with_nodes("a", "b", "other", target=fail)
    builder.add_conditional_edges(START, lambda _: ["target", "other"], ["target", "other", "a", "b"])
    builder.add_edge(["a", "b"], "target")
    return run(builder, saver, config, ignoring=[ValueError])


@scenario("done", since=(0,))
def odd_node_names(saver, config):
    builder = with_nodes("a+b", "検索 [x]", "c, d")
    builder.add_edge(START, "a+b")
    builder.add_edge(START, "検索 [x]")
    builder.add_edge(["a+b", "検索 [x]"], "c, d")
    builder.add_edge("c, d", END)
    return run(builder, saver, config, {"log": []}, {"log": ["again"]})


@scenario("done", since=(0,))
def node_that_writes_nothing(saver, config):
    return run(chain(Log, first=note("first"), quiet=lambda _: None, last=note("last")), saver, config)


@scenario("unfinished")
def recursion_limit(saver, config):
    from langgraph.errors import GraphRecursionError

    builder = with_nodes("again")
    builder.add_edge(START, "again")
    builder.add_conditional_edges("again", lambda _: "again")
    return run(builder, saver, {**config, "recursion_limit": 3}, ignoring=[GraphRecursionError])


@scenario("interrupted")
def parallel_questions(saver, config):
    from langgraph.types import interrupt

    builder = with_nodes("quick", one=lambda _: {"log": [interrupt("one?")]}, two=lambda _: {"log": [interrupt([2])]})
    for name in ("quick", "one", "two"):
        builder.add_edge(START, name)
    return run(builder, saver, config)


@scenario("interrupted")
def asks_twice(saver, config):
    from langgraph.types import Command, interrupt

    builder = chain(Log, ask=lambda _: {"log": [interrupt("first?"), interrupt("second?")]})
    return run(builder, saver, config, {"log": []}, Command(resume="a"))


@scenario("failed")
def fails_after_its_answer(saver, config):
    from langgraph.types import Command, interrupt

    builder = chain(Log, ask=lambda state: fail(interrupt("sure?")))
    return run(builder, saver, config, {"log": []}, Command(resume="yes"), ignoring=[ValueError])


@scenario("done", since=(0, 4))
def resumed_with_an_update(saver, config):
    from langgraph.types import Command, interrupt

    builder = chain(Log, draft=note("draft"), wait=lambda _: interrupt("go?") and None, send=note("send"))
    update = Command(resume="yes", update={"log": ["added"], "answer": "set"})
    return run(builder, saver, config, {"log": [], "answer": "old"}, update)


@scenario("done")
def edited_at_the_head(saver, config):
    graph = run(approval_builder(), saver, config)
    graph.update_state(config, {"answer": "by hand"}, as_node="approve")
    return graph


@scenario("done")
def new_input_while_waiting(saver, config):
    from langgraph.types import interrupt

    builder = chain(Log, ask=lambda state: {"answer": state.get("answer") or interrupt("well?")})
    return run(builder, saver, config, {"log": []}, {"answer": "given"})


@scenario("done")
def sends_to_subgraphs(saver, config):
    from langgraph.types import Send

    builder = with_nodes("split", inner=chain(Log, one=note("one"), two=note("two")).compile())
    builder.add_edge(START, "split")
    builder.add_conditional_edges("split", lambda _: [Send("inner", {"log": [str(n)]}) for n in range(3)])
    return run(builder, saver, config)


@scenario("done", since=(0, 4))
def subgraph_with_its_own_memory(saver, config):
    inner = chain(Log, one=note("one")).compile(checkpointer=True)
    return run(chain(Log, inner=inner), saver, config, {"log": []}, {"log": []})


@scenario("interrupted", since=(0, 6))
def waits_with_exit_durability(saver, config):
    builder = chain(Log, intake=note("intake"), team=approval_builder().compile())
    return run(builder, saver, config, durability="exit")


@scenario("done", since=(1, 3))
def error_handler(saver, config):
    builder = StateGraph(Log)
    builder.add_node("risky", fail, error_handler=lambda state: {"log": ["recovered"]})
    builder.add_edge(START, "risky")
    return run(builder, saver, config)


@scenario("done", since=(0, 3))
def nested_calls(saver, config):
    from langgraph.func import entrypoint, task
    from langgraph.types import Command, interrupt

    @task
    def double(number):
        return number * 2

    @task
    def quadruple(number):
        return double(double(number).result()).result()

    @entrypoint(checkpointer=saver)
    def total(numbers):
        results = [future.result() for future in [quadruple(number) for number in numbers]]
        return sum(results) + interrupt("add?")

    total.invoke([1, 2], config)
    total.invoke(Command(resume=100), config)
    return total


def delta_graph(frequency):
    from langgraph.types import Overwrite

    def folding(reducer, kind):
        return Annotated[kind, DeltaChannel(lambda v, writes: reduce(reducer, writes, v), snapshot_frequency=frequency)]

    class Deltas(TypedDict):
        messages: folding(add_messages, list)
        log: folding(operator.add, list)
        notes: folding(operator.or_, dict)
        total: folding(operator.add, int)

    def work(state):
        turn = len(state["messages"])
        return {"messages": [AIMessage(f"reply {turn}")], "log": [turn], "notes": {f"n{turn}": None}, "total": turn}

    def tidy(state):
        resets = {2: Overwrite(["reset"]), 4: {"__overwrite__": ["again"]}, 6: {"type": "__overwrite__", "value": []}}
        dropped = [RemoveMessage(id=state["messages"][0].id)] if len(state["messages"]) == 6 else []
        return {"log": resets.get(len(state["messages"]), ["kept"]), "messages": dropped}

    builder = StateGraph(Deltas)
    for name, node in {"work": work, "also": lambda _: {"log": ["also"]}, "tidy": tidy}.items():
        builder.add_node(name, node)
    for source, target in [(START, "work"), (START, "also"), (["work", "also"], "tidy")]:
        builder.add_edge(source, target)
    return builder


DeltaMessages = None
if RELEASE >= (1, 3):
    from functools import reduce

    from langgraph.channels.delta import DeltaChannel
    from langgraph.graph.message import add_messages

    class DeltaMessages(TypedDict):
        messages: Annotated[list, DeltaChannel(lambda messages, writes: reduce(add_messages, writes, messages))]


def turns(count):
    return [{"messages": [HumanMessage(f"turn {n}")]} for n in range(count)]


@scenario("done", since=(1, 3))
def deltas_with_snapshots(saver, config):
    return run(delta_graph(3), saver, config, *turns(5))


@scenario("done", since=(1, 3))
def deltas_without_snapshots(saver, config):
    return run(delta_graph(1000), saver, config, *turns(4))


@scenario("done", since=(1, 3))
def deltas_saved_on_exit(saver, config):
    return run(delta_graph(7), saver, config, *turns(5), durability="exit")


@scenario("done", since=(1, 3))
def deltas_forked(saver, config):
    graph = run(delta_graph(1000), saver, config, *turns(2))
    before_tidy = [state for state in graph.get_state_history(config) if state.next == ("tidy",)]
    graph.invoke(None, before_tidy[1].config)
    graph.invoke(None, graph.update_state(before_tidy[0].config, {"log": ["edit"]}, as_node="tidy"))
    graph.update_state(config, {"messages": [AIMessage("at the head")]}, as_node="tidy")
    return graph


@scenario("done", since=(1, 3))
def moved_to_a_delta_channel(saver, config):
    run(chain(Chat, work=lambda _: {"messages": [AIMessage("before")]}), saver, config, *turns(1))
    return run(delta_graph(1000), saver, config, *turns(2))


if __name__ == "__main__":
    build(pathlib.Path(sys.argv[1], f"more-{version('langgraph')}.sqlite"), MORE)

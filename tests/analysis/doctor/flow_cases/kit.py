"""Declaring a case, and wiring small graphs."""

import contextlib
import operator
from importlib.metadata import version
from typing import Annotated, Any, NamedTuple

from langgraph.errors import GraphRecursionError, InvalidUpdateError
from langgraph.graph import END, START, StateGraph, add_messages
from langgraph.types import Command
from typing_extensions import TypedDict

RELEASE = tuple(int(n) for n in version("langgraph").split(".")[:3])
SYNC = {"durability": "sync"} if RELEASE >= (0, 6) else {}


class State(TypedDict, total=False):
    messages: Annotated[list, add_messages]
    log: Annotated[list, operator.add]
    text: str
    n: int
    ok: bool
    items: Any


class Case(NamedTuple):
    """What is expected is each finding as `rule`, as `rule?` for info, or as `rule~` for info that a race decides."""

    name: str
    # Takes a saver and a config.
    write: Any
    from_rows: list
    # With a recording.
    exact: list
    # Each is in some finding's message, from the rows of the current release.
    words: tuple


CASES = []


def case(from_rows="", exact=None, words=(), since=(0,)):
    def register(write, suffix="", also=()):
        if since <= RELEASE:
            expected = (sorted([*each.split(), *also]) for each in (from_rows, from_rows if exact is None else exact))
            CASES.append(Case(write.__name__ + suffix, write, *expected, words))
        return write

    return register


def graph_case(*expected, given=None, turns=True, inside=True, **options):
    """A function that gives a builder. It runs by itself, in three turns, and as a subgraph."""

    def register(build):
        def placed(suffix, make, times):
            def write(saver, config):
                graph = make().compile(checkpointer=saver)
                for _ in range(times):
                    invoke(graph, given or {"n": 0}, config)

            write.__name__ = build.__name__
            case(*expected, **options)(write, suffix)

        placed("", build, 1)
        if turns:
            placed(" on each turn", build, 3)
        if inside:
            placed(" in a subgraph", lambda: around(build()), 1)
        return build

    return register


def invoke(graph, given, config, **options):
    with contextlib.suppress(GraphRecursionError, InvalidUpdateError, LookupError):
        graph.invoke(given, {**config, "recursion_limit": 24}, **{**SYNC, **options})


def around(builder):
    inner = builder.compile()
    return wired(START, "team", team=lambda state, config: inner.invoke(state, config) and {"ok": True})


def wired(*edges, schema=State, **nodes):
    """Each two of `edges` are a source and a target. A node that is not given logs its name."""
    builder, pairs = StateGraph(schema), list(zip(edges[::2], edges[1::2], strict=True))
    named = [name for source, target in pairs for name in (*(source if isinstance(source, list) else [source]), target)]
    for name in dict.fromkeys([*named, *nodes]):
        if name not in (START, END):
            node = nodes.get(name) or (lambda _, name=name: {"log": [name]})
            builder.add_node(name, **(node if isinstance(node, dict) else {"action": node}))
    for source, target in pairs:
        builder.add_edge(source, target)
    return builder


def routed(builder, source, router, targets=None):
    builder.add_conditional_edges(source, router, targets)
    return builder


def jumping(goto, to, **update):
    """Old releases refuse a node that nothing is declared to reach."""
    return {"action": lambda _: Command(goto=goto, update=update or {"ok": True}), "destinations": tuple(to)}


def deferred(name):
    return {"action": lambda _: {"log": [name]}, "defer": True}


def fail(_):
    raise KeyError("card")

"""Graphs to stop in, for any Python and LangGraph that lgi supports. `python program.py DB` writes their threads."""

import asyncio
import functools
import operator
import os
import pdb
import sys
import time
from contextlib import suppress
from typing import Annotated, TypedDict

from langchain_core.runnables import RunnableLambda
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.func import entrypoint, task
from langgraph.graph import END, START, StateGraph
from langgraph.types import Command, RetryPolicy, Send, interrupt

IS_WRITING = __name__ == "__main__"


class State(TypedDict, total=False):
    n: int
    text: str
    seen: Annotated[list, operator.add]


def chain(**nodes):
    return StateGraph(State).add_sequence(list(nodes.items())).add_edge(START, next(iter(nodes)))


def helper(n):
    return n * 2


def add(state):
    total = state["n"] + 1
    print("adding")
    return {"n": total}


def double(state):
    doubled = helper(state["n"])
    return {"n": doubled}


def again(state):
    return "add" if state["n"] < 10 else END


def loop():
    return chain(add=add, double=double).add_conditional_edges("double", again)


def plain_decorator(function):
    def inner(*args):
        return function(*args)

    return inner


def wrapping_decorator(function):
    @functools.wraps(function)
    def timed(state):
        return function(state)

    return timed


class Counter:
    def __call__(self, state):
        return {"n": state["n"] + 1}  # called

    def method(self, state):
        return {"n": state["n"] + 1}  # method


def scaled(state, by):
    return {"n": state["n"] + by}  # partial


@wrapping_decorator
def wrapped(state):
    """A docstring is not a line to stop on."""
    return {"n": state["n"] + 1}  # wrapped


@plain_decorator
def decorated(state):
    return {"n": state["n"] + 1}  # decorated


def made_with(increment):
    def node(state):
        return {"n": increment(state["n"]) // 2 + 1}  # made

    return node


def piped(state):
    return state["n"]  # piped


def kinds():
    return chain(
        called=Counter(),
        method=Counter().method,
        partial=functools.partial(scaled, by=1),
        wrapped=wrapped,
        decorated=decorated,
        anonymous=lambda state: {"n": state["n"] + 1},  # anonymous
        made=made_with(helper),
        piped=RunnableLambda(piped) | (lambda n: {"n": n + 1}),
    )


async def fetch(state):
    before = state["n"]
    await asyncio.sleep(0.01)
    return {"n": before + 1}


def waiting():
    graph = chain(fetch=fetch, double=double).compile()
    graph.step_timeout = 1
    return graph


def work(job):
    item = job["item"]
    if item == "bad":
        time.sleep(0.3)  # so that the others have finished
        raise ValueError(f"no {item} items")
    return {"seen": [item]}


def fanned():
    def spread(state):
        return [Send("work", {"item": item}) for item in state["text"].split()]

    return StateGraph(State).add_node(work).add_conditional_edges(START, spread, ["work"])


def nested():
    return chain(add=add, inner=chain(double=double, deepest=fanned().compile()).compile())


async def hasty(state):
    if not IS_WRITING:
        raise ValueError("too soon")


def slow(state):
    return {"seen": ["slow"]}


def beside():
    return StateGraph(State).add_node(hasty).add_node(slow).add_edge(START, "hasty").add_edge(START, "slow")


def divide(state):
    divisor = state["n"] - 1
    return {"n": ratio(10, divisor)}


def ratio(top, bottom):
    import fractions

    return fractions.Fraction(top, bottom)


def failing():
    return chain(divide=divide)


def stubborn(state):
    try:
        return {"n": state["n"] + 1}
    except BaseException:
        print("swallowed")
        raise RuntimeError("again") from None


def retried():
    builder = StateGraph(State).add_node(stubborn, retry_policy=RetryPolicy(retry_on=Exception, initial_interval=0))
    return builder.add_edge(START, "stubborn")


def ask(state):
    answer = interrupt("sure?")
    return {"text": answer}


def asking():
    return chain(ask=ask, add=add)


def pause(state):
    before = state["n"]
    if not IS_WRITING:
        breakpoint()
    return {"n": before + 1}


def trace(state):
    if not IS_WRITING:
        pdb.set_trace()
    return {"n": state["n"] + 1}


def pausing():
    return chain(pause=pause, trace=trace)


def stop_in(job):
    if not IS_WRITING:
        breakpoint()
    return {"seen": [job]}


def crowd():
    builder = StateGraph(State).add_node(stop_in).add_node(add).add_edge("stop_in", "add")
    return builder.add_conditional_edges(START, lambda _: [Send("stop_in", job) for job in "ab"], ["stop_in"])


def spin(state):
    spins = 0
    print("spinning")
    while not IS_WRITING and spins >= 0:
        spins += 1


def sleep(state):
    time.sleep(print("sleeping") or (0 if IS_WRITING else 600))  # one line, so that Ctrl+C finds no next


def spinning():
    return chain(spin=spin).add_node(slow).add_edge(START, "slow")


def sleeping():
    return chain(sleep=sleep)


@task
def square(number):
    return number * number


@task
def invert(number):
    return 1 / number


def functional(checkpointer=None):
    @entrypoint(checkpointer=checkpointer)
    def flow(state):
        squares = [square(number).result() for number in (2, 3, 4)]
        return invert(sum(squares) * state["n"]).result()

    return flow


def compiled(build, saver):
    if build is functional:
        return functional(saver)
    graph = build()
    return graph.compile(saver) if isinstance(graph, StateGraph) else graph.copy({"checkpointer": saver})


class Saver(SqliteSaver):
    """An old release's AsyncSqliteSaver does not work with today's aiosqlite."""

    async def aget_tuple(self, *args):
        return self.get_tuple(*args)

    async def aput(self, *args):
        return self.put(*args)

    async def aput_writes(self, *args, **options):
        return self.put_writes(*args, **options)


def write(path):
    runs = [(build, "", {"n": 1}) for build in (loop, kinds, failing, retried, pausing, crowd, spinning, sleeping)]
    runs += [(functional, "", {"n": 1}), (functional, "-failed", {"n": 0}), (asking, "-waiting", {"n": 1})]
    runs += [(fanned, "", {"text": "a b c"}), (fanned, "-failed", {"text": "a bad c"})]
    runs += [(nested, "", {"n": 1, "text": "a b"}), (nested, "-failed", {"n": 1, "text": "a bad"})]
    runs += [(loop, "-escapes", {"n": 9, "text": "\x1b]0;title\x07"})]
    runs += [(asking, "", {"n": 1}), (asking, "", Command(resume="yes"))]
    with Saver.from_conn_string(path) as saver:
        for build, suffix, given in runs:
            with suppress(ValueError, ZeroDivisionError):
                compiled(build, saver).invoke(given, {"configurable": {"thread_id": build.__name__ + suffix}})
        compiled(loop, saver).invoke({"n": 1}, {"configurable": {"thread_id": "loop-exit"}}, durability="exit")
        for build in (waiting, beside):
            graph = compiled(build, saver).copy({"step_timeout": None})
            asyncio.run(graph.ainvoke({"n": 1}, {"configurable": {"thread_id": build.__name__}}))


if IS_WRITING:
    write(os.path.abspath(sys.argv[1]))

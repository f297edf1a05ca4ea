"""A graph for each thread, as it was and, with NEW set, after a change. It needs only LangGraph 0.6.

changes.py [DATABASE]     runs each
"""

import operator
import os
import random
import sqlite3
import sys
import time
import uuid
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Annotated, Any, TypedDict

from langchain_core.language_models.chat_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.config import get_store
from langgraph.func import entrypoint, task
from langgraph.graph import END, START, StateGraph, add_messages
from langgraph.store.memory import InMemoryStore
from langgraph.types import Command, interrupt

NEW = bool(os.environ.get("NEW"))
STORE = InMemoryStore()


class State(TypedDict, total=False):
    messages: Annotated[list, add_messages]
    log: Annotated[list, operator.add]
    n: int
    value: Any


def note(name):
    with open(os.environ["TRACE"], "a") as trace:
        print(name, file=trace)
    return f"{name} {random.SystemRandom().randrange(10**6)}"


class Model(BaseChatModel):
    @property
    def _llm_type(self):
        return "fresh"

    def _generate(self, *args, **kwargs):
        return ChatResult(generations=[ChatGeneration(message=AIMessage(note("model")))])


@tool
def research(topic: str) -> str:
    """It calls a model itself."""
    return Model().invoke(topic).content


def say(rule):
    return lambda state: {"messages": [Model().invoke([("system", f"You help.\n{rule}"), *state["messages"]])]}


def add(state):
    return {"n": state["n"] + 1}


def add_more(state):
    return {"n": state["n"] + 1 + NEW}


def ask(_):
    return {"log": [interrupt("First?"), interrupt("Second?")]}


def fail(_):
    raise LookupError("no such order")


def made_up(_):
    now, ids = datetime.now(), [str(uuid.uuid4()), uuid.uuid4(), f"T-{uuid.uuid4().hex[:8]}", {uuid.uuid4().hex}]
    times = [now, now.isoformat(), time.time(), now + timedelta(days=30, minutes=7)]
    return {"value": {"ids": ids, "times": times, str(uuid.uuid4()): 1}, "messages": [("ai", f"It is {now}.")]}


def remember(state):
    known = [item.value["n"] for item in get_store().search(("facts",))]
    get_store().put(("facts",), str(state["n"]), {"n": state["n"]})
    return {"value": known}


def line(*actions, **options):
    builder, last = StateGraph(State), START
    for name, action in zip("abcd", actions, strict=False):
        builder.add_node(name, action).add_edge(last, name)
        last = name
    return builder.compile(store=STORE, **options)


def routed(limit):
    builder = StateGraph(State).add_node("a", add).add_edge(START, "a")
    return builder.add_conditional_edges("a", lambda state: "a" if state["n"] < limit else END).compile()


@task
def double(n):
    return 2 * n + NEW


@entrypoint()
def function(given):
    return [double(given["n"]).result(), interrupt("Go on?")]


def turn(n=0):
    return {"messages": [("user", f"turn {n}")], "n": n}


def answered(*answers):
    return [turn(), *(Command(resume=answer) for answer in answers)]


def edit(values, inside=False):
    def update(made, config):
        place = made.get_state(config, subgraphs=True).tasks[0].state.config if inside else config
        made.update_state(place, values)

    return update


def by_id(made, config):
    made.invoke(Command(resume={made.get_state(config).interrupts[0].id: "y"}), config)


def go_back(made, config):
    made.invoke(None, made.update_state(list(made.get_state_history(config))[1].config, {"n": 50}))


# Each gives its graph and what is sent to it, and says the rule of the finding and some words in it.
THREADS = {
    "prompt": (lambda: line(say("Be rude." if NEW else "Be kind.")), [turn()], "changed-request", "Be rude"),
    "logic": (lambda: line(add, add_more, add), [turn()], "changed-state", "After 'b', the state differs. n was 2"),
    "route": (lambda: routed(2 if NEW else 3), [turn()], "changed-route", "went to 'a', and now goes to the end"),
    "longer": (lambda: routed(9999 if NEW else 3), [turn()], "changed-route", "went to the end, and now goes to 'a'"),
    "error": (lambda: line(add, fail if NEW else add), [turn()], "new-error", "'b' now raises LookupError"),
    "other-error": (lambda: line(add, (lambda _: 1 / 0) if NEW else fail), [turn()], "new-error", "ZeroDivision"),
    "middle-turn": (
        lambda: line(lambda state: {"value": NEW and state["n"] == 1}),
        [turn(0), turn(1), turn(2)],
        *("changed-state", "value was false"),
    ),
    "inner": (lambda: line(line(add_more, lambda _: {"n": 0})), [turn()], "changed-state", "in 'a'"),
    "after-answers": (lambda: line(ask, add_more), answered("x", "y"), "changed-state", "n was 1"),
    "after-an-edit": (
        lambda: line(add, lambda state: {"value": NEW and state["n"] == 7}, interrupt_before=["b"]),
        [turn(), edit({"n": 7}), None],
        *("changed-state", "value"),
    ),
    "new-question": (lambda: line(ask if NEW else add), [turn()], "changed-question", "'a' now stops to ask"),
    "unguarded": (
        lambda: line(lambda _: {"value": NEW or bool(interrupt("Sure?"))}),
        answered("yes"),
        *("changed-question", "no longer asks"),
    ),
    "reworded": (lambda: line(lambda _: interrupt(f"Sure? {NEW}")), [turn()], "changed-question", "another question"),
    "guarded": (lambda: line(add, add, interrupt_before=["b"] * NEW), [turn()], "changed-route", "breakpoint"),
    "functional": (lambda: function, answered("yes"), "changed-state", "differs"),
    "dies": (lambda: line(lambda _: os._exit(3) if NEW else None), [turn()], "unchecked", "exited with status 3"),
    "hangs": (lambda: line(lambda _: time.sleep(600 * NEW)), [turn()], "unchecked", "--timeout"),
    "chat": (lambda: line(say("Be kind."), add), [turn(0), turn(1), turn(2)], None, None),
    "waits": (lambda: line(say("Be kind."), line(ask)), answered("x"), None, None),
    "made-up": (lambda: line(made_up, say("Be kind.")), [turn(), turn()], None, None),
    "random": (lambda: line(lambda _: {"value": {"took": random.random(), "n": 1}}, add), [turn()], None, None),
    "fixed": (lambda: line(add, say("Be kind.") if NEW else fail, add), [turn()], None, None),
    "still-fails": (lambda: line(add, fail), [turn(), turn(1)], None, None),
    "same-answers": (lambda: line(add, line(ask)), answered("x", "x"), None, None),
    "lost-answer": (lambda: line(ask, add), [*answered("x"), by_id], "not-replayed", "up to step 1"),
    "breakpoints": (
        lambda: line(add, line(add, add, interrupt_before=["b"]), add, interrupt_after=["a"]),
        [turn(), None, None],
        None,
        None,
    ),
    "command": (
        lambda: line(add, lambda _: {"value": interrupt("?")}, add),
        [turn(), Command(resume="y", update={"n": 5})],
        None,
        None,
    ),
    "goto": (lambda: line(add, add), [turn(), Command(update={"n": 5}, goto="b")], None, None),
    "inner-edit": (
        lambda: line(line(add, add, interrupt_before=["b"]), add),
        [turn(), edit({"n": 7}, True), None],
        None,
        None,
    ),
    "went-back": (lambda: line(add, say("Be kind."), add), [turn(), go_back], None, None),
    "memory": (
        lambda: line(line(lambda s: {"value": [*s.get("value", ()), 1]}, checkpointer=True)),
        [turn(), turn(), turn()],
        None,
        None,
    ),
    "store": (lambda: line(remember), [turn(0), turn(1), turn(2)], None, None),
    "long": (lambda: routed(40), [turn()], None, None),
}
# A plain file lacks the results of calls that are in no message.
RECORDED = {
    "call-in-a-tool": (lambda: line(lambda _: {"value": research.invoke("x")}), [turn()], None, None),
    "call-dropped": (
        lambda: line(lambda _: (NEW or research.invoke("x")) and None),
        [turn()],
        "changed-request",
        "no longer calls 'research'.",
    ),
}


def graph(config):
    return {**THREADS, **RECORDED}[config["configurable"]["thread_id"]][0]()


def run_all(saver, threads):
    for name, (build, inputs, *_) in threads.items():
        made = build().copy({"checkpointer": saver})
        config = {"configurable": {"thread_id": name}, "recursion_limit": 99}
        for given in inputs:
            with suppress(LookupError):
                given(made, config) if callable(given) else made.invoke(given, config)


if __name__ == "__main__":
    saver = SqliteSaver(sqlite3.connect(sys.argv[1], check_same_thread=False)) if sys.argv[1:] else InMemorySaver()
    run_all(saver, {**THREADS, **RECORDED})

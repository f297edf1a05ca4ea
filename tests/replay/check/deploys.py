"""A graph for each thread, as it was and, with NEW set, as it is about to be deployed. It needs only LangGraph 0.6.

deploys.py DATABASE     leaves each thread waiting, unfinished or failed
"""

import dataclasses
import enum
import operator
import os
import sqlite3
import sys
from contextlib import suppress
from typing import Annotated, Any, TypedDict

from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.func import entrypoint, task
from langgraph.graph import START, StateGraph
from langgraph.types import Send, interrupt
from pydantic import BaseModel, ConfigDict, Field, computed_field

NEW = bool(os.environ.get("NEW"))
ASK = "confirm" if NEW else "ask"


class State(TypedDict, total=False):
    log: Annotated[list, operator.add]
    value: Any


def note(name):
    with open(os.environ["TRACE"], "a") as trace:
        print(name, file=trace)


def work(_):
    note("work")
    return {"log": ["worked"]}


def ask(_):
    note("ask")
    return {"log": [interrupt("May I?")]}


def fail(_):
    raise ConnectionError("down")


def line(*nodes, state=State):
    builder, last = StateGraph(state), START
    for name, action in nodes:
        builder.add_node(name, action).add_edge(last, name)
        last = name
    return builder


def holding(value):
    return line(("work", lambda _: {"value": value()}), ("ask", ask))


if not NEW:

    @dataclasses.dataclass
    class Moved:
        n: int


class Colour(enum.Enum):
    RED = "crimson" if NEW else "red"


Point = dataclasses.make_dataclass("Point", ["x", "z" if NEW else "y"])
Point.__module__ = __name__


class Order(BaseModel):
    total: int
    if NEW:
        currency: str


class Aliased(BaseModel):
    model_config = ConfigDict(extra="forbid")
    order_id: str = Field(alias="orderId")
    scratch: int = Field(exclude=True)

    @computed_field
    def twice(self) -> str:
        return self.order_id * 2


class Strict(BaseModel):
    log: Annotated[list, operator.add] = []
    value: int if NEW else str = 0


class Grown(BaseModel):
    log: Annotated[list, operator.add] = []
    value: Any = None
    if NEW:
        tenant: str


class Lenient(BaseModel):
    log: Annotated[list, operator.add] = []
    value: Any = None
    if NEW:
        tenant: str = "none"


class Job(BaseModel):
    value: int if NEW else str


def sending(target, arg, action=ask, state=State, **options):
    builder = line(("work", work), state=state).add_node(target, action, **options)
    return builder.add_conditional_edges("work", lambda _: [Send(target, arg), Send(target, arg)])


def joining(sources, end="merge"):
    builder = line(("left", work), ("right", ask)).add_node(end, work)
    return builder.add_edge(sources, end)


def beside(name="work", after="next", **options):
    builder = line(("ask", ask)).add_node(name, work).add_edge(START, name)
    return builder.add_node(after, work, **options).add_edge(name, after)


def nested(inner, name="team"):
    return line((name, line(("desk", inner.compile())).compile()))


HIDDEN = {"inner": line(("draft", work), (ASK, ask)).compile()}


@task
def errand():
    return 1


def function(_):
    errand().result()
    return interrupt("May I?")


def renamed_function(_):
    return function(_)


def deferred():
    builder = line(("work", work), ("ask", ask)).add_node("tidy" if NEW else "last", work, defer=True)
    return builder.add_edge("work", "tidy" if NEW else "last")


# Each gives its builder, and says the rule of its one finding and some words in it.
GRAPHS = {
    "renamed": (lambda: line(("work", work), (ASK, ask)), "missing-node", "'ask', which is next"),
    "only-node": (lambda: line((ASK, ask)), "missing-node", "may be another graph's"),
    "failed": (lambda: line(("work", work), (ASK, fail)), "missing-node", "'ask'"),
    "breakpoint": (lambda: line(("work", work), (ASK, work)), "missing-node", "'ask'"),
    "sent": (lambda: sending(ASK, {}), "missing-node", "a Send"),
    "join-end": (lambda: joining(["left", "right"], "gather" if NEW else "merge"), "missing-node", "a join"),
    "join-order": (lambda: joining(["right", "left"] if NEW else ["left", "right"]), "changed-join", "'left' had"),
    "chosen": (lambda: beside(after="then" if NEW else "next"), "missing-node", "'next', which is to run afterwards"),
    "deferred": (deferred, "missing-node", "'last'"),
    "deep": (lambda: nested(line(("work", work), (ASK, ask))), "missing-node", "'ask'"),
    "outer": (lambda: nested(line(("ask", ask)), "crew" if NEW else "team"), "missing-node", "'team'"),
    "hidden": (lambda: line(("call", lambda state: HIDDEN["inner"].invoke(state))), "missing-node", "'ask'"),
    "entrypoint": (lambda: entrypoint()(renamed_function if NEW else function), "restarted-task", "start afresh"),
    "retyped": (lambda: line(("work", lambda _: {"value": "a"}), ("ask", ask), state=Strict), "invalid-state", "value"),
    "required": (lambda: line(("work", work), ("ask", ask), state=Grown), "invalid-state", "tenant: Field required"),
    "input": (
        lambda: line(("work", lambda _: {"value": "a"})).add_node(ask, input_schema=Job).add_edge("work", "ask"),
        *("invalid-state", "valid Job"),
    ),
    "argument": (lambda: sending("ask", {"value": "a"}, input_schema=Job), "invalid-state", "Send to 'ask'"),
    "later": (lambda: sending("ask", {}, state=Grown), "invalid-state", "tenant"),
    "moved": (lambda: holding(lambda: {"deep": [Moved(1)]}), "missing-class", "Moved is no longer"),
    "moved-in-a-send": (lambda: sending("ask", NEW or {"value": Moved(1)}), "missing-class", "Moved"),
    "enum": (lambda: holding(lambda: Colour.RED), "invalid-state", "Colour"),
    "dataclass": (lambda: holding(lambda: Point(1, 2)), "invalid-state", "'y'"),
    "model": (lambda: holding(lambda: Order(total=1)), "invalid-state", "currency"),
    "finished": (lambda: line(("work", work), (ASK, work)), None, None),
    "passed": (lambda: line(("labour" if NEW else "work", work), ("ask", ask)), None, None),
    "defaulted": (lambda: line(("work", work), ("ask", ask), state=Lenient), None, None),
    "aliased": (lambda: holding(lambda: Aliased(orderId="a", scratch=1)), None, None),
    "same-join": (lambda: joining(["left", "right"]), None, None),
}


def graph(config):
    return GRAPHS[config["configurable"]["thread_id"]][0]()


def run_all(saver):
    for name, (build, *_) in GRAPHS.items():
        made = build()
        guards = {"interrupt_before": [ASK]} if name == "breakpoint" else {}
        made = made.compile(saver, **guards) if isinstance(made, StateGraph) else made.copy({"checkpointer": saver})
        with suppress(ConnectionError):
            made.invoke({"log": [], "value": "a"}, {"configurable": {"thread_id": name}})


if __name__ == "__main__":
    run_all(SqliteSaver(sqlite3.connect(sys.argv[1], check_same_thread=False)))

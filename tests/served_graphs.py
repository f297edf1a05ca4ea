"""Graphs for a real `langgraph dev` to serve. No model is called."""

import dataclasses
import datetime
import decimal
import enum
import fractions
import operator
from typing import Annotated, TypedDict

from langchain_core.messages import AIMessage
from langchain_core.tools import tool
from langgraph.channels import DeltaChannel
from langgraph.channels.transcript import TranscriptChannel
from langgraph.config import get_store
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from langgraph.types import Send, interrupt
from pydantic import BaseModel


@tool
def weather(city: str) -> str:
    """Report a city's weather."""
    get_store().put(("users", "ada"), "last_city", {"city": city})
    return f"18 C and clear in {city}"


def model(state):
    last, n = state["messages"][-1], len(state["messages"])
    if last.type == "tool":
        return {"messages": [AIMessage(f"It is {last.content}.", id=f"ai-{n}")]}
    call = {"name": "weather", "args": {"city": last.content.split()[-1].rstrip("?")}, "id": f"call-{n}"}
    return {"messages": [AIMessage("", tool_calls=[call], id=f"ai-{n}")]}


agent = (
    StateGraph(MessagesState)
    .add_node(model)
    .add_node("tools", ToolNode([weather]))
    .add_edge(START, "model")
    .add_conditional_edges("model", tools_condition)
    .add_edge("tools", "model")
    .compile()
)


class Log(TypedDict):
    log: Annotated[list, operator.add]


def chain(state=Log, **nodes):
    return StateGraph(state).add_sequence(list(nodes.items())).add_edge(START, next(iter(nodes))).compile()


def say(word):
    return lambda state: {"log": [word]}


def charge(state):
    raise ValueError("card declined")


review = chain(draft=say("draft"), approve=lambda state: {"log": [interrupt({"question": "Send it?"})]})
nested = chain(plan=say("plan"), review=review, send=say("send"))
failing = chain(reserve=say("reserve"), charge=charge)
linear = chain(a=say("a"), b=say("b"), c=say("c"))
fanout = (
    StateGraph(Log)
    .add_node("work", lambda item: {"log": [item["n"]]})
    .add_conditional_edges(START, lambda state: [Send("work", {"n": n}) for n in range(3)], ["work"])
    .compile()
)


def extend(old, batches):
    return [*old, *(item for batch in batches for item in batch)]


class Delta(TypedDict):
    log: Annotated[list, DeltaChannel(extend, snapshot_frequency=3)]


delta = chain(Delta, a=say("a"), b=say("b"), c=say("c"), d=say("d"))


class Colour(enum.Enum):
    RED = "red"


class Order(BaseModel):
    item: str
    count: int


@dataclasses.dataclass
class Point:
    x: int
    y: int


class Typed(TypedDict):
    data: dict


def build(state):
    data = {
        "order": Order(item="tea", count=2),
        "point": Point(1, 2),
        "colour": Colour.RED,
        "raw": b"\x00\xff",
        "when": datetime.datetime(2026, 1, 2, tzinfo=datetime.UTC),
        "price": decimal.Decimal("1.50"),
        "tags": {"x"},
    }
    get_store().put(("typed",), "objects", data)
    return {"data": data}


typed = chain(Typed, build=build)
pickled = chain(Typed, divide=lambda state: {"data": {"share": fractions.Fraction(1, 3)}})


class Talk(TypedDict):
    messages: Annotated[list, TranscriptChannel]


def reword(state):
    return {"messages": [AIMessage("Hello.", id="reply")]}


transcript = chain(Talk, reply=lambda state: {"messages": [AIMessage("Hi.", id="reply")]}, reword=reword)

"""A refund desk that needs an API key. Tests copy it into a project of their own, and change its text.

shop.py MESSAGE [DATABASE]
"""

import operator
import os
import random
import sqlite3
import sys
import uuid
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any, TypedDict

from langchain_core.language_models.chat_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import END, START, StateGraph, add_messages
from langgraph.prebuilt import ToolNode
from langgraph.runtime import Runtime
from langgraph.types import Command, interrupt

API_KEY = os.environ["SHOP_API_KEY"]
POLICY = "Refund only what was delivered."
TOTALS = {"A100": 4999}
ROUTES = {"approve": "pay", "reject": END}


class State(TypedDict, total=False):
    messages: Annotated[list, add_messages]
    log: Annotated[list, operator.add]
    order: str
    decision: str
    refund: int
    receipt: Any


@dataclass
class Context:
    fee: int


def note(name):
    with open(os.environ["TRACE"], "a") as trace:
        print(name, file=trace)


class Model(BaseChatModel):
    @property
    def _llm_type(self):
        return "shop"

    def _generate(self, messages, *args, **kwargs):
        note("model")
        call = {"name": "get_total", "args": {"order": messages[-1].content[-4:]}, "id": uuid.uuid4().hex}
        reply = AIMessage("", tool_calls=[call]) if messages[-1].type == "human" else AIMessage(str(random.random()))
        return ChatResult(generations=[ChatGeneration(message=reply)])


@tool
def get_total(order: str) -> int:
    """An order's total."""
    note("get_total")
    return TOTALS[order]


def agent(state, config):
    prompt = f"You work for {config['configurable']['shop']}.\n{POLICY}\nIt is {datetime.now():%Y-%m-%d %H:%M:%S}."
    return {"messages": [Model().invoke([("system", prompt), *state["messages"]])]}


def sign_off(state):
    return {"decision": interrupt({"approve": state["messages"][-2].content})}


def pay(state, runtime: Runtime[Context]):
    refund = int(state["messages"][-2].content) - runtime.context.fee
    receipt = {"id": uuid.uuid4(), "at": datetime.now(), "took": random.random(), "in": Path(__file__).parent / "out"}
    return {"refund": refund, "receipt": receipt, "messages": [Model().invoke([("system", f"Say {refund}.")])]}


def thank(state):
    return {"messages": [Model().invoke([("system", "Thank them.")])], "log": [f"{Path(__file__).parent}/sent"]}


builder = StateGraph(State, context_schema=Context).add_node(agent).add_node(pay).add_node(thank)
builder.add_node("tools", ToolNode([get_total], handle_tool_errors=False))
builder.add_node("review", StateGraph(State).add_node(sign_off).add_edge(START, "sign_off").compile())
builder.add_edge(START, "agent").add_edge("tools", "agent").add_edge("pay", "thank")
builder.add_conditional_edges("agent", lambda state: "tools" if state["messages"][-1].tool_calls else "review")
builder.add_conditional_edges("review", lambda state: ROUTES[state["decision"]])

if __name__ == "__main__":
    saver = SqliteSaver(sqlite3.connect(sys.argv[2], check_same_thread=False)) if sys.argv[2:] else InMemorySaver()
    graph, config = builder.compile(saver), {"configurable": {"thread_id": "ann", "shop": "Acme", "api_key": API_KEY}}
    with suppress(Exception):
        for given in ({"messages": [("user", sys.argv[1])]}, Command(resume="approve")):
            graph.invoke(given, config, context=Context(fee=99))
    if sys.argv[2:]:
        saver.conn.close()

"""An approval desk whose threads all wait for an answer.

python waiting_threads.py write DB THREADS
python waiting_threads.py get_state DB THREADS
"""

import sqlite3
import sys
from contextlib import closing
from typing import Annotated

from langchain_core.messages import AIMessage
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, StateGraph, add_messages
from langgraph.types import interrupt
from pydantic import BaseModel


class Order(BaseModel):
    number: int
    total: int


class State(BaseModel):
    messages: Annotated[list, add_messages]
    order: Order | None = None
    decision: str = ""


def look_up(state):
    return {"order": Order(number=len(state.messages), total=4999), "messages": [AIMessage("I found it. " * 20)]}


def approve(state):
    return {"decision": interrupt({"refund": state.order.total})}


def pay(state):
    return {"messages": [AIMessage(state.decision)]}


builder = StateGraph(State).add_sequence([look_up, approve, pay]).add_edge(START, "look_up")

if __name__ == "__main__":
    action, path, threads = sys.argv[1:]
    with closing(sqlite3.connect(path, check_same_thread=False)) as connection:
        connection.execute("PRAGMA synchronous = OFF")
        graph = builder.compile(SqliteSaver(connection))
        for number in range(int(threads)):
            config = {"configurable": {"thread_id": f"order-{number}", "user": f"user-{number}"}}
            if action == "write":
                graph.invoke({"messages": [("user", f"Please refund order {number}.")]}, config)
            else:
                assert graph.get_state(config).next == ("approve",)

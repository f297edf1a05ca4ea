"""Programs to record: `recorded_programs.py chat|short SAVER COUNT`. SAVER is a file, `memory` or `none`."""

import sqlite3
import sys

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, SystemMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, MessagesState, StateGraph

TEXT = "The order left the warehouse on Monday and should arrive within the week. " * 6


class Instant(BaseChatModel):
    """Calls the tool until the conversation has this many messages."""

    length: int

    @property
    def _llm_type(self):
        return "instant"

    def _generate(self, messages, stop=None, run_manager=None, **kwargs):
        number = len(messages)
        calls = [{"name": "look_up", "args": {"order": number}, "id": f"call-{number}"}] * (number < self.length)
        return ChatResult(generations=[ChatGeneration(message=AIMessage(f"{number} {TEXT}", tool_calls=calls))])


@tool
def look_up(order: int) -> str:
    """Find an order."""
    return f"{order} {TEXT}"


def agent(length, saver):
    model = Instant(length=length)

    def reply(state):
        return {"messages": [model.invoke([SystemMessage("You answer for a shop."), *state["messages"]])]}

    def tools(state):
        return {"messages": [look_up.invoke(call) for call in state["messages"][-1].tool_calls]}

    def route(state):
        return "tools" if state["messages"][-1].tool_calls else "__end__"

    builder = StateGraph(MessagesState).add_node(reply).add_node(tools).add_edge(START, "reply")
    return builder.add_conditional_edges("reply", route).add_edge("tools", "reply").compile(saver)


def replayed():
    """Its model's replies come from the past, so its length does not matter."""
    return agent(0, None)


def main(shape, where, count):
    savers = {"none": lambda: None, "memory": InMemorySaver}
    saver = savers[where]() if where in savers else SqliteSaver(sqlite3.connect(where, check_same_thread=False))
    graph = agent(count if shape == "chat" else 4, saver)
    for number in range(1 if shape == "chat" else count):
        config = {"configurable": {"thread_id": f"t{number}"}, "recursion_limit": count + 10}
        graph.invoke({"messages": [("user", f"Where is order {number}?")]}, config)


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], int(sys.argv[3]))

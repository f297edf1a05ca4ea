"""A support agent on a provider's real client. The environment stands for changes to its code."""

import os
import sys
import time
import uuid

from langchain.agents import create_agent
from langchain.agents.middleware import ModelRetryMiddleware
from langchain.chat_models import init_chat_model
from langchain_core.tools import tool
from langgraph.graph import START, MessagesState, StateGraph
from pydantic import BaseModel

RULE = os.environ.get("RULE", "Be brief.")
PROMPT = f"You are Acme's support.\n{RULE}\nIt is {time.strftime('%Y-%m-%d %H:%M:%S')}. Session {uuid.uuid4()}."


def note(text):
    with open(os.environ["TRACE"], "a") as trace:
        print(text, file=trace)


@tool
def get_order(order_id: str) -> str:
    """Look an order up."""
    note("get_order")
    return f"{order_id} was delivered"


class Order(BaseModel):
    order_id: str


model = init_chat_model(os.environ["MODEL"], base_url=os.environ["PROVIDER_URL"], max_retries=0)
retry = ModelRetryMiddleware(max_retries=1, retry_on=(Exception,), initial_delay=0, on_failure="error")
agent = create_agent(model, [get_order], system_prompt=PROMPT, middleware=[retry])


def extract(state):
    order = model.with_structured_output(Order, method="function_calling").invoke(state["messages"])
    found = get_order.invoke({"order_id": os.environ.get("PREFIX", "") + order.order_id})
    return {"messages": [("ai", found + "".join(chunk.text for chunk in model.stream("Sign off.")))]}


by_hand = StateGraph(MessagesState).add_node(extract).add_edge(START, "extract").compile()

if __name__ == "__main__":
    for _ in globals()[sys.argv[1]].stream({"messages": [("user", sys.argv[2])]}, stream_mode=sys.argv[3]):
        pass

"""Real LangChain and deepagents agents, on scripted models. A word in the user's message picks what goes wrong."""

import random
import time
import uuid
from contextlib import suppress
from typing import Any

from deepagents import create_deep_agent
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.tools import tool
from langgraph.errors import GraphRecursionError

from tests.helpers import saver_at

# LangGraph may drop the writes of a task that ends just as another fails.
SLOW_FAILURE = 0.3


class Scripted(BaseChatModel):
    """`script` takes the user's last message and the number of replies since, and gives the next reply."""

    script: Any

    @property
    def _llm_type(self):
        return "scripted"

    def bind_tools(self, *args, **kwargs):
        return self

    def _generate(self, messages, stop=None, run_manager=None, **kwargs):
        asked = max(place for place, message in enumerate(messages) if message.type == "human")
        reply = self.script(messages[asked].text, sum(message.type == "ai" for message in messages[asked:]))
        reply.usage_metadata = {"input_tokens": 10, "output_tokens": 2, "total_tokens": 12}
        return ChatResult(generations=[ChatGeneration(message=reply)])


def calling(*calls):
    return AIMessage("", tool_calls=[{"name": name, "args": args, "id": uuid.uuid4().hex} for name, args in calls])


def prose(length, seed):
    words = random.Random(seed).choices(["anode", "solid", "cells", "price", "power", "grids"], k=length // 6)
    return "\n".join(" ".join(words[start : start + 12]) for start in range(0, len(words), 12))


@tool
def get_order(order_id: str) -> str:
    """Look up an order."""
    if order_id == "BAD":
        time.sleep(SLOW_FAILURE)
        raise ConnectionError("orders-db: connection refused")
    return f"{order_id} was delivered"


@tool
def get_policy(topic: str) -> str:
    """Read a policy."""
    return prose(20_000, topic) if topic.startswith("chat") else "Refunds within 30 days."


@tool
def refund(order_id: str) -> str:
    """Refund an order."""
    return "refunded"


@tool
def web_search(query: str) -> str:
    """Search the web."""
    if "toolerr" in query:
        time.sleep(SLOW_FAILURE)
        raise TimeoutError("search API timed out")
    return prose(20_000 if "long" in query else 200, query)


ORDER, POLICY = ("get_order", {"order_id": "A1"}), ("get_policy", {"topic": "refund"})


def _shop_script(asked, replies):
    if "loop" in asked or "pingpong" in asked:
        return calling(POLICY if "pingpong" in asked and replies % 2 else ORDER)
    if "badarg" in asked and replies < 2:
        return calling(ORDER if "recovers" in asked and replies else ("get_order", {"id": replies}))
    if replies:
        return AIMessage("That is all.")
    if "refund" in asked:
        return calling(("refund", {"order_id": "A1"}), ("refund", {"order_id": "B2"}))
    if "chat" in asked:
        return calling(("get_policy", {"topic": asked}))
    return calling(("get_order", {"order_id": "BAD"}) if "toolerr" in asked else ORDER, POLICY)


def shop(saver, middleware=(), **options):
    approval = HumanInTheLoopMiddleware({"refund": {"allowed_decisions": ["approve", "reject"]}})
    model, tools = Scripted(script=_shop_script), [get_order, get_policy, refund]
    return create_agent(model, tools, middleware=[*middleware, approval], checkpointer=saver, **options)


def researcher_script(asked, replies):
    if "long" in asked and replies < 8:
        return calling(("web_search", {"query": f"{asked} {replies}"}))
    if replies == 0:
        return calling(("web_search", {"query": asked}), ("web_search", {"query": "prices"}))
    if replies == 1 and "big" in asked:
        return calling(("write_file", {"file_path": f"/{asked}.md", "content": prose(20_000, asked)}))
    return AIMessage(prose(30_000, asked) if "wordy" in asked else "Found it.")


def _lead_script(asked, replies):
    path = f"/report {asked}.md" if "big" in asked else "/report.md"
    if replies == 0:
        topics = [asked, "rivals"] if "two" in asked else [asked]
        return calling(*(("task", {"description": f"Study {t}", "subagent_type": "researcher"}) for t in topics))
    if replies == 1:
        report = f"{prose(20_000 if 'big' in asked else 400, asked)}\nCost is 100 USD"
        return calling(("write_file", {"file_path": path, "content": report}))
    if replies == 2:
        return calling(("edit_file", {"file_path": path, "old_string": "100 USD", "new_string": "80 USD"}))
    return AIMessage("The report is ready.")


def deep(saver, search=web_search, researcher=None, **options):
    made = {"system_prompt": "Study.", "model": Scripted(script=researcher_script), "tools": [search]}
    subagent = {"name": "researcher", "description": "Studies.", **({"runnable": researcher} if researcher else made)}
    model = Scripted(script=_lead_script)
    return create_deep_agent(
        model, [refund], subagents=[subagent], interrupt_on={"refund": True}, checkpointer=saver, **options
    )


def ask(path, build, *messages, limit=60, durability=None, **options):
    """One turn a message, in the thread `t`. The failures that the scripts cause are left in the database."""
    with saver_at(path) as saver:
        agent = build(saver, **options)
        for message in messages:
            with suppress(ConnectionError, TimeoutError, GraphRecursionError):
                agent.invoke(
                    {"messages": [{"role": "user", "content": message}]},
                    {"configurable": {"thread_id": "t"}, "recursion_limit": limit},
                    durability=durability,
                )
    return path

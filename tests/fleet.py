"""A service's database: several tenants' conversations, with the tokens and failures that were really made."""

import itertools
from contextlib import suppress

from langchain_core.messages import AIMessage, ToolMessage
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.types import Command, interrupt

from tests.helpers import on

KEY = "sk-proj-Zx81kQ7vLm20PaT5wYc3RbN9dHs4UeG6fJo1"
FORMULA = '=HYPERLINK("http://example.com")'
# Dollars for a million tokens: in, read from the cache, and out.
PRICES = {"gpt-4o": (2.5, 1.25, 10), "gpt-4o-mini": (0.15, 0.075, 0.6)}


class Service:
    def __init__(self, saver):
        # Each as its thread, node, model, and tokens in, cached and out.
        self.replies = []
        self._numbers = itertools.count(1)
        team = StateGraph(MessagesState).add_node("expert", self._expert).add_edge(START, "expert").compile()
        graph = StateGraph(MessagesState).add_node("model", self._model).add_node("tools", self._tools)
        graph.add_node("team", team).add_edge(START, "model").add_edge("tools", "model")
        self.graph = graph.add_conditional_edges("model", self._route).compile(checkpointer=saver)

    def ask(self, thread, text, tenant, durability="sync"):
        metadata = {"tenant": tenant, "user_id": len(thread), "api_key": KEY}
        with suppress(ConnectionError):
            self.graph.invoke(
                {"messages": [("user", text)]}, on(thread) | {"metadata": metadata}, durability=durability
            )

    def _reply(self, config, node, model, **fields):
        number = next(self._numbers)
        read, cached, written = 1000 * number, 100 * number, 10 * number
        self.replies.append((config["configurable"]["thread_id"], node, model, read, cached, written))
        usage = {"input_tokens": read, "output_tokens": written, "total_tokens": read + written}
        usage["input_token_details"] = {"cache_read": cached}
        about = {"model_name": model}
        return {
            "messages": [AIMessage("Done.", id=f"r{number}", usage_metadata=usage, response_metadata=about, **fields)]
        }

    def _model(self, state, config):
        last = state["messages"][-1]
        wanted = last.type == "human" and "order" in last.content
        calls = [{"name": "lookup", "args": {"q": last.content}, "id": f"c{next(self._numbers)}"}] if wanted else []
        return self._reply(config, "model", "acme-1" if "my own" in last.content else "gpt-4o", tool_calls=calls)

    def _expert(self, state, config):
        return self._reply(config, "team|expert", "gpt-4o-mini")

    def _tools(self, state):
        call = state["messages"][-1].tool_calls[0]
        asked = call["args"]["q"]
        if "down" in asked:
            raise ConnectionError("orders-db: connection refused")
        if "approve" in asked:
            interrupt("May I?")
        status = "error" if "missing" in asked else "success"
        return {"messages": [ToolMessage("A1", tool_call_id=call["id"], status=status)]}

    def _route(self, state):
        last, before = state["messages"][-1], state["messages"][-2]
        return "tools" if last.tool_calls else "team" if "expert" in before.content else END


def serve(saver):
    service = Service(saver)
    service.ask("plain", "hello", "acme")
    service.ask("plain", "my order", "acme")
    service.ask("nested", "an expert, please", "acme")
    service.ask("nested", "the expert again", "acme")
    service.ask("forked", "my order", "acme")
    service.graph.invoke(None, service.graph.update_state(_first_step(service, "forked"), None))
    service.ask("approved", "approve my order", "globex")
    service.graph.invoke(Command(resume="yes"), on("approved"), durability="sync")
    service.ask("failed", "order, while it is down", "globex")
    service.ask("missing", "a missing order", "globex")
    service.ask("on-exit", "my order", "globex", durability="exit")
    service.ask("own", f"{FORMULA} my own model, with {KEY}", "initech")
    return service.replies


def _first_step(service, thread):
    return next(each.config for each in service.graph.get_state_history(on(thread)) if each.metadata["step"] == 0)


def cost_of(replies):
    def cost(model, read, cached, written):
        plain, from_cache, output = PRICES[model]
        return ((read - cached) * plain + cached * from_cache + written * output) / 1e6

    return sum(cost(*reply[2:]) for reply in replies)

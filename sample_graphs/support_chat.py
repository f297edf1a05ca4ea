"""A support chat with a scripted model. Its channels overwrite, add and merge, and one tool updates the state."""

import operator
import uuid
from collections.abc import Sequence
from typing import Annotated, Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage, ToolMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.runnables import Runnable
from langchain_core.tools import InjectedToolCallId, tool
from langchain_core.utils.function_calling import convert_to_openai_tool
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import InjectedState, ToolNode, tools_condition
from langgraph.types import Command

from sample_graphs.common import Graph, Saver, on_thread

SYSTEM_PROMPT = """You are the support agent of Harbour Parcels. Be brief, and never guess where an order is.
This message is about: {intent}"""


class Support(MessagesState):
    intent: str
    actions: Annotated[list[str], operator.add]
    profile: dict[str, Any]


@tool
def track_order(order: str) -> str:
    """Say where an order is."""
    return f"Order {order} left the Leeds depot this morning and arrives on Thursday."


@tool
def change_address(
    street: str,
    profile: Annotated[dict[str, Any], InjectedState("profile")],
    tool_call_id: Annotated[str, InjectedToolCallId],
) -> Command[Any]:
    """Change the customer's delivery address."""
    moved = {**profile, "address": {**profile["address"], "street": street}}
    reply = ToolMessage(f"Deliveries now go to {street}.", tool_call_id=tool_call_id)
    return Command(update={"profile": moved, "actions": ["address changed"], "messages": [reply]})


def classify(state: Support) -> dict[str, Any]:
    said = str(state["messages"][-1].content)
    intent = "address" if "moved to" in said else "tracking" if "order" in said else "other"
    return {"intent": intent, "actions": [f"classified as {intent}"]}


def scripted_reply(messages: list[BaseMessage], intent: str) -> AIMessage:
    """It depends on the prompt alone, so a replay gives the same answers."""
    said, call_id = str(messages[-1].content), f"call-{len(messages)}"
    if isinstance(messages[-1], ToolMessage):
        return AIMessage(f"{said} Is there anything else?")
    if intent == "tracking":
        return AIMessage(
            "", tool_calls=[{"name": "track_order", "args": {"order": said.split()[-1].strip("?")}, "id": call_id}]
        )
    if intent == "address":
        street = said.partition("moved to ")[2].strip(".")
        return AIMessage("", tool_calls=[{"name": "change_address", "args": {"street": street}, "id": call_id}])
    return AIMessage("Hello! I can track an order or change your address.")


class ScriptedModel(BaseChatModel):
    """Stands in for a provider's model, so that the sample needs no key."""

    model: str = "scripted-1"
    temperature: float = 0

    @property
    def _llm_type(self) -> str:
        return "scripted"

    @property
    def _identifying_params(self) -> dict[str, Any]:
        return {"model": self.model, "temperature": self.temperature}

    def bind_tools(self, tools: Sequence[Any], **options: Any) -> Runnable[Any, Any]:
        return self.bind(tools=[convert_to_openai_tool(each) for each in tools], **options)

    def _generate(self, messages: list[BaseMessage], *_: Any, **__: Any) -> ChatResult:
        system, *said = messages
        reply = scripted_reply(said, intent=str(system.content).split()[-1])
        read, written = 80 + sum(len(message.content) for message in said) // 4, 12 + len(reply.content) // 4
        reply.usage_metadata = {"input_tokens": read, "output_tokens": written, "total_tokens": read + written}
        reply.id = str(uuid.uuid4())
        return ChatResult(generations=[ChatGeneration(message=reply)])


TOOLS = [track_order, change_address]
MODEL = ScriptedModel().bind_tools(TOOLS)


def model(state: Support) -> dict[str, Any]:
    system = SystemMessage(SYSTEM_PROMPT.format(intent=state["intent"]))
    return {"messages": [MODEL.invoke([system, *state["messages"]])]}


def build(checkpointer: Saver = None) -> Graph:
    builder = StateGraph(Support).add_node(classify).add_node(model)
    builder.add_node("tools", ToolNode(TOOLS))
    builder.add_edge(START, "classify").add_edge("classify", "model").add_edge("tools", "model")
    return builder.add_conditional_edges("model", tools_condition).compile(checkpointer)


def run(checkpointer: Saver) -> None:
    graph, config = build(checkpointer), on_thread("support-chat")
    profile = {"plan": "plus", "address": {"street": "4 Mill Lane", "city": "York"}, "contact": {"by": "email"}}
    graph.invoke({"messages": [HumanMessage("Hi, can you help with a delivery?")], "profile": profile}, config)
    for said in ("Where is order A-1042?", "I have moved to 27 Harbour Street."):
        graph.invoke({"messages": [HumanMessage(said)]}, config)

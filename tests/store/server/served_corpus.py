"""The corpus's graphs, for a real `langgraph dev` to serve. A scenario's are NAME_0, NAME_1 and so on."""

import time
import warnings
from contextlib import suppress
from pathlib import Path
from unittest.mock import patch

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.tools import tool
from langgraph.graph import MessagesState
from langgraph.prebuilt import create_react_agent
from langgraph.pregel import Pregel
from make_corpus import SCENARIOS, Log, chain, note
from more_scenarios import MORE

RUNNABLE = [(run, status) for run, status in (*SCENARIOS, *MORE) if run.__name__ != "deep_agent"]


def graphs_of(scenario):
    """Found by going through the scenario with nothing run."""
    found = {}
    noting = patch.object(Pregel, "invoke", lambda graph, *_, **__: found.setdefault(id(graph), graph))
    editing = patch.object(Pregel, "update_state", side_effect=ValueError)
    with noting, editing, suppress(ValueError):  # it asked for a history or an edit, which take a saver
        scenario(None, {"configurable": {"thread_id": "none"}})
    return {f"{scenario.__name__}_{number}": graph for number, graph in enumerate(found.values())}


class TwoCities(BaseChatModel):
    @property
    def _llm_type(self):
        return "scripted"

    def bind_tools(self, tools, **options):
        return self

    def _generate(self, messages, stop=None, run_manager=None, **options):
        calls = [{"name": "weather", "args": {"city": city}, "id": city} for city in ("Oslo", "Bergen")]
        reply = AIMessage("Clear.") if messages[-1].type == "tool" else AIMessage("", tool_calls=calls)
        return ChatResult(generations=[ChatGeneration(message=reply)])


def weather(city: str) -> str:
    """Report a city's weather."""
    return f"Clear in {city}"


def subagent(city: str) -> str:
    """Ask a graph, which nothing but this call names."""
    return _RESEARCH.invoke({"messages": [city]})["messages"][-1].content


def look_up(state):
    return {"messages": [AIMessage(f"Studied {state['messages'][0].content}")]}


_RESEARCH = chain(MessagesState, agent=look_up, own=lambda state: {}).compile(name="researcher")


def gate(name):
    """A node that waits until a test makes that file."""

    def wait(state):
        deadline = time.monotonic() + 120
        while not Path(__file__).with_name(name).exists() and time.monotonic() < deadline:
            time.sleep(0.05)
        return {"log": [name]}

    return wait


GRAPHS = {name: graph for scenario, _ in RUNNABLE for name, graph in graphs_of(scenario).items()}
GRAPHS["gated"] = chain(Log, first=note("first"), wait=gate("gate-1"), wait_more=gate("gate-2")).compile()
with warnings.catch_warnings(action="ignore"):  # its successor is in a package that the server lacks
    GRAPHS["react"] = create_react_agent(TwoCities(), [weather])
    GRAPHS["delegating"] = create_react_agent(TwoCities(), [tool("weather")(subagent)])
globals().update(GRAPHS)

"""A research team: a subgraph fans out with Send, and a person approves the report. One worker can fail."""

import contextlib
import operator
import time
from typing import Annotated, TypedDict

from langgraph.graph import START, StateGraph
from langgraph.types import Send, interrupt

from sample_graphs.common import Graph, Saver, on_thread

FINDINGS = {
    "papers": "Field trials report three units of heat per unit of power at 0 °C.",
    "news": "Installations rose for a fifth year.",
    "forums": "Owners mostly ask about noise.",
}


class Research(TypedDict, total=False):
    topic: str
    sources: list[str]
    notes: Annotated[list[str], operator.add]
    report: str
    approved: bool


class Assignment(TypedDict):
    source: str


def plan(state: Research) -> Research:
    return {"sources": ["papers", "news", "patents" if "patent" in state["topic"] else "forums"]}


def worker(state: Assignment) -> Research:
    if state["source"] not in FINDINGS:
        time.sleep(0.2)  # a slow failure, so that the other workers have finished
        raise ConnectionError(f"{state['source']} search answered 429 Too Many Requests")
    return {"notes": [f"{state['source']}: {FINDINGS[state['source']]}"]}


def write(state: Research) -> Research:
    return {"report": "\n".join([state["topic"].capitalize(), *(f"- {note}" for note in state["notes"])])}


def approve(state: Research) -> Research:
    return {"approved": interrupt({"question": "Publish this report?", "report": state["report"]}) == "yes"}


def build(checkpointer: Saver = None) -> Graph:
    team = StateGraph(Research).add_node(worker).add_node(write).add_edge("worker", "write")
    team.add_conditional_edges(
        START, lambda state: [Send("worker", {"source": s}) for s in state["sources"]], ["worker"]
    )
    builder = StateGraph(Research).add_node(plan).add_node("team", team.compile()).add_node(approve)
    return builder.add_edge(START, "plan").add_edge("plan", "team").add_edge("team", "approve").compile(checkpointer)


def run(checkpointer: Saver) -> None:
    graph = build(checkpointer)
    graph.invoke({"topic": "heat pumps in cold climates"}, on_thread("research-waiting"))
    with contextlib.suppress(ConnectionError):
        graph.invoke({"topic": "heat pump patents"}, on_thread("research-failed"))

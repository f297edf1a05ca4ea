"""One job done twice: with the whole document in the state, and with only its id."""

from collections import Counter
from typing import TypedDict

from langgraph.graph import START, StateGraph

from sample_graphs.common import Graph, Saver, on_thread

PARTS = ("pump", "valve", "filter", "belt", "pump", "sensor", "pump")
LIBRARY = {
    "maintenance-log": "\n".join(
        f"Day {day}: inspected the {PARTS[day % len(PARTS)]} on line {day % 4 + 1}; wear is {day * 37 % 100}%."
        for day in range(1, 4001)
    )
}


class Job(TypedDict, total=False):
    document_id: str
    document: str
    entries: int
    parts: dict[str, int]
    worn: int
    summary: str


def text_of(state: Job) -> str:
    return state.get("document") or LIBRARY[state["document_id"]]


def load(state: Job) -> Job:
    return {"document": LIBRARY[state["document_id"]]}


def count_entries(state: Job) -> Job:
    return {"entries": len(text_of(state).splitlines())}


def count_parts(state: Job) -> Job:
    return {"parts": dict(Counter(entry.split()[4] for entry in text_of(state).splitlines()))}


def find_wear(state: Job) -> Job:
    return {"worn": sum(int(entry.split()[-1].strip("%.")) > 90 for entry in text_of(state).splitlines())}


def summarise(state: Job) -> Job:
    return {
        "summary": f"{state['entries']} inspections of {len(state['parts'])} parts; {state['worn']} found heavy wear."
    }


def build(checkpointer: Saver = None, carry_document: bool = True) -> Graph:
    builder = StateGraph(Job).add_sequence([count_entries, count_parts, find_wear, summarise])
    if carry_document:
        builder.add_node(load).add_edge(START, "load").add_edge("load", "count_entries")
    else:
        builder.add_edge(START, "count_entries")
    return builder.compile(checkpointer)


def build_by_id() -> Graph:
    return build(carry_document=False)


def run(checkpointer: Saver) -> None:
    for thread_id, carry_document in (("document-in-state", True), ("document-by-id", False)):
        build(checkpointer, carry_document).invoke({"document_id": "maintenance-log"}, on_thread(thread_id))

"""Parse, process, format: three nodes in a row on a TypedDict."""

from typing import TypedDict

from langgraph.graph import START, StateGraph

from sample_graphs.common import Graph, Saver, on_thread


class Readings(TypedDict, total=False):
    raw: str
    numbers: list[float]
    stats: dict[str, float]
    report: str


def parse(state: Readings) -> Readings:
    return {"numbers": [float(part) for part in state["raw"].split(",")]}


def process(state: Readings) -> Readings:
    numbers = state["numbers"]
    return {"stats": {"low": min(numbers), "high": max(numbers), "mean": sum(numbers) / len(numbers)}}


def format_report(state: Readings) -> Readings:
    return {"report": "{low} to {high} °C, {mean:.1f} °C on average".format_map(state["stats"])}


def build(checkpointer: Saver = None) -> Graph:
    builder = StateGraph(Readings).add_sequence([("parse", parse), ("process", process), ("format", format_report)])
    return builder.add_edge(START, "parse").compile(checkpointer)


def run(checkpointer: Saver) -> None:
    build(checkpointer).invoke({"raw": "18.5, 21, 23.5, 19"}, on_thread("pipeline"))

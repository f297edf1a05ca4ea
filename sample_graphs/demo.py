"""Runs every sample into one database."""

import inspect
import sqlite3
from contextlib import closing

from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.checkpoint.sqlite import SqliteSaver
from langsmith import tracing_context

from sample_graphs import document_job, pipeline, refine_loop, research_team, support_chat, travel_planner

# The last is the newest thread, which the TUI opens on.
SAMPLES = (pipeline, document_job, travel_planner, refine_loop, research_team, support_chat)
GRAPHS = {
    "pipeline": "sample_graphs.pipeline:build",
    "document-in-state": "sample_graphs.document_job:build",
    "document-by-id": "sample_graphs.document_job:build_by_id",
    "trip-planner": "sample_graphs.travel_planner:build",
    "refine-loop": "sample_graphs.refine_loop:build",
    "research-waiting": "sample_graphs.research_team:build",
    "research-failed": "sample_graphs.research_team:build",
    "support-chat": "sample_graphs.support_chat:build",
}


def write_demo(path: str) -> None:
    # The user's own tracing settings must not send the samples anywhere.
    with closing(sqlite3.connect(path, check_same_thread=False)) as connection, tracing_context(enabled=False):
        saver = SqliteSaver(connection, serde=_serializer())
        for sample in SAMPLES:
            sample.run(saver)


def _serializer() -> JsonPlusSerializer:
    """Recent releases warn about a class that is not on their list, and earlier ones have no list."""
    if "allowed_msgpack_modules" not in inspect.signature(JsonPlusSerializer).parameters:
        return JsonPlusSerializer()
    return JsonPlusSerializer(allowed_msgpack_modules=[(travel_planner.__name__, name) for name in ("Trip", "Budget")])

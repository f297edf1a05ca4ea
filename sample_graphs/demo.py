"""Runs every sample into one database."""

import inspect
import sqlite3
from contextlib import closing

from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.checkpoint.sqlite import SqliteSaver
from langsmith import tracing_context

from inspector.api.record import record_apart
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


class Tour:
    """Leads through the whole loop: find the bad step, stop in it, edit, replay, compare, and replay for free."""

    def __init__(self) -> None:
        self._has_replayed = False

    def hint(self, thread_id: str, ns: str, field: tuple[str | int, ...], is_replay: bool) -> str:
        self._has_replayed |= is_replay
        if is_replay and thread_id == "support-chat":
            return "Tour 7/7: offline, no model or tool runs. q quits, and says how to keep a test."
        if is_replay:
            return "Tour 5/7: c compares this run with the original. Then Esc, back to the demo."
        if self._has_replayed:
            if thread_id != "support-chat":
                return "Tour 6/7: press 1, and go up to support-chat, which has a model and tools."
            return "Tour 6/7: Calls shows each prompt. On an earlier step, r replays for free."
        if thread_id != "research-failed":
            return "Tour 1/7: another thread failed. Press D for the doctor, then Enter."
        if ns:
            return "Tour 2/7: d stops pdb in worker[2]. To see who sent it 'patents', press h, k."
        if field == ("sources",):
            return "Tour 3/7: plan chose it. Press 4, l to open sources, then j to [2], 'patents'."
        if field != ("sources", 2):
            return "Tour 3/7: plan chose it. Press 4, then j down to sources [2], 'patents'."
        return "Tour 4/7: press e, type forums, then Enter to preview and Enter to run."


def record_demo(path: str) -> None:
    with record_apart(path, ["lgi", "demo"]):
        run_samples(InMemorySaver())


def write_demo(path: str) -> None:
    """As a plain checkpoint file."""
    with closing(sqlite3.connect(path, check_same_thread=False)) as connection:
        run_samples(SqliteSaver(connection))


def run_samples(saver: BaseCheckpointSaver[str]) -> None:
    saver.serde = _serializer()
    with tracing_context(enabled=False):  # the user's own tracing settings must not send the samples anywhere
        for sample in SAMPLES:
            sample.run(saver)


def _serializer() -> JsonPlusSerializer:
    """Recent releases warn about a class that is not on their list, and earlier ones have no list."""
    if "allowed_msgpack_modules" not in inspect.signature(JsonPlusSerializer).parameters:
        return JsonPlusSerializer()
    return JsonPlusSerializer(allowed_msgpack_modules=[(travel_planner.__name__, name) for name in ("Trip", "Budget")])

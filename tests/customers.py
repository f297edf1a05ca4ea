"""A shop's threads over three days, for two tenants and two releases, written by the real LangGraph."""

import time
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from typing import TypedDict
from unittest import mock

from langgraph.checkpoint.base import id as ids
from langgraph.graph import START, StateGraph
from langgraph.types import Command, interrupt

API_KEY = "sk-proj-4f9aZ0c81b7d4e55a2c3d9e8f1b6"


class Order(TypedDict, total=False):
    text: str
    paid: bool


@contextmanager
def written_at(moment):
    """Checkpoint ids hold the time, and lgi goes by them."""
    shift = int(datetime.fromisoformat(moment).replace(tzinfo=UTC).timestamp() * 1e9) - time.time_ns()
    clock = mock.Mock(time_ns=lambda: time.time_ns() + shift)
    with mock.patch.object(ids, "time", clock), mock.patch.object(ids, "_last_v6_timestamp", None):
        yield


class Shop:
    def __init__(self, saver):
        self.error = None
        builder = StateGraph(Order).add_sequence([("approve", self._approve), ("charge", self._charge)])
        self.graph = builder.add_edge(START, "approve").compile(checkpointer=saver)

    def _approve(self, state):
        if "refund" in state["text"]:
            interrupt("Approve?")

    def _charge(self, state):
        if self.error:
            raise self.error
        return {"paid": True}

    def run(self, thread, moment, given, error=None, **metadata):
        self.error = error
        config = {"configurable": {"thread_id": thread}, "metadata": metadata}
        with written_at(moment), suppress(TimeoutError, KeyError):
            self.graph.invoke({"text": given} if isinstance(given, str) else given, config)


def write_shop(saver):
    """Newest first: hal, gus, fay, eve, dan, cy, bo, ann. Release v2 came on the second day."""
    run, slow = Shop(saver).run, TimeoutError("the bank did not answer")
    run("ann", "2026-03-01T09:00", "buy tea", tenant="acme", user_id=4711, release="v1", vip=True, api_key=API_KEY)
    run("bo", "2026-03-01T10:00", "buy tea", slow, tenant="acme", user_id="4711", release="v1", vip=1)
    run("dan", "2026-03-01T11:00", "refund tea", tenant="zeta", user_id=47, release="v1")
    run("eve", "2026-03-01T12:00", "buy jam", slow, tenant="zeta", user_id=5, release="v1")
    run("cy", "2026-03-02T09:00", "refund jam", tenant="Acme Ltd", user_id=47110, release="v2", **{"geo.city": "Oslo"})
    run("dan", "2026-03-02T10:00", Command(resume=True))
    run("eve", "2026-03-02T11:00", None, tenant="zeta", user_id=5, release="v2")
    run("fay", "2026-03-02T12:00", "buy jam", KeyError("iban"), tenant="zeta", user_id=6, release="v2")
    run("gus", "2026-03-03T09:00", "buy tea", KeyError("iban"), tenant="acme", user_id=7, release="v2", score=2.0)
    run("hal", "2026-03-03T10:00", "buy tea")

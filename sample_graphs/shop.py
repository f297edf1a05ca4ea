"""A shop's refund desk over 45 days, whose last release has a fault: python -m sample_graphs.shop shop.sqlite"""

import os
import sqlite3
import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime
from types import SimpleNamespace
from typing import Any
from unittest import mock

from langchain_core.messages import AIMessage
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import Checkpoint
from langgraph.checkpoint.base import id as checkpoint_ids
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, MessagesState, StateGraph

from sample_graphs.common import Graph, Saver

HOUR, DAY = 3600, 86400
NAMES = ("ann", "bo", "cy", "dee", "eli", "fay", "gus")
RELEASED_AGO = 3 * HOUR


class Refund(MessagesState):
    payment: dict[str, str]


def answer(state: Refund, config: RunnableConfig) -> dict[str, Any]:
    """Stands in for a model. One tenant has a far longer prompt."""
    tokens = 24_000 if config["metadata"]["tenant"] == "globex" else 3000
    usage = {"input_tokens": tokens, "output_tokens": 200, "total_tokens": tokens + 200}
    text = f"I will refund that, and write to {state['payment']['email']}."
    return {"messages": [AIMessage(text, usage_metadata=usage, response_metadata={"model_name": "gpt-4o"})]}


def refund(state: Refund, config: RunnableConfig) -> dict[str, Any]:
    if config["configurable"].get("__bank_is_down"):
        raise TimeoutError("the bank did not answer")
    payment = state["payment"]
    account = payment["iban"] if config["metadata"]["release"] == "v2" else payment.get("iban") or payment["card"]
    return {"messages": [AIMessage(f"Refunded to the account ending {account[-4:]}.")]}


def build(checkpointer: Saver = None) -> Graph:
    builder = StateGraph(Refund).add_sequence([answer, refund])
    return builder.add_edge(START, "answer").compile(checkpointer=checkpointer)


class _BackdatedSaver(SqliteSaver):
    seconds_ago = 0.0

    def put(self, config: RunnableConfig, checkpoint: Checkpoint, *others: Any) -> RunnableConfig:
        then = datetime.fromtimestamp(time.time() - self.seconds_ago, UTC)
        return super().put(config, {**checkpoint, "ts": then.isoformat()}, *others)

    @contextmanager
    def backdated(self, seconds_ago: float) -> Iterator[None]:
        """A checkpoint's id holds its time too."""
        self.seconds_ago = seconds_ago
        clock = SimpleNamespace(time_ns=lambda: time.time_ns() - int(seconds_ago * 1e9))
        with mock.patch.multiple(checkpoint_ids, time=clock, _last_v6_timestamp=None):
            yield


def write_shop(path: str) -> None:
    ages = [*range(45 * DAY - HOUR, 0, -DAY), *range(RELEASED_AGO - 600, 0, -900)]
    with closing(sqlite3.connect(path, check_same_thread=False)) as connection:
        connection.execute("PRAGMA synchronous = OFF")
        saver = _BackdatedSaver(connection)
        graph = build(saver)
        for number, age in enumerate(ages):
            user = number % 19
            email = f"{NAMES[user % len(NAMES)]}.{user}@example.org"
            account = {"card": "4111 1111 1111 1111"} if user % 2 else {"iban": "GB33BUKB20201555555555"}
            said = f"Please refund order A{1000 + number}. I am {email}, or ring +44 20 7946 09{user:02}."
            given: Any = {"messages": [("user", said)], "payment": {"email": email, **account}}
            release, tenant = "v2" if age < RELEASED_AGO else "v1", "acme" if user % 3 else "globex"
            with saver.backdated(age):
                for bank_is_down in (True, False) if number % 10 == 4 else (False,):
                    config: RunnableConfig = {
                        "configurable": {"thread_id": f"chat-{100 + number}", "__bank_is_down": bank_is_down},
                        "metadata": {"user_id": 4700 + user, "tenant": tenant, "release": release},
                    }
                    with suppress(TimeoutError, KeyError):
                        graph.invoke(given, config)
                    given = None  # the service retries


if __name__ == "__main__":
    if len(sys.argv) != 2 or os.path.exists(sys.argv[1]):
        sys.exit("Name one new file, such as shop.sqlite.")
    write_shop(sys.argv[1])

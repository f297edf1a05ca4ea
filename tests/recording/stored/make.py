"""Writes the recording that the tests keep for the current format.

    PYTHONPATH=tests/corpus python -m tests.recording.stored.make

Run it once for each new version, and never again for that one: the file stands for what users have stored.
"""

import os
import sqlite3
import sys
import sysconfig
import threading
from contextlib import closing, suppress
from pathlib import Path

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

import inspector
from inspector.inprocess.recording.format import VERSION
from tests import agents
from tests.recording.programs import one_node


def run_the_graphs():
    shop = agents.shop(InMemorySaver(), system_prompt="You answer for a shop.")
    config = {"configurable": {"thread_id": "ann", "api_key": "made-up-key-1234", "mode": "sandbox"}}
    shop.invoke({"messages": [("user", "refund")]}, config)
    shop.invoke(Command(resume={"decisions": [{"type": "approve"}] * 2}), config)
    with suppress(ConnectionError):
        shop.invoke({"messages": [("user", "toolerr")]}, {"configurable": {"thread_id": "bo"}})
    inner = one_node(lambda state: {"other": threading.Lock(), "misspelt": 1})
    one_node(lambda state: inner.invoke(state)).invoke({"value": 1})


def leave_out_this_machine(path):
    places = {sysconfig.get_path("purelib"): "/env/site-packages", sysconfig.get_path("stdlib"): "/python"}
    places |= {sys.prefix: "/env", sys.base_prefix: "/python", os.getcwd(): "/project"}
    places |= {entry: "/library" for entry in sys.path if entry and entry not in places}
    with closing(sqlite3.connect(path, isolation_level=None)) as connection:
        for place, stand_in in places.items():
            connection.execute("UPDATE lgi_recording SET command = replace(command, ?, ?)", (place, stand_in))
            connection.execute(
                "UPDATE lgi_values SET digest = NULL, value = CAST(replace(value, ?, ?) AS BLOB) WHERE type = 'json'",
                (place, stand_in),
            )
        connection.executescript("PRAGMA journal_mode = DELETE; VACUUM")


if __name__ == "__main__":
    out = Path(__file__).with_name(f"version_{VERSION}.sqlite")
    if out.exists():
        sys.exit(f"{out.name} exists, and must stay as it is.")
    with inspector.record(out):
        run_the_graphs()
    leave_out_this_machine(out)

"""Small programs to record, and reading what was recorded of them."""

import sqlite3
import subprocess
import sys
import textwrap
from contextlib import closing
from typing import TypedDict

from langgraph.graph import START, StateGraph

from inspector import Inspector
from inspector.codec.plain import to_plain
from inspector.store.opening import open_store

LGI = [sys.executable, "-m", "inspector"]
# Defines `graph`, which adds one to `n`.
GRAPH = """
from typing import TypedDict
from langgraph.graph import START, StateGraph

class State(TypedDict):
    n: int

def add(state):
    return {"n": state["n"] + 1}

graph = StateGraph(State).add_node(add).add_edge(START, "add").compile()
"""


class Anything(TypedDict, total=False):
    value: object
    other: object


def lgi_run(*words, **options):
    return subprocess.run([*LGI, "run", *map(str, words)], capture_output=True, text=True, timeout=120, **options)


def script(folder, text, name="app.py", before=GRAPH):
    (folder / name).write_text(before + textwrap.dedent(text))
    return folder / name


def one_node(function, saver=None, state=Anything, **options):
    return StateGraph(state).add_node("work", function, **options).add_edge(START, "work").compile(saver)


def rows(path, table):
    """With each id of a value replaced by that value, under the column's name less `_value`."""
    with closing(sqlite3.connect(path)) as connection:
        connection.row_factory = sqlite3.Row
        stored = [dict(row) for row in connection.execute(f"SELECT * FROM lgi_{table} ORDER BY rowid")]
    with closing(open_store(path)) as store:
        recording = store.recording

        def read(name, value_id):
            if name == "messages_value":
                return [to_plain(recording.value(each)) for each in recording.message_ids(value_id)]
            return to_plain(recording.value(value_id))

        return [
            {
                name.removesuffix("_value"): read(name, v) if v and name.endswith("_value") else v
                for name, v in row.items()
            }
            for row in stored
        ]


def stored_bytes(path):
    """With its log."""
    return b"".join(file.read_bytes() for file in path.parent.glob(f"{path.name}*"))


def state_of(path, thread="run-1", step="latest"):
    with Inspector(path) as opened:
        return opened.show(thread, step).values


def threads_in(path):
    with Inspector(path) as opened:
        return {thread.thread_id: thread.status for thread in opened.threads()}

"""Writing small databases with the real LangGraph, and damaging them."""

import sqlite3
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, TypedDict

from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.checkpoint.sqlite import SqliteSaver
from make_corpus import chain

from inspector.codec.blobs import read_blob
from inspector.history.database import Database
from inspector.store.opening import open_store

CORPUS = Path(__file__).parent / "corpus"
HOSTILE = "[/INST] [@click=app.quit]x[/] \x1b[2J\x1b]0;title\x07 \x9b31m \x7f \u202e"


class Box(TypedDict, total=False):
    value: Any
    other: Any


def on(thread_id, **more):
    return {"configurable": {"thread_id": thread_id, **more}, "recursion_limit": 10_000}


@contextmanager
def saver_at(path, **options):
    with closing(sqlite3.connect(path, check_same_thread=False)) as connection:
        connection.execute("PRAGMA synchronous = OFF")
        yield SqliteSaver(connection, **options)


def run_values(saver, *values, thread="t"):
    """Step 1 holds the first value, written by the node `n1`; step 2 the second, and so on."""
    nodes = {f"n{step}": (lambda _, value=value: {"value": value}) for step, value in enumerate(values, 1)}
    graph = chain(Box, **nodes).compile(checkpointer=saver)
    graph.invoke({"other": "given"}, on(thread))
    return graph


def write_values(path, *values, thread="t", **options):
    with saver_at(path, **options) as saver:
        run_values(saver, *values, thread=thread)
    return path


def write_scenario(path, scenario, thread="t"):
    with saver_at(path) as saver:
        scenario(saver, on(thread))
    return path


def sql(path, statement, *parameters):
    with closing(sqlite3.connect(path)) as connection, connection:
        return connection.execute(statement, parameters).fetchall()


def drop_task_path(path):
    """As every saver before 3.1.2 left the table."""
    if sql(path, "SELECT 1 FROM pragma_table_info('writes') WHERE name = 'task_path'"):
        sql(path, "ALTER TABLE writes DROP COLUMN task_path")


def id_of_step(path, step, thread="t"):
    query = "SELECT checkpoint_id FROM checkpoints WHERE thread_id = ? AND checkpoint_ns = '' ORDER BY 1"
    return sql(path, query, thread)[step + 1][0]


def stored(value):
    """A value as lgi sees it once LangGraph has serialized it."""
    return read_blob(*JsonPlusSerializer().dumps_typed(value))


def thread_in(path, thread="t"):
    return Database(open_store(path)).thread(thread)


def has_controls(text):
    return any((ord(c) < 32 and c not in "\n\t") or 127 <= ord(c) < 160 or c == "\u202e" for c in text)


def hand_down(saver, value, thread="t"):
    """A value that two subgraphs take in turn, the second through a third, and that none of them changes."""

    def passing(**nodes):
        return chain(Box, **{name: node or (lambda _: {"other": 1}) for name, node in nodes.items()})

    nested = passing(inner=passing(leaf=None).compile()).compile()
    passing(first=passing(leaf=None).compile(), second=nested).compile(saver).invoke({"value": value}, on(thread))

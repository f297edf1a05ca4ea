"""The quick pass gives exactly what reading a thread step by step does, or declines."""

import shutil
from collections import Counter

import pytest
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langgraph.graph import MessagesState
from make_corpus import SCENARIOS, build, chain
from more_scenarios import MORE
from msgspec.structs import replace

from inspector.analysis.totals.quick import quick_work
from inspector.analysis.totals.reading import ThreadWork
from inspector.history.database import Database
from inspector.store.opening import open_store
from inspector.support.keys import Key
from tests.helpers import CORPUS, drop_task_path, on, saver_at

USAGE = {"input_tokens": 5, "output_tokens": 1, "total_tokens": 6}


def taken_quickly(source):
    database, taken = Database(open_store(source)), set()
    store, rows = database.store, database.threads()
    heads = store.headers([Key(row.thread_id, row.ns, row.head_id) for row in rows])
    for row, log, head in zip(rows, store.logs([row.thread_id for row in rows]), heads, strict=True):
        for kind in ("run", "task", "model", "tool") if log and head else ():
            quick = quick_work(log, head, kind, frozenset({"node", kind}), store.cipher.decrypt)
            if quick is not None:
                read = ThreadWork(row.thread_id, database.thread(row.thread_id), None).work(kind)
                read = [work if kind == "tool" else replace(work, tool=None) for work in read]
                assert _comparable(quick) == _comparable(read), (row.thread_id, kind)
                taken.add(row.thread_id)
    store.close()
    return taken


def _comparable(works):
    return Counter(repr(replace(work, seconds=work.seconds and round(work.seconds, 9))) for work in works)


def test_on_a_service_with_and_without_task_paths(fleet, db):
    assert taken_quickly(fleet.path) == {"plain", "nested", "missing", "own"}
    drop_task_path(shutil.copyfile(fleet.path, db))
    assert taken_quickly(db) == {"plain", "nested", "missing", "own"}


def test_on_every_release_and_scenario(db):
    assert sum(len(taken_quickly(path)) for path in (CORPUS / "data").glob("*.sqlite")) > 15
    build(db, [scenario for scenario in (*SCENARIOS, *MORE) if scenario[0].__name__ != "deep_agent"])
    assert len(taken_quickly(db)) > 10
    drop_task_path(db)
    assert len(taken_quickly(db)) > 5


@pytest.mark.parametrize("has_ids", [True, False])
def test_a_list_that_is_written_again_is_not_counted_again(db, lgi, has_ids):
    def reply(name):
        return AIMessage("ok", id=name if has_ids else None, usage_metadata=USAGE)

    nodes = {
        "first": lambda state: {"messages": [reply("a")]},
        "whole": lambda state: {"messages": [*state["messages"], reply("b")]},
        "plain": lambda state: {"messages": {"role": "assistant", "content": "bye"}},
    }
    given = [HumanMessage("hi"), reply("given"), ToolMessage("x", tool_call_id="c")]
    with saver_at(db) as saver:
        chain(MessagesState, **nodes).compile(checkpointer=saver).invoke({"messages": given}, on("t"))
    taken_quickly(db)
    assert lgi("stats", db, "--json").json[0]["input_tokens"] == 10

"""`saver:FILE:NAME`, and a saver in Python. The contract runs MongoDB's own saver through this."""

import os
import textwrap

import pytest
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.serde.encrypted import EncryptedSerializer
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from make_corpus import fan_out

from inspector import Inspector, InspectorError
from tests.helpers import on, run_values, saver_at, write_values
from tests.replay.environments import project_python


class Trap:
    def __reduce__(self):
        return os.mkdir, ("sprung",)


class Wrapper(BaseCheckpointSaver):
    """Like DynamoDB's, it needs a thread. It notes what it is asked."""

    def __init__(self, inner):
        self.inner, self.serde, self.asked = inner, inner.serde, set()

    def _reader(self, method):
        self.asked.add(method)
        return type(self.inner)(self.inner.conn, serde=self.serde)

    def get_tuple(self, config):
        return self._reader("get_tuple").get_tuple(config)

    def list(self, config, **options):
        if config is None:
            raise ValueError("no scan of redis://me:hunter2@host")
        return self._reader("list").list(config, **options)


def test_a_saver_that_cannot_list_needs_the_thread(db):
    with saver_at(db) as inner:
        fan_out(inner, on("sends"))
        opened = Inspector(saver := Wrapper(inner))
        with pytest.raises(InspectorError, match=r"me:\*\*\*@host.*Name the THREAD"):
            opened.threads()
        with pytest.raises(InspectorError, match="Give the whole id"):
            opened.show("sen")
        assert list(opened.history("sends", values=True)) == list(Inspector(db).history("sends", values=True))
        assert [finding.rule for finding in opened.doctor("sends")] == ["failed"]
        assert opened.sizes("sends").channels
    assert (saver.asked, saver.serde) == ({"get_tuple", "list"}, inner.serde)


def test_nothing_stored_is_run_even_inside_a_cipher(db, monkeypatch):
    monkeypatch.chdir(db.parent)
    serde = EncryptedSerializer.from_pycryptodome_aes(JsonPlusSerializer(pickle_fallback=True), key=b"k" * 16)
    with saver_at(db, serde=serde) as inner:
        run_values(inner, Trap())
        assert Inspector(Wrapper(inner)).value("t", "value")["$type"] == "posix.mkdir"
    assert not os.path.exists("sprung")


def test_a_saver_that_is_only_async():
    class OnlyAsync(BaseCheckpointSaver):
        async def aget_tuple(self, config):
            return held.get_tuple(config)

        async def alist(self, config, **options):
            for saved in held.list(config):
                yield saved

    run_values(held := InMemorySaver(), "a", "b")
    assert [thread.thread_id for thread in Inspector(OnlyAsync()).threads()] == ["t"]
    assert Inspector(OnlyAsync()).value("t", "value") == "b"


CODE = """
import sqlite3
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
print("noise")
saver = SqliteSaver(sqlite3.connect("agent.sqlite"))
def later():
    return AsyncSqliteSaver.from_conn_string("agent.sqlite")
number = 7
"""


def test_the_code_runs_in_the_projects_python(db, lgi, monkeypatch):
    monkeypatch.chdir(db.parent)
    write_values(db, "a", "b")
    (db.parent / "app.py").write_text(textwrap.dedent(CODE))
    expected = lgi("history", db, "t", "--values", "--json").json
    assert lgi("history", "saver:app.py:later", "t", "--values", "--json").json == expected
    assert lgi("export", "saver:app.py:saver", "--python", project_python("0.6"), "--out", "copy.db").status == 0
    assert lgi("history", "copy.db", "t", "--values", "--json").json == expected
    lgi("threads", "saver:app.py:number").refused("gives a int", "Name a saver")
    lgi("threads", "saver:app.py").refused("saver:app.py:checkpointer")
    lgi("saver:app.py:saver", "--python", "nowhere").refused("nowhere")

"""Through the official client."""

import json
import shutil
import sqlite3
import sys
from contextlib import asynccontextmanager, closing
from functools import partial
from pathlib import Path

import pytest
from langgraph.store.sqlite import SqliteStore
from mcp import Client, StdioServerParameters

from inspector.api.source import open_source
from inspector.mcp.pages import MOST_BYTES, NOTICE
from inspector.mcp.server import server_of
from inspector.mcp.session import Session
from tests.fleet import KEY
from tests.helpers import HOSTILE, has_controls, write_values

ROOT = Path(__file__).parents[2]
NAMES = ["threads", "history", "show", "diff", "doctor", "calls", "blame", "search", "sizes", "store"]
PASSWORD = "correct-Horse-7-battery-staple"


class Assistant:
    def __init__(self, client):
        self.client = client

    async def __call__(self, tool, **arguments):
        result = await self.client.call_tool(tool, arguments)
        (content,) = result.content
        assert not result.is_error, content.text
        assert len(content.text.encode()) <= MOST_BYTES
        assert not has_controls(content.text)
        answer = json.loads(content.text)
        assert next(iter(answer.items())) == ("notice", NOTICE)
        return answer

    async def pages(self, tool, **arguments):
        pages = [await self(tool, **arguments)]
        while "next_offset" in pages[-1]:
            pages.append(await self(tool, **arguments, offset=pages[-1]["next_offset"]))
        return [page["data"] for page in pages]

    async def refusal(self, tool, **arguments):
        result = await self.client.call_tool(tool, arguments)
        assert result.is_error
        return result.content[0].text


@asynccontextmanager
async def assistant(db=None, **options):
    with closing(Session(db and partial(open_source, db), **options)) as session:
        async with Client(server_of(session)) as client:
            yield Assistant(client)


async def test_over_stdio_it_only_reads(fleet, tmp_path):
    db = shutil.copyfile(fleet.path, tmp_path / "a.sqlite")
    command = StdioServerParameters(command=sys.executable, args=["-m", "inspector", "mcp", str(db)], cwd=ROOT)
    async with Client(command) as client:
        tools, ask = (await client.list_tools()).tools, Assistant(client)
        assert [tool.name for tool in tools] == NAMES
        for tool in tools:
            assert tool.annotations.read_only_hint
            assert not {"db", "graph", "python", "out"} & tool.input_schema["properties"].keys()
            assert f"| `{tool.name}` |" in (ROOT / "docs/mcp.md").read_text()
        (failed,) = (await ask("threads", status="failed", meta={"tenant": "globex"}))["data"]
        assert (failed["thread_id"], failed["input"]) == ("failed", "order, while it is down")
        assert "connection refused" in (await ask("doctor", thread="failed"))["data"][0]["message"]
    assert db.read_bytes() == fleet.path.read_bytes()
    assert list(tmp_path.iterdir()) == [db]


async def test_each_tool_agrees_with_its_command(recorded_demo, lgi):
    def column(rows, name):
        return [row.get(name) for row in rows]

    chat = {"thread": "support-chat"}
    async with assistant(recorded_demo) as ask:
        for tool, arguments, key in [
            ("threads", {}, "thread_id"),
            ("history", chat, "checkpoint_id"),
            ("calls", chat, "name"),
            ("doctor", {}, "rule"),
            ("blame", {**chat, "path": "messages"}, "step"),
            ("search", {"text": "order"}, "checkpoint_id"),
        ]:
            printed = lgi(tool, recorded_demo, *arguments.values(), "--json").json
            paged = [row for page in await ask.pages(tool, **arguments, limit=3) for row in page]
            assert column(paged, key) == column(printed, key) != [], tool
            assert column(paged, "n") == list(range(len(printed)))
        changes = lgi("diff", recorded_demo, "support-chat", 13, "--json").json["changes"]
        assert column((await ask("diff", **chat, step="13"))["data"], "path") == column(changes, "path")
        state = lgi("show", recorded_demo, "support-chat", "--json").json["values"]
        assert (await ask("show", **chat))["data"].keys() == state.keys()
        assert (await ask("sizes"))["data"][0]["thread_id"] == "document-in-state"
        assert (await ask("sizes", thread="document-in-state"))["data"][0]["channel"] == "document"
        assert (await ask("sizes", **chat, path="messages"))["data"][0]["path"].startswith("messages")
        assert (await ask("history", thread="research-failed"))["about"]["subgraphs"] == ["team"]
        prompt = lgi("calls", recorded_demo, "support-chat", "--json").json[0]["request"]["messages"][0]["content"]
        assert (await ask("calls", **chat, item=0, inside="request.messages[0].content"))["data"] == prompt


async def test_any_value_fits_and_can_be_read_whole(db):
    text = f"{HOSTILE}\U000e0041 東京 " * 1500
    deep = {}
    for _ in range(60):
        deep = {"inner": [deep, "x" * 300]}
    value = {"text": text, "list": list(range(9000)), "deep": deep, "wide": {f"{n}{'k' * 900}": n for n in range(99)}}
    async with assistant(write_values(db, value)) as ask:
        for tool, more in [("show", {}), ("diff", {}), ("blame", {"path": "value"}), ("search", {"text": "東京"})]:
            assert (await ask(tool, thread="t", **more))["data"]
        assert "more characters]" in (await ask("show", thread="t"))["data"]["value"]["text"]
        assert "".join(await ask.pages("show", thread="t", path="value.text")) == text
        assert "".join(await ask.pages("diff", thread="t", item=0, inside="after.text")) == text
        pages = await ask.pages("show", thread="t", path="value.list", limit=10**6)
        assert [number for page in pages for number in page] == value["list"]
        pages = await ask.pages("show", thread="t", path="value.wide", limit=99)
        assert [number for page in pages for number in page.values()] == list(range(99))


async def test_secrets_are_masked_wherever_they_are_repeated_or_cut(db):
    said = f"{'word ' * 20}{PASSWORD} is needle's login, and so is {'so ' * 6}{KEY}"
    write_values(db, {"password": "old-Pass-9-for-the-db"}, {"password": PASSWORD, "said": said, KEY: 1})
    with closing(sqlite3.connect(db, isolation_level=None)) as connection:
        store = SqliteStore(connection)
        store.setup()
        store.put(("users", "ada"), "login", {"password": PASSWORD, "note": f"needle {PASSWORD}"})
    thread = {"thread": "t"}
    questions = [
        *((tool, {}) for tool in ("threads", "doctor", "store")),
        *((tool, thread) for tool in ("show", "diff", "history")),
        *((tool, {**thread, "path": "value.password"}) for tool in ("show", "blame")),
        ("sizes", {**thread, "path": "value"}),
        ("search", {"text": "needle"}),
        ("search", {"text": "word"}),
    ]
    async with assistant(db) as ask:
        for tool, arguments in questions:
            answer = json.dumps(await ask(tool, **arguments))
            for secret in (PASSWORD, KEY[8:], "old-Pass-9-for-the-db"):
                assert not any(secret[start : start + 6] in answer for start in range(len(secret) - 6)), answer
        assert len((await ask("search", text="needle"))["data"]) == 2
        assert (await ask("search", text=PASSWORD[:12]))["data"] == []
        assert KEY not in await ask.refusal("show", thread="t", path="value.absent")
        write_values(db, {"password": "a-new-Pass-4-the-db"})
        assert (await ask("show", thread="t", path="value.password"))["data"] == "[REDACTED]"
        assert (await ask("store", namespace="users/ada", key="login"))["data"][0]["value"]["password"] == "[REDACTED]"
    async with assistant(db, hides=False) as ask:
        assert (await ask("show", thread="t", step=2, path="value.password"))["data"] == PASSWORD


async def test_bad_calls_get_a_message_and_later_ones_see_new_threads(db):
    async with assistant(write_values(db, 1)) as ask:
        assert "no thread 'later'" in await ask.refusal("show", thread="later")
        assert "takes 'offset'" in await ask.refusal("show", thread="t", db="other.sqlite")
        assert "missing required field `thread`" in await ask.refusal("history")
        assert "no tool 'replay'" in await ask.refusal("replay")
        assert "no item 7" in await ask.refusal("diff", thread="t", item=7)
        assert "Did you mean 'after'" in await ask.refusal("diff", thread="t", item=0, inside="aftr")
        assert "not a time" in await ask.refusal("threads", since="soon")
        write_values(db, 2, thread="later")
        assert (await ask("show", thread="later", path="value", step=None))["data"] == 2


async def test_with_no_database_a_call_names_a_local_one(db, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_values(db, 1)
    (tmp_path / "code.py").write_text("open('ran', 'w')")
    async with assistant() as ask:
        assert "agent.sqlite" in await ask.refusal("threads")
        assert (await ask("threads", db="agent.sqlite"))["total"] == 1
        for named in ("saver:code.py:saver", "postgresql:///absent?host=" + str(tmp_path)):
            assert "lgi mcp DB" in await ask.refusal("threads", db=named)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("is_installed", [True, False])
def test_it_does_not_start_without_its_database_or_its_package(lgi, db, monkeypatch, is_installed):
    if not is_installed:
        monkeypatch.setitem(sys.modules, "inspector.mcp.server", None)
    lgi("mcp", db).refused("agent.sqlite" if is_installed else "pip install '.[mcp]'")

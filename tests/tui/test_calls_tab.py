"""A recording in the TUI: the Calls tab, tracebacks and the header."""

import asyncio
import json
import shlex
import shutil
import sys
import threading

import inspector
from tests.chat_models import Answering
from tests.helpers import HOSTILE, has_controls, sql
from tests.recording.programs import one_node
from tests.tui.driver import opened


def notices(ui):
    return [notice.message for notice in ui.app._notifications]


async def test_a_prompt_at_80_columns_and_copying_it(recorded_demo):
    async with opened(recorded_demo, size=(80, 24)) as ui:
        assert "lgi demo" in ui.text("#header")
        assert "Tasks Meta" in ui.lines("#details")[0]
        await ui.click("#details", "Calls")
        for shown in (
            "✓ scripted-1 → Deliveries",
            "since step 12: +2 messages",
            "system  You are",
            "tools  track_order",
        ):
            assert shown in ui.text("#details")
        await ui.press("4", "y")
        assert json.loads(ui.app.clipboard) == inspector.Inspector(recorded_demo).calls("support", 14)[0].request
        await ui.press("enter")
        assert "Hi, can you help with a delivery?" in ui.text("#text")
        await ui.press("escape", "K", "K", "j", "j")
        assert "messages[0].content" in ui.cursor("#details")
        assert ui.screen.field is None  # it is no field of the state


async def test_a_plain_file_is_labelled(demo):
    async with opened(demo) as ui:
        await ui.click("#details", "Calls")
        assert "≈ model → Deliveries" in ui.text("#details")
        assert "`lgi run` would record the prompts" in ui.text("#details")


async def test_it_follows_a_call_as_it_starts_and_ends(db):
    reached, may_call, may_reply, may_end = (threading.Event() for _ in range(4))

    def work(_):
        reached.set()
        may_call.wait()
        Answering(answer=lambda _: may_reply.wait() and HOSTILE).invoke(HOSTILE)
        may_end.wait()

    with inspector.record(db):
        running = asyncio.create_task(asyncio.to_thread(one_node(work).invoke, {"value": 0}))
        try:
            await asyncio.to_thread(reached.wait)
            async with opened(db) as ui:
                await ui.click("#details", "Calls")
                may_call.set()
                await ui.until(lambda: "not ended" in ui.text("#details"))
                may_reply.set()
                await ui.until(lambda: "✓ Answering → [/INST]" in ui.text("#details"))
                assert not has_controls(ui.text("#details"))
                db.with_name(f"{db.name}-incomplete").touch()
                await ui.until(lambda: "incomplete recording" in ui.text("#header"))
        finally:
            for event in (may_call, may_reply, may_end):
                event.set()
            await running


async def test_a_traceback_opens_in_the_editor(recorded_demo, tmp_path, monkeypatch):
    given, db = tmp_path / "given", shutil.copyfile(recorded_demo, tmp_path / "copy.sqlite")
    editor = [sys.executable, "-c", f"import sys; open({str(given)!r}, 'w').write(repr(sys.argv[1:]))"]
    monkeypatch.setenv("VISUAL", shlex.join(editor))
    monkeypatch.chdir(tmp_path)
    odd = tmp_path / "a $(b); {line} 'c.py"
    odd.write_text("changed\n")
    (tmp_path / "-c").touch()

    async def opens(file):
        error = {
            "message": "no",
            "frames": [{"file": file, "line": 1, "function": "f", "code": "was", "is_library": False}],
        }
        sql(
            db,
            "UPDATE lgi_values SET value = ? WHERE value_id IN (SELECT error_value FROM lgi_attempts)",
            json.dumps(error),
        )
        given.write_text("")
        async with opened(db, "research-failed") as ui:
            await ui.press("o")
            return given.read_text(), notices(ui)[-1]

    async with opened(db, "research-failed", size=(80, 24)) as ui:
        assert "research_team.py:39 in worker" in ui.text("#details")
        await ui.press("4", "o")
        assert "o open in editor" in ui.text("#footer")
        assert given.read_text() == repr(["+39", sys.modules["sample_graphs.research_team"].__file__])
        await ui.press("2", "g", "o")
        assert "No traceback here" in notices(ui)[-1]
    assert await opens(str(odd)) == (repr(["+1", str(odd)]), "Line 1 is no longer as it was recorded: was")
    for file in ("-c", str(tmp_path / "gone.py"), "/a\0b"):
        arguments, notice = await opens(file)
        assert (arguments, "is not a file on this machine" in notice) == ("", True)

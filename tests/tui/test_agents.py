import asyncio
import threading

import pytest
from langchain_core.tools import tool

from inspector.analysis.doctor.run import Doctor
from inspector.render.names import fit_name
from inspector.render.text import line
from inspector.support.pacing import Pace
from tests.agents import ask, deep, shop
from tests.tui.driver import PATIENCE_SECONDS, opened

SMALL = (80, 24)


@pytest.mark.parametrize(
    ("width", "shown"),
    [(30, "HumanInTheLoop.after_model"), (22, "HumanInTheLoop.after"), (14, "HumanIn….after"), (10, "HumanInTh…")],
)
def test_a_middlewares_name_is_not_cut_to_look_like_the_models(width, shown):
    assert fit_name(line("HumanInTheLoopMiddleware.after_model"), width).plain == shown.ljust(width)


async def test_a_finished_agent_opens_on_its_answer(db):
    async with opened(ask(db, deep, "cells"), size=SMALL) as ui:
        assert ui.cursor("#timeline").startswith("○")
        assert "HumanInTheLoop" in ui.text("#timeline")
        assert "model The report is ready." in ui.text("#timeline")
        assert "The last change" in ui.text("#details")
        assert "The report is ready." in ui.text("#details")


async def test_a_call_with_no_result_is_shown_whole(db):
    async with opened(ask(db, shop, "toolerr"), size=SMALL) as ui:
        await ui.press("4", "]", "]", "G")
        assert 'get_policy(topic="refund")' in ui.text("#details")
        assert "no result in the state" in ui.text("#details")


async def test_follow_enters_a_running_subagent_and_comes_out(db):
    started, release = threading.Event(), threading.Event()

    @tool
    def web_search(query: str) -> str:
        """Search slowly."""
        started.set()
        release.wait(PATIENCE_SECONDS)
        return "found"

    run = asyncio.create_task(asyncio.to_thread(ask, db, deep, "cells", search=web_search))
    try:
        await asyncio.to_thread(started.wait, PATIENCE_SECONDS)
        async with opened(db, size=SMALL) as ui:
            await ui.until(lambda: "task(researcher)" in ui.text("#timeline"))
            await ui.press("F")
            await ui.until(lambda: "web_search()" in ui.text("#timeline"))
            assert ui.screen.panes.timeline.current.key.ns
            assert "following" in ui.text("#header")
            release.set()
            await ui.until(lambda: "The report is ready." in ui.text("#details"))
    finally:
        release.set()
        await run


async def test_enter_waits_for_the_top_finding(db, monkeypatch):
    ask(db, shop, "toolerr")
    release, scan = threading.Event(), Doctor.scan

    def slow_scan(doctor):
        yield from scan(doctor)
        whole, doctor.each = doctor.each, []
        yield 0.5
        release.wait(PATIENCE_SECONDS)
        doctor.each = whole

    async with opened(db) as ui:
        main = ui.screen
        monkeypatch.setattr(Doctor, "scan", slow_scan)
        monkeypatch.setattr(Pace, "is_due", lambda _: True)
        await ui.pilot.press("D", "enter")
        assert ui.screen is not main
        release.set()
        await ui.until(lambda: ui.screen is main)

"""Whole screens, on a recorded file so that ids and times are fixed. `make snapshots` records them again."""

import time

import pytest

from inspector.analysis.doctor.rules import interrupted
from inspector.render import story, threads
from inspector.support.times import time_of_id
from inspector.tui.controllers.flagging import Flagging
from tests.helpers import CORPUS
from tests.tui.driver import Driver, app_for

SCREENS = {
    "diff": ("chat", []),
    "fork-in-light": ("fork", ["t", "K", "K", "K"]),
    "subgraph-tasks": ("nested_subgraphs", ["G", "l", "left_square_bracket", "left_square_bracket"]),
    "state": ("typed_state", ["4", "right_square_bracket", "G", "l"]),
    "messages": ("deep_agent", ["right_square_bracket", "right_square_bracket"]),
    "sizes": ("chat", ["S", "j", "enter"]),
    "help": ("chat", ["question_mark"]),
}


@pytest.fixture(autouse=True)
def in_utc():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "UTC")
        time.tzset()
        yield
    time.tzset()


@pytest.mark.parametrize("size", [(80, 24), (160, 48)], ids=["80x24", "160x48"])
@pytest.mark.parametrize("name", SCREENS)
def test_screen(snap_compare, monkeypatch, name, size):
    thread, keys = SCREENS[name]
    app = app_for(CORPUS / "data/langgraph-1.3.6.sqlite", thread)
    an_hour_later = time_of_id(app._source.database.threads()[0].newest_id) + 3601
    for module in (threads, story, interrupted):
        monkeypatch.setattr(module, "time", type("Clock", (), {"time": lambda: an_hour_later}))

    async def drive(pilot):
        driver = Driver(pilot)
        flagging = app.screen.controller(Flagging)
        await driver.until(lambda: flagging._examined)
        await driver.press(*keys)
        # After a slow job, its progress stays in the footer until the next tick.
        await driver.until(lambda: "esc cancel" not in driver.text("#footer"))

    assert snap_compare(app, terminal_size=size, run_before=drive)

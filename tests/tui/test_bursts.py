"""Keys that arrive in one write, as from a paste or a slow link. `pilot.press` would pace them."""

import os
import random

import pytest
from textual import events
from textual.keys import key_to_character

from inspector.tui.app import InspectorApp
from inspector.tui.replay_settings import ReplaySettings
from inspector.tui.screens.findings import FindingsScreen
from inspector.tui.screens.main import MainScreen
from inspector.tui.screens.replay_form import ReplayForm
from inspector.tui.screens.results import ResultList, ResultsScreen
from inspector.tui.screens.sizes import SizesScreen
from inspector.tui.widgets.finding_list import FindingList
from inspector.tui.widgets.line_list import LineList
from inspector.tui.widgets.outline_list import OutlineList
from inspector.tui.widgets.size_list import SizeList
from tests.helpers import CORPUS
from tests.tui.driver import opened

SEEDS = range(int(os.environ.get("BURST_SEEDS", "1")))
BOUND = (InspectorApp, MainScreen, FindingsScreen, ResultsScreen, SizesScreen, ReplayForm)
LISTS = (LineList, OutlineList, FindingList, ResultList, SizeList)
# These end the app, or hand the terminal to an editor.
LEFT_OUT = {"q", "ctrl+c", "ctrl+o"}
KEYS = sorted({binding.key.split(",")[0] for kind in (*BOUND, *LISTS) for binding in kind.BINDINGS} - LEFT_OUT)
# Races are among the keys that change the screen, so those come up most.
CHANGING = ["escape"] * 6 + ["enter"] * 3 + [*"TTBcLLDSAOr", "slash", "question_mark", "ctrl+p"]
SCREENS = {
    "main": [],
    "doctor": ["D"],
    "sizes": ["S"],
    "audit": ["A"],
    "results": ["T"],
    "viewer": ["4", "enter"],
    "help": ["question_mark"],
    "prompt": ["slash"],
    "form": ["r"],
    "palette": ["ctrl+p"],
}


def send(ui, keys):
    for key in keys:
        ui.app.post_message(events.Key(key, "/" if key == "slash" else key_to_character(key)))


def burst(chance):
    keys = [chance.choice(CHANGING if chance.random() < 0.5 else KEYS) for _ in range(chance.randint(2, 10))]
    return [key for key in keys for _ in range(chance.choice((1, 1, 2)))]


async def back_to_the_first_screen(ui):
    while len(ui.app.screen_stack) > 1:
        await ui.press("escape")


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("screen", SCREENS)
async def test_no_burst_crashes_a_screen(demo, tmp_path, monkeypatch, screen, seed):
    monkeypatch.chdir(tmp_path)
    chance = random.Random(f"{screen} {seed}")
    async with opened(demo, size=(80, 24), settings=ReplaySettings(folder=str(tmp_path))) as ui:
        for _ in range(5):
            send(ui, [*SCREENS[screen], *burst(chance)])
            await ui.settle()
            await back_to_the_first_screen(ui)
        assert ui.app.is_running


@pytest.mark.parametrize("seed", SEEDS)
async def test_no_burst_crashes_the_picker(demo_copy, monkeypatch, seed):
    monkeypatch.chdir(demo_copy.parent)
    chance = random.Random(seed)
    async with opened(None, size=(80, 24)) as ui:
        for _ in range(5):
            send(ui, ["enter", "enter", *burst(chance)])
            await ui.settle()
            send(ui, burst(chance))
            await ui.settle()
            await back_to_the_first_screen(ui)
        assert ui.app.is_running


@pytest.mark.parametrize("key", ["T", "c", "B"])
async def test_a_doubled_key_opens_its_results_once(demo, key):
    async with opened(demo) as ui:
        await ui.press("3")
        send(ui, [key, key, "escape", key, key])
        await ui.settle()
        assert [type(screen) for screen in ui.app.screen_stack] == [MainScreen, ResultsScreen]


@pytest.mark.parametrize("seed", SEEDS)
async def test_no_burst_of_folds_and_jumps_loses_the_cursor(seed):
    chance = random.Random(seed)
    keys = [*"hhllzJKKxXwgGjkF", "space", "left_curly_bracket", "right_curly_bracket", "right_parenthesis"]
    async with opened(CORPUS / "data/langgraph-1.3.6.sqlite", size=(80, 24)) as ui:
        panes = ui.screen.panes
        for _ in range(8):
            send(ui, ["1", *"j" * chance.randint(1, 3), "2", *chance.choices(keys, k=chance.randint(0, 4))])
            for _ in range(3):
                await ui.settle()
                assert ui.screen.selection.row.id == panes.timeline.current.id
                assert panes.timeline.current.key.thread_id == panes.threads.current.thread_id
                send(ui, chance.choices(keys, k=6))

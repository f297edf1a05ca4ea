"""Asking "what if" in the replay form."""

import pytest

import inspector
from inspector import Inspector
from inspector.api.replay import OfflineRequest
from inspector.support.errors import InspectorError
from inspector.tui.form_request import calls_of
from tests.replay import agents
from tests.replay.test_in_the_tui import run, shown
from tests.tui.driver import opened


@pytest.fixture
def recorded(db, tmp_path, settings):
    settings.graphs_by_thread = {"t": "tests.replay.agents:worker"}
    with inspector.record(db):
        agents.write(tmp_path / "app.sqlite", "worker", "a&b")
    return db


async def test_the_form_starts_offline_and_names_the_tools_before_a_live_run(recorded, settings, trace):
    async with opened(recorded, settings=settings, size=(80, 24)) as ui:
        await ui.press("2", "g", "r")
        assert ui.screen.fields["calls"].value == "offline"
        await ui.press("ctrl+l", "enter")
        assert "may really run again: search ×2" in ui.text("#preview")
        await ui.press("ctrl+l", "enter")
        assert "really run" not in ui.text("#preview")
        await run(ui)
    assert (agents.results(settings.kept_files[0], "worker"), trace()) == (["found a", "found b"], [])


async def test_another_message_asks_the_model_and_stops_before_a_new_tool_call(recorded, settings, trace):
    async with opened(recorded, settings=settings) as ui:
        await ui.press("2", "g", "i")
        await ui.type("c")
        await ui.press("enter")
        assert "These calls are live: model" in ui.text("#preview")
        await ui.press("enter")
        await ui.until(lambda: '"a" → "c"' in shown(ui, "#results"))
        assert "`live search`" in ui.text("#results")
    assert trace() == []


async def test_several_edits_and_a_new_route_in_one_run(demo, settings):
    async with opened(demo, "refine-loop", settings=settings) as ui:
        await ui.press("2", "g", "J", "J", "J", "r")
        for path, value in (("critique", "{}"), ("draft", "Short."), ("nothing", "1")):
            ui.screen.fields["path"].focus()
            await ui.type(path)
            await ui.press("tab")
            await ui.type(value)
            await ui.press("ctrl+n")
        await ui.press("ctrl+n", "escape", "r")
        assert ("draft = Short." in ui.text("#preview"), "nothing" in ui.text("#preview")) == (True, False)
        await ui.press("ctrl+r", "enter")
        assert all(words in ui.text("#preview") for words in ("Short.", "next: refine → the end"))
        await run(ui)
    with Inspector(settings.kept_files[0]) as copy:
        assert (copy.value("refine-loop", "revisions"), copy.value("refine-loop", "draft")) == (0, "Short.")


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        (" Live ", OfflineRequest(False)),
        ("offline", OfflineRequest(True, False, [], [])),
        ("--offline --loose --live=model --same-answers", OfflineRequest(True, True, ["model"], [], True)),
        ("live a, live b; same answers", OfflineRequest(True, False, ["a", "b"], [], True)),
        ('a={"x": "1, 2"}, stub b = 5, loose', OfflineRequest(True, True, [], [("a", '{"x": "1, 2"}'), ("b", "5")])),
        ("offline_search=5 days, or so", OfflineRequest(True, False, [], [("offline_search", "5 days, or so")])),
    ],
)
def test_spellings_of_calls(typed, meant):
    assert calls_of(typed) == meant


@pytest.mark.parametrize("typed", ["ofline", "offline live", "offline, model"])
def test_calls_that_are_not_understood_are_never_taken_as_live(typed):
    with pytest.raises(InspectorError, match="Write live, or offline"):
        calls_of(typed)

from tests.replay import agents
from tests.replay.test_in_the_tui import run
from tests.tui.driver import opened


async def test_a_subagents_call_is_approved_from_where_the_doctor_points(db, settings):
    agents.write(db, "deep", "!news")
    settings.graphs_by_thread = {"t": "tests.replay.agents:deep"}
    async with opened(db, settings=settings, size=(80, 24)) as ui:
        await ui.press("D", "enter", "a")
        for words in ('publish {"page": "news"}', "allows approve, edit, reject", "'reject: why'"):
            assert words in ui.text("#preview")
        await ui.press(*"yes", "enter")
        assert "does not fit" in ui.text("#preview")
        await ui.press("ctrl+u", *"approve", "enter")
        assert "is given" in ui.text("#preview")
        await run(ui)
    assert agents.results(settings.kept_files[0], "deep") == ["published news"]


async def test_editing_a_tool_call_starts_at_its_arguments(db, settings):
    agents.write(db, "worker", f"!{'long ' * 30}end")
    async with opened(db, settings=settings, size=(80, 24)) as ui:
        await ui.press("k", "4")
        await ui.move_down_to("#details", "→ publish")
        await ui.press("e")
        assert ui.screen.fields["path"].value == "messages[1].tool_calls[0].args"
        assert ('{"page": "long' in ui.text("#value"), 'end"' in ui.text("#preview")) == (True, True)

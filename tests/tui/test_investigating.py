from tests.helpers import CORPUS, write_values
from tests.tui.driver import opened


async def test_a_finding_leads_into_the_subgraph_that_failed(demo):
    async with opened(demo) as ui:
        await ui.press("D")
        assert "'worker[2]' failed" in ui.text("#evidence")
        await ui.press("enter")
        assert ui.cursor("#timeline").startswith("┆ ● 0 input")
        assert "429" in ui.text("#details")


async def test_threads_and_steps_are_marked_and_a_finding_leads_to_its_field(db):
    write_values(write_values(db, {"days": 5}, {"days": "5天"}, {"days": "6天"}, thread="drifts"), 1, thread="sound")
    async with opened(db) as ui:
        await ui.until(lambda: "▲ drifts" in ui.text("#threads"))
        assert "▲ sound" not in ui.text("#threads")
        await ui.press("D", "enter")
        assert ui.cursor("#timeline").startswith("▲ 2 n2")
        assert ui.cursor("#details").startswith('days "5天"')


async def test_blame_from_a_field_and_back(demo):
    async with opened(demo) as ui:
        await ui.press("K", "4", "G", "B")
        assert "Blame · profile.address.street" in ui.text("#header")
        await ui.press("enter")
        assert ui.cursor("#timeline").startswith("● 0 ")
        assert ui.cursor("#details").startswith('street "4 Mill Lane"')
        await ui.press("L")
        assert "step 13  tools" in ui.text("#results")
        await ui.press("escape", "B")
        assert "2 steps" in ui.text("#results")


async def test_jumping_between_a_fields_changes_with_it_pinned(demo):
    async with opened(demo) as ui:
        await ui.press("3", "G", "p")
        assert 'intent  "address"' in ui.text("#pins")
        for key, step, value in (
            ("less_than_sign", 11, "address"),
            ("less_than_sign", 5, "tracking"),
            ("greater_than_sign", 11, "address"),
        ):
            await ui.press(key)
            assert ui.cursor("#timeline").startswith(f"● {step} classify")
            assert f'~ intent  "{value}"' in ui.text("#pins")
        await ui.press("p")
        assert not ui.screen.panes.pins.display


async def test_a_pinned_message_is_followed_by_its_id():
    async with opened(CORPUS / "data/langgraph-1.3.6.sqlite", "chat") as ui:
        await ui.press("4", "G", "p", "K")
        assert 'messages[6].content  "12°C' in ui.text("#pins")


async def test_search_in_a_thread_and_then_in_the_file_with_an_expression(demo):
    async with opened(demo) as ui:
        await ui.press("slash")
        await ui.type("lantern")
        await ui.press("enter")
        assert "Tab widens" in ui.text("#results")
        await ui.press("escape", "slash", "tab", "ctrl+r")
        await ui.type("nine.d")
        await ui.press("enter")
        assert "refine-loop  step 4  critique.with" in ui.text("#results")
        await ui.press("enter")
        assert ui.cursor("#details").startswith('with "nine days"')


async def test_comparing_branches_and_threads_and_showing_stats(demo):
    async with opened(demo, "refine-loop") as ui:
        await ui.press("c")
        assert "first part at step 5" in ui.text("#results")
        await ui.press("escape", "1", "g", "c")
        assert "one branch" in ui.text("#results")
        await ui.press("escape", "T")
        assert "640" in ui.text("#results")
        await ui.press("escape", "j", "m", "j", "c")
        assert '"heat pump patents" → "heat pumps in cold climates"' in ui.text("#results")

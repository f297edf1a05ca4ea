"""Folding, and reading only what is in view."""

from inspector.analysis.story import events
from inspector.api import story, timeline_layout
from tests.helpers import id_of_step, run_values, saver_at, write_values
from tests.tui.driver import opened


async def test_folded_steps_are_one_stop_until_they_are_opened(db):
    async with opened(write_values(db, 1, 1, 1, 1, 2)) as ui:
        await ui.press("K")
        assert ui.cursor("#timeline").startswith("○ 4 ▸ 3 steps changed nothing")
        assert ui.text("#footer").split()[:2] == ["l", "unfold"]
        await ui.press("K", "J", "l", "J")
        assert ui.cursor("#timeline").startswith("○ 2 n2")
        await ui.press("h", "h", "h", "h")
        assert [row.is_turn for row in ui.screen.panes.timeline.items] == [True]
        await ui.press("J")
        assert ui.cursor("#timeline").startswith('● 0 input other = "given"')


async def test_going_to_a_folded_step_unfolds_it(db):
    async with opened(write_values(db, 1, 1, 1, 1, 2)) as ui:
        timeline = ui.screen.panes.timeline
        await ui.press("z")
        timeline.go_to(timeline.current.key._replace(checkpoint_id=id_of_step(db, 3)))
        await ui.settle()
        assert ui.cursor("#timeline").startswith("○ 3 n3")


async def test_a_large_thread_is_read_and_folded_as_it_comes_into_view(db, monkeypatch):
    monkeypatch.setattr(story, "_NEARBY_BYTES", 0)
    monkeypatch.setattr(timeline_layout, "_SMALL_THREAD_BYTES", 0)
    told = []
    monkeypatch.setattr(
        story, "step_events", lambda *args: told.append(args[1].outline.step) or events.step_events(*args)
    )
    async with opened(write_values(db, *(n // 3 for n in range(45))), size=(80, 24)) as ui:
        assert ui.cursor("#timeline").startswith("○ 45 ▸ 2 steps changed nothing")
        assert 25 < min(told) < 40
        await ui.press("left_curly_bracket", "j", "j", "j")
        assert ui.cursor("#timeline").startswith("○ 3 ▸ 2 steps changed nothing")


async def test_a_running_thread_keeps_its_folded_turns(db):
    with saver_at(db) as saver:
        run_values(saver, 1, 2)
        async with opened(db) as ui:
            await ui.press("z")
            run_values(saver, 3, 3, 3)
            await ui.until(lambda: "2 steps changed nothing" in ui.text("#timeline"))
            assert [row.is_open for row in ui.screen.panes.timeline.items if row.is_turn] == [False, True]

import json
import re
import shlex
import threading

import more_scenarios
import pytest
from make_corpus import chain
from textual import events

from inspector.store.sqlite.file import SqliteFile
from inspector.support.cancel import stop_if_cancelled
from inspector.tui import tabs
from inspector.tui.screens.help import own_bindings
from inspector.tui.widgets import thread_list
from tests.helpers import (
    CORPUS,
    HOSTILE,
    Box,
    has_controls,
    id_of_step,
    on,
    saver_at,
    sql,
    write_scenario,
    write_values,
)
from tests.tui.driver import opened


async def test_it_opens_on_the_newest_threads_last_step_with_its_diff(demo):
    async with opened(demo) as ui:
        assert ui.cursor("#threads").startswith("✓ support-chat")
        assert "16 steps · Hi, can you" in ui.text("#threads")
        assert ui.cursor("#timeline").startswith("● 14 model Deliveries now go to")
        assert "messages  9 → 10 items" in ui.text("#details")
        assert ui.cursor("#channels").startswith("messages █")


async def test_threads_filter_by_text_and_status(demo):
    async with opened(demo) as ui:
        await ui.press("1", "slash")
        await ui.type("HEAT")
        await ui.press("enter")
        assert [row.thread_id for row in ui.screen.panes.threads.items] == ["research-failed", "research-waiting"]
        await ui.press("s", "s")
        assert "Publish this report?" in ui.text("#details")
        await ui.press("s")
        assert "No thread matches" in ui.text("#threads")
        await ui.press("escape")
        assert len(ui.screen.panes.threads.items) == 8


async def test_stepping_follows_a_branch_and_not_the_rows(demo):
    async with opened(demo, "refine-loop") as ui:
        await ui.press("K", "K", "K")
        assert ui.cursor("#timeline").startswith("● 4 critique")
        await ui.press("J")
        assert ui.cursor("#timeline").startswith("● 5 edit")
        await ui.press("k", "K", "K", "J")
        assert ui.cursor("#timeline").startswith("├─● 5 refine")


async def test_subgraphs_open_in_place_at_any_depth():
    async with opened(CORPUS / "data/langgraph-1.3.6.sqlite", "nested_subgraphs") as ui:
        await ui.press("G", "l", "G", "enter", "G")
        assert ui.cursor("#timeline").startswith("┆ ┆ ‖ approve asks")
        await ui.press("K", "K")
        assert "research" in ui.text("#details")
        await ui.press("h", "h")
        assert ui.cursor("#timeline").startswith("┆ ‖ ▸ sign_off")


async def test_a_subgraph_with_its_own_memory_shows_each_run_under_its_step(db):
    async with opened(write_scenario(db, more_scenarios.subgraph_with_its_own_memory)) as ui:
        await ui.press("l")
        assert [row.split()[3] for row in ui.lines("#timeline") if "┆" in row] == ["2", "3", "4"]


async def test_functional_and_parallel_tasks_show_with_their_results(demo):
    async with opened(demo, "trip-planner") as ui:
        await ui.press("G")
        assert any("price_hotel" in row and "→ 1083" in row for row in ui.lines("#timeline"))
    async with opened(demo, "research-failed") as ui:
        await ui.press("G", "l", "G")
        assert "✓" in next(row for row in ui.lines("#timeline") if "worker[1]" in row)
        assert '{source: "patents"}' in ui.text("#details")
        assert "ConnectionError: patents search answered 429" in ui.text("#details")


async def test_a_marked_step_is_compared_with_in_any_thread(demo):
    async with opened(demo, "document-by-id") as ui:
        await ui.press("m", "1", "j")
        assert "◆ document-by-id step 4 → step 5" in ui.text("#details")
        assert ui.cursor("#details").startswith("▾ + document")
        assert "summary" not in ui.text("#details")
        await ui.press("2", "escape")
        assert "summary" in ui.text("#details")


async def test_the_state_cursor_stays_on_its_field_through_time(demo):
    async with opened(demo) as ui:
        await ui.press("4", "right_square_bracket", "G", "l", "j", "j", "l", "j")
        assert ui.cursor("#details") == 'street "27 Harbour Street" 18 B'
        await ui.press("K", "K")
        assert ui.cursor("#details") == 'street "4 Mill Lane" 12 B'
        await ui.press("2", "g", "F", "4", "Y")
        assert ui.app.clipboard == "profile.address.street"
        await ui.press("h", "y")
        assert json.loads(ui.app.clipboard) == {"street": "27 Harbour Street", "city": "York"}


async def test_messages_show_calls_beside_results_and_tokens(demo):
    async with opened(demo, size=(120, 60)) as ui:
        await ui.click("#details", "Messages")
        rows = ui.lines("#details")
        call = next(place for place, row in enumerate(rows) if 'track_order(order="A-1042")' in row)
        assert "← Order A-1042 left" in rows[call + 1]
        assert "106 in, 12 out" in rows[call - 1]
        assert "tokens 640 in, 110 out" in rows[1]


async def test_tasks_and_metadata():
    async with opened(CORPUS / "data/langgraph-1.3.6.sqlite", "resumed") as ui:
        await ui.click("#details", "Tasks")
        for shown in ("✓ approve", "Send it?", 'answer  "yes"', 'wrote answer  "yes"'):
            assert shown in ui.text("#details")
        await ui.press("right_square_bracket", "j", "y")
        assert f"checkpoint_id {ui.app.clipboard}" in ui.text("#details")
        assert 'source  "loop"' in ui.text("#details")


async def test_channels_hide_bookkeeping_and_open_in_state(demo):
    async with opened(demo, "research-waiting") as ui:
        assert [channel.name for channel in ui.screen.panes.channels.items] == ["report", "notes", "topic", "sources"]
        await ui.press("b")
        assert ui.screen.panes.channels.items[-1].name == "branch:to:approve"
        await ui.press("3", "j", "enter")
        assert ui.cursor("#details").startswith("▾ notes 3 items")


async def test_inferences_are_labelled():
    async with opened(CORPUS / "data/langgraph-1.3.6.sqlite", "delta_chat") as ui:
        assert "≈" in ui.cursor("#channels")
        assert "≈ inferred, unchecked: messages merge by id" in ui.text("#details")


async def test_a_long_value_is_read_in_full_searched_and_copied(demo, monkeypatch, tmp_path):
    monkeypatch.setenv("SSH_CONNECTION", "remote")
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    async with opened(demo, "document-in-state") as ui:
        await ui.press("4", "right_square_bracket", "j", "enter", "G")
        assert ui.cursor("#text").startswith("Day 4000:")
        await ui.press("slash")
        await ui.type("day 77")
        await ui.press("enter", "n")
        assert ui.cursor("#text").startswith("Day 770:")
        await ui.press("y", "escape")
        (saved,) = tmp_path.iterdir()
        assert (ui.app.clipboard, saved.read_text().count("\n")) == (str(saved), 3999)
        assert ui.screen.focused.id == "details"


async def test_search_finds_timeline_rows_that_are_out_of_view(demo):
    async with opened(demo, size=(80, 24)) as ui:
        await ui.press("slash", "shift+tab")
        await ui.type("profile")
        await ui.press("enter")
        assert ui.cursor("#timeline").startswith("● 0 ")
        await ui.press("N")
        assert ui.cursor("#timeline").startswith("● 13 tools")


async def test_mouse_maximise_help_palette_and_theme(demo):
    async with opened(demo) as ui:
        await ui.click("#threads", "research-waiting")
        await ui.click("#timeline", "▸")
        assert "worker×3" in ui.text("#timeline")
        await ui.click("#details", "notes", times=2)
        assert "forums: Owners" in ui.text("#text")
        await ui.press("q", "plus")
        assert ui.screen.panes.details.region.width == 120
        await ui.press("tab")
        assert ui.screen.panes.threads.region.width == 120
        await ui.press("escape", "question_mark")
        assert "Go to the timeline" in ui.text("#text")
        await ui.press("escape", "t", "ctrl+p")
        assert not ui.app.current_theme.dark
        await ui.type("metadata tab")
        await ui.until(lambda: ui.screen.query_one("CommandList").option_count == 1)
        await ui.press("enter")
        await ui.until(lambda: "checkpoint_id" in ui.text("#details"))


@pytest.mark.parametrize("key", ["q", "ctrl+c"])
async def test_quitting(demo, key):
    async with opened(demo) as ui:
        await ui.pilot.press(key)
    assert ui.app.return_code == 0


async def test_stored_text_stays_text_in_every_pane(tmp_path):
    def fail(state):
        raise ValueError(HOSTILE)

    db = tmp_path / "[b]\x1b.sqlite"
    nodes = {"[/x]\x1b[1m": lambda _: {"value": {HOSTILE: [("user", HOSTILE)]}}, "fail": fail}
    with saver_at(db) as saver, pytest.raises(ValueError, match="INST"):
        chain(Box, **nodes).compile(checkpointer=saver).invoke({"other": HOSTILE}, on(HOSTILE))
    async with opened(db, size=(200, 40)) as ui:
        await ui.press("m", "K", "J", "m", "4")
        for tab in tabs.TABS:
            shown = "".join(ui.text(f"#{name}") for name in ("header", "threads", "timeline", "channels", "details"))
            assert "[/INST]" in ui.text("#details") or tab in ("Calls", "Graph", "Time")  # which their own tests fill
            assert not has_controls(shown)
            await ui.press("G", "y", "enter")
            assert not has_controls(ui.text("#text"))
            await ui.press("escape", "right_square_bracket")


async def test_a_damaged_row_is_marked_and_its_neighbours_open(db):
    write_values(db, "a", "b", "c")
    sql(db, "UPDATE checkpoints SET checkpoint = x'c1' WHERE checkpoint_id = ?", id_of_step(db, 3))
    async with opened(db) as ui:
        # The doctor's mark takes the place of the first, once it has looked.
        assert ui.cursor("#timeline").startswith(("! 3 n3 damaged bytes", "▲ 3 n3 damaged bytes"))
        assert "cannot be read" in ui.text("#details")
        await ui.press("k")
        assert '"a" → "b"' in ui.text("#details")


async def test_the_picker_offers_the_files_here(demo, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    async with opened(None) as ui:
        assert "lgi demo" in ui.text("#files")
    monkeypatch.chdir(demo.parent)
    async with opened(None) as ui:
        await ui.until(lambda: "demo.sqlite" in ui.text("#files"))
        await ui.press("enter")
        await ui.until(lambda: ui.screen.query("#timeline") and "support-chat" in ui.text("#timeline"))
        await ui.press("escape", "escape")
        assert ui.cursor("#files").startswith("demo.sqlite")


async def test_the_ui_thread_never_reads(demo, monkeypatch):
    async with opened(demo) as ui:
        readers, read = set(), SqliteFile.read
        monkeypatch.setattr(SqliteFile, "read", lambda *args: readers.add(threading.current_thread()) or read(*args))
        await ui.press("1", "j", "2", "G", "l", "G", "m", "K", "s", "4", *["l", "right_square_bracket"] * 5, "enter")
    assert readers
    assert threading.current_thread() not in readers


async def test_slow_work_shows_progress_and_is_cancelled(demo, monkeypatch):
    def endless(*_, **__):
        while True:
            stop_if_cancelled()
            threading.Event().wait(0.01)

    async with opened(demo) as ui:
        monkeypatch.setattr(tabs.diff, "diff_entries", endless)
        await ui.cancel_once_shown("k", "reading the step")
        assert "Cancelled" in ui.text("#details")
        await ui.press("right_square_bracket")
        assert "messages" in ui.text("#details")


async def test_keys_that_arrive_together_go_where_they_were_meant(demo):
    async with opened(demo) as ui:
        for character in "1/trip/2":
            ui.app.post_message(events.Key({"/": "slash"}.get(character, character), character))
        await ui.until(lambda: ui.screen.panes.threads.text_filter == "trip/2")


async def test_search_finds_what_is_folded(demo):
    async with opened(demo) as ui:
        await ui.press("4", "right_square_bracket", "G", "slash")
        await ui.type("leeds")
        await ui.press("enter", "l", "n")
        assert ui.cursor("#details").startswith("▸ [4] tool")


async def test_an_earlier_answer_is_not_shown_as_answering_the_waiting_question(db):
    async with opened(write_scenario(db, more_scenarios.asks_twice)) as ui:
        assert 'answer to an earlier question  "a"' in ui.text("#details")


async def test_a_tiny_terminal_shows_one_pane(demo):
    async with opened(demo, size=(40, 12)) as ui:
        assert ui.screen.panes.timeline.region.width == 40
        await ui.press("4")
        assert "messages" in ui.cursor("#details")


@pytest.mark.parametrize("width", [80, 160])
async def test_help_lists_every_key_once_under_a_topic(demo, width):
    async with opened(demo, size=(width, 120)) as ui:
        described = [binding.description for node in (ui.screen, ui.app) for binding in own_bindings(node)]
        await ui.press("question_mark")
        text = ui.text("#text")
        cells = re.split(r" {2,}", text)
        assert [description for description in described if cells.count(description) != 1] == []
        in_order = ["Read the story", "Next turn", "Find what went wrong", "Doctor: what went wrong"]
        assert sorted(in_order, key=text.index) == in_order


async def test_a_narrow_pane_keeps_a_channels_name_whole(demo):
    async with opened(demo, "refine-loop", size=(80, 24)) as ui:
        assert "revisions" in ui.text("#channels")


async def test_a_table_offers_no_key_that_does_nothing(demo):
    async with opened(demo, "support-chat") as ui:
        await ui.press("T")
        assert "go to step" not in ui.text("#footer")
        await ui.press("escape", "3", "B")
        assert "go to step" in ui.text("#footer")


async def test_help_leaves_out_keys_that_do_something_else_or_nothing(demo, monkeypatch):
    monkeypatch.chdir(demo.parent)
    async with opened(None, size=(100, 100)) as ui:
        await ui.press("question_mark")
        assert "Doctor:" not in ui.text("#text")
        await ui.press("escape", "enter", "4", "enter", "question_mark")
        assert "Doctor:" in ui.text("#text")
        assert len(re.findall(r"  q ", ui.text("#text"))) == 1


async def test_blame_on_the_input_says_that_it_is_not_state(demo):
    async with opened(demo, "pipeline") as ui:
        await ui.press("g", "4", "B")
        await ui.until(lambda: any("not part of the state" in note.message for note in ui.app._notifications))


async def test_a_thread_is_handed_over_by_a_command_that_is_copied(demo, lgi, monkeypatch, tmp_path):
    monkeypatch.setenv("SSH_CONNECTION", "remote")
    monkeypatch.chdir(tmp_path)
    async with opened(demo, "research-failed") as ui:
        await ui.press("E")
        assert lgi(*shlex.split(ui.app.clipboard)[1:]).status == 0
    assert [each["thread_id"] for each in lgi("threads", "thread.sqlite", "--json").json] == ["research-failed"]


async def test_a_threads_age_is_drawn_again_with_no_key_pressed(db, monkeypatch):
    write_values(db, "a")
    monkeypatch.setattr(thread_list, "_AGES_REDRAWN_SECONDS", 0.05)
    async with opened(db) as ui:
        monkeypatch.setattr(thread_list, "age", lambda _: "3h ago")
        await ui.until(lambda: "3h" in ui.app.export_screenshot())


async def test_the_sizes_screen_says_how_to_free_space(db):
    write_values(db, "a")
    async with opened(db, size=(200, 40)) as ui:
        await ui.press("S")
        assert f"lgi prune {db} --keep-last 5" in ui.text("Panel")

import threading

from inspector.store.sqlite.store import SqliteStore
from inspector.support import pacing
from inspector.support.cancel import stop_if_cancelled
from tests.tui.driver import opened


async def choose(ui, text):
    await ui.press("slash")
    await ui.type(text)
    await ui.press("enter", "enter")


async def test_from_the_file_down_to_a_message_and_on_to_its_step(demo):
    async with opened(demo, "pipeline") as ui:
        await ui.press("S")
        assert ui.cursor("#sizes").endswith("66% document-in-state")
        assert "up to 213 kB" in ui.text("#plot")
        await choose(ui, "support")
        assert "2.8 kB │" in ui.text("#plot")
        await ui.press("enter")
        assert "Sizes › support-chat › messages" in ui.text("#header")
        assert "[1] ×13 ai Hello!" in ui.cursor("#sizes")
        await ui.press("l")
        await choose(ui, "content")
        assert ui.cursor("#timeline").startswith("● 2 model")
        assert ui.cursor("#details").startswith('content "Hello!')
        await ui.press("S")
        assert "content" in ui.cursor("#sizes")


async def test_a_subgraph_is_a_level_and_its_step_is_revealed(demo):
    async with opened(demo) as ui:
        await ui.press("S")
        for name in ("research-waiting", "team", "report"):
            await choose(ui, name)
        await choose(ui, "report")
        assert ui.cursor("#timeline").startswith("┆ ● 2 write")


async def test_starting_from_channels_or_nodes(demo):
    async with opened(demo) as ui:
        await ui.press("S", "right_square_bracket", "enter")
        assert ui.cursor("#sizes").endswith("document-in-state")
        await ui.click("#sizes", "Nodes")
        assert "load document" in ui.cursor("#sizes")
        await ui.press("enter", "enter", "enter")
        assert ui.cursor("#timeline").startswith("● 1 load")


async def test_results_fill_in_and_the_scan_can_be_cancelled(demo, monkeypatch):
    usage = SqliteStore.usage

    def stalls(store, thread_id=None):
        yield next(usage(store, thread_id))
        while True:
            stop_if_cancelled()
            threading.Event().wait(0.01)

    monkeypatch.setattr(pacing, "_SECONDS", 0)
    async with opened(demo) as ui:
        with monkeypatch.context() as patch:
            patch.setattr(SqliteStore, "usage", stalls)
            await ui.cancel_once_shown("S", "measuring")
        assert "document-by-id" in ui.text("#sizes")
        assert "so far" in ui.text("#sizes")
        await ui.press("r")
        assert "so far" not in ui.text("#sizes")


async def test_the_audit_explains_and_goes_to_the_field(demo):
    async with opened(demo) as ui:
        await ui.press("A", "j")
        assert "Reads are not recorded" in ui.text("#evidence")
        await ui.press("enter")
        assert ui.cursor("#threads").startswith("✓ document-in-state")
        assert ui.cursor("#details").startswith('document "Day 1')


async def test_the_audit_reports_a_bad_configuration(demo, tmp_path, monkeypatch):
    (tmp_path / "pyproject.toml").write_text('[tool.lgi]\nmax-thread = "[big]"')
    monkeypatch.chdir(tmp_path)
    async with opened(demo) as ui:
        await ui.press("A")
        assert "'[big]'" in ui.text("#findings")

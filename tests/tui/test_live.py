import os

import make_corpus
import pytest

from tests.helpers import on, run_values, saver_at, write_values
from tests.tui.driver import opened


async def test_an_empty_database_says_so_and_then_shows_its_first_thread(db):
    with saver_at(db) as saver:
        saver.setup()
        async with opened(db) as ui:
            assert "no threads yet" in ui.text("#timeline")
            run_values(saver, "first")
            await ui.until(lambda: '"first"' in ui.text("#details"))


async def test_the_cursor_moves_only_while_it_follows_the_head(db):
    async with opened(write_values(db, "a", "b")) as ui:
        write_values(db, "c", "d")
        await ui.until(lambda: ui.cursor("#timeline").startswith("● 6 n2"))
        assert '"c" → "d"' in ui.text("#details")

        await ui.press("k")
        write_values(db, "e", "f")
        write_values(db, "x", thread="newer")
        await ui.until(lambda: "12 steps" in ui.text("#timeline") and "✓ newer" in ui.text("#threads"))
        assert ui.cursor("#timeline").startswith("● 5 n1")
        assert ui.cursor("#threads").startswith("✓ t ")

        await ui.press("F")
        assert "following" in ui.text("#header")


async def test_an_error_row_alone_changes_the_status(db):
    with saver_at(db) as saver:
        graph = make_corpus.flaky_graph(saver)
        graph.invoke({"log": []}, on("t"), interrupt_before=["fetch"])
        async with opened(db) as ui:
            assert ui.cursor("#threads").startswith("◐")
            with pytest.raises(ValueError, match="rate limit"):
                graph.invoke(None, on("t"))
            await ui.until(lambda: ui.cursor("#threads").startswith("✗") and "rate limit" in ui.text("#details"))


async def test_a_deleted_thread_and_a_replaced_file(db, tmp_path):
    write_values(write_values(db, "a", thread="stays"), "b", thread="goes")
    async with opened(db) as ui:
        with saver_at(db) as saver:
            saver.delete_thread("goes")
        await ui.until(lambda: "Timeline · stays" in ui.text("#timeline"))

        for file in tmp_path.iterdir():
            file.unlink()
        await ui.until(lambda: "no longer exists" in ui.text("#header"))
        os.rename(write_values(tmp_path / "next", "replaced", thread="stays"), db)
        await ui.until(lambda: '"replaced"' in ui.text("#details"))
        assert "read-only" in ui.text("#header")


async def test_a_writer_that_closes_while_watched_leaves_one_whole_file(db):
    with saver_at(db) as saver:
        run_values(saver, "a")
        async with opened(db) as ui:
            await ui.until(lambda: '"a"' in ui.text("#details") and not ui.screen.jobs.lanes)
            saver.conn.close()
            assert os.listdir(db.parent) == [db.name]


@pytest.mark.parametrize("follows", [True, False])
async def test_the_cursor_in_a_running_subgraph(db, follows):
    nodes = {name: make_corpus.note(name) for name in ("one", "two", "three")}
    inner = make_corpus.chain(make_corpus.Log, **nodes).compile(interrupt_before=["two", "three"])
    with saver_at(db) as saver:
        graph = make_corpus.chain(make_corpus.Log, inner=inner).compile(checkpointer=saver)
        graph.invoke({"log": []}, on("t"))
        async with opened(db) as ui:
            await ui.press("G", "l", "G", "k", *([] if follows else ["k"]))
            for steps, followed in (("6 steps", "┆ ● 2 two"), ("8 steps", "● 1 ▸ inner")):
                graph.invoke(None, on("t"))
                await ui.until(lambda steps=steps: steps in ui.text("#timeline"))
                assert ui.cursor("#timeline").startswith(followed if follows else "┆ ● 0 input")


async def test_results_say_when_their_thread_has_grown_and_refresh(db):
    async with opened(write_values(db, "a", "b")) as ui:
        await ui.press("4", "B", "escape")
        write_values(db, "x", thread="another")
        await ui.press("L")
        assert "old" not in ui.text("#header")
        await ui.press("escape")
        write_values(db, "newest")
        await ui.press("L")
        assert "old: the thread has changed" in ui.text("#header")
        assert "newest" not in ui.text("#results")
        await ui.press("r")
        assert "old" not in ui.text("#header")
        assert "newest" in ui.text("#results")


@pytest.mark.parametrize("key", ["D", "S", "A"])
async def test_a_kept_screen_says_when_the_database_has_changed(db, key):
    async with opened(write_values(db, "a")) as ui:
        await ui.press(key, "escape")
        write_values(db, "x", thread="another")
        await ui.press(key)
        assert "old: the database has changed" in ui.text("#header")
        await ui.press("r")
        assert "old" not in ui.text("#header")

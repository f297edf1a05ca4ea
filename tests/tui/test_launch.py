"""The threads of a local file are listed while the app is imported."""

from contextlib import closing

import pytest

from inspector.api import threads
from inspector.api.source import open_source
from inspector.api.threads import ThreadFeed
from inspector.store.sqlite.store import SqliteStore
from inspector.support.cancel import stop_if_cancelled
from inspector.tui.app import InspectorApp
from tests.helpers import write_values
from tests.tui.driver import Driver


def endless(*_):
    while True:
        stop_if_cancelled()


@pytest.mark.parametrize("is_slow", [False, True])
async def test_the_early_list_is_shown_and_then_followed(db, monkeypatch, is_slow):
    for name in ("first", "second"):
        write_values(db, "a", "b", thread=name)
    with closing(open_source(db)) as source:
        feed = ThreadFeed(source)
        with monkeypatch.context() as patch:
            patch.setattr(*((SqliteStore, "threads", endless) if is_slow else (threads, "_EARLY_LOOK_SECONDS", 60)))
            with feed.looking_early("first"):
                assert source.database.store.is_local
        assert (feed._early is None) == is_slow
        async with InspectorApp(source, "first", feed=feed).run_test() as pilot:
            ui, panes = Driver(pilot), pilot.app.screen.panes
            await ui.settle()
            assert [row.thread_id for row in panes.threads.rows] == ["second", "first"]
            assert panes.timeline.thread.id == "first"
            write_values(db, "c", thread="third")
            await ui.until(lambda: len(panes.threads.rows) == 3)

"""Three columns, and a diff in two."""

import re

from tests.helpers import write_values
from tests.tui.driver import opened

BEFORE = "Dear Ann,\nyour refund of 100 USD is on its way.\nThis line goes.\nYours, Acme"
AFTER = "Dear Ann,\nyour refund of 80 USD is on its way.\nYours, Acme\nThis line comes."
PAIRED = re.compile(r"- your refund of 100 .*│ \+ your refund of 80")


async def test_a_wide_terminal_has_three_columns_and_a_diff_side_by_side(db):
    async with opened(write_values(db, BEFORE, AFTER), size=(200, 50)) as ui:
        threads, timeline, details = (ui.screen.query_one(f"#{n}").region for n in ("threads", "timeline", "details"))
        assert (threads.right, timeline.right, details.right) == (timeline.x, details.x, 200)
        assert threads.y == details.y
        assert PAIRED.search(ui.text("#details"))
        assert re.search(r"- This line goes\. +│  ", ui.text("#details"))
        assert re.search(r"   │ \+ This line comes", ui.text("#details"))
        await ui.press("4", "enter")
        assert PAIRED.search(ui.text("#text"))
        await ui.press("escape", "v")
        assert not PAIRED.search(ui.text("#details"))
        await ui.press("v", "plus")
        assert ui.screen.query_one("#details").region.width == 200
        await ui.press("plus")
        await ui.pilot.resize_terminal(80, 24)
        await ui.settle()
        assert ui.screen.query_one("#timeline").region.bottom <= ui.screen.query_one("#details").region.y
        assert "+ your refund of 80" in ui.text("#details")
        assert not PAIRED.search(ui.text("#details"))

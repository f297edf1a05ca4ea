"""Driving the app as a user would, and reading what it draws."""

import asyncio
from contextlib import asynccontextmanager

from inspector.api.source import open_source
from inspector.tui.app import InspectorApp

PATIENCE_SECONDS = 60


def app_for(path, thread=None, settings=None, preferences=False):
    return InspectorApp(None if path is None else open_source(path), thread, settings, preferences)


class Driver:
    def __init__(self, pilot):
        self.pilot = pilot
        self.app = pilot.app

    @property
    def screen(self):
        return self.app.screen

    async def settle(self):
        """Until no job is running and none follows from the last."""
        async with asyncio.timeout(PATIENCE_SECONDS):
            quiet = 0
            while quiet < 2:
                assert self.app.return_code is None, "The app has ended."
                await self.pilot.pause(0.005)
                jobs = getattr(self.screen, "jobs", None)
                quiet = 0 if jobs and jobs.lanes else quiet + 1

    async def press(self, *keys):
        for key in keys:
            await self.pilot.press(key)
            await self.settle()

    async def move_down_to(self, selector, text):
        for _ in self.screen.query_one(selector).items:
            if text in self.cursor(selector):
                return
            await self.press("j")
        raise AssertionError(f"No row has {text!r}:\n{self.text(selector)}")

    async def type(self, text):
        await self.pilot.press(*text)
        await self.settle()

    async def click(self, selector, text, times=1):
        """On the first place in a widget, its border included, that shows `text`."""
        rows = self.lines(selector)
        y = next(y for y, row in enumerate(rows) if text in row)
        await self.pilot.click(selector, offset=(rows[y].index(text), y), times=times)
        await self.settle()

    async def until(self, condition):
        async with asyncio.timeout(PATIENCE_SECONDS):
            while not condition():
                await self.pilot.pause(0.02)
        await self.settle()

    async def cancel_once_shown(self, key, progress):
        """Starts work that never ends, so it cannot wait for things to settle until Esc is pressed."""
        await self.pilot.press(key)
        while progress not in self.text("#footer"):
            await self.pilot.pause(0.05)
        await self.press("escape")

    def lines(self, selector):
        widget = self.screen.query_one(selector)
        return [strip.text for strip in widget.render_lines(widget.region.reset_offset)]

    def text(self, selector):
        return "\n".join(self.lines(selector))

    def cursor(self, selector):
        return " ".join(next(row for row in self.lines(selector) if "▌" in row[:2])[2:-1].split())


@asynccontextmanager
async def opened(path, thread=None, size=(120, 40), settings=None, faults=0, preferences=False):
    app = app_for(path, thread, settings, preferences)
    async with app.run_test(size=size, notifications=True) as pilot:
        driver = Driver(pilot)
        await driver.settle()
        yield driver
        assert len(app.faults.all) == faults, app.faults.all

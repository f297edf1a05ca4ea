"""Listing the threads, and keeping up with a graph that is writing."""

from functools import partial
from typing import ClassVar

from textual.binding import Binding

from inspector.api.threads import ThreadFeed, ThreadUpdate
from inspector.support.errors import InspectorError
from inspector.tui.controllers.controller import Controller
from inspector.tui.topics import STORY


class Following(Controller):
    BINDINGS: ClassVar[list[Binding]] = [
        Binding("F", "follow", "Follow the last step, into a running subgraph", id="follow", group=STORY)
    ]
    file_bytes = 0
    # Only the first look is announced.
    _has_looked = False

    def opened(self) -> None:
        if update := self.screen.feed.take_early_look():
            self._take(update)
        else:
            self._look()

    def tick(self) -> None:
        # While the last update is still being shown, another would only cancel that work.
        if self.screen.is_current and not self.jobs.is_running("watch", "timeline", "details"):
            self._look()

    def action_follow(self) -> None:
        self.panes.timeline.follow()
        for sentence in self.source.lacks("following"):
            self.screen.warn(sentence)

    def _start_afresh(self) -> None:
        self.screen.feed = ThreadFeed(self.source)

    def _look(self) -> None:
        self.jobs.run(
            "watch",
            partial(self.screen.feed.look, self.panes.wanted_thread),
            self._take,
            label=None if self._has_looked else "reading the threads",
            failed=self._lost,
            on_cancel=self._start_afresh,
        )

    def _take(self, update: ThreadUpdate | None) -> None:
        if update is not None:
            self._has_looked, self.file_bytes = True, update.file_bytes
            self.screen.header.show_size(update.file_bytes)
            self.panes.show_threads(update)
        self.screen.header.show_trouble("")

    def _lost(self, error: InspectorError) -> None:
        self._has_looked = True
        self.screen.header.show_trouble(str(error))

"""The top line of a screen whose results are of one moment. It says so when they have become old."""

from collections.abc import Callable

from inspector.api.source import Source
from inspector.render.text import line
from inspector.tui.jobs import Jobs
from inspector.tui.widgets.bar import Bar

_CHECK_SECONDS = 2


class ReportHeader(Bar):
    def __init__(self, title: str, source: Source, jobs: Jobs, thread_id: str | None = None) -> None:
        """With a `thread_id`, writes to other threads do not count."""
        super().__init__("header")
        self._title, self._source, self._jobs, self._only_thread = title, source, jobs, thread_id
        self._has_changed: Callable[[], bool] | None = None
        self._is_old = False

    def on_mount(self) -> None:
        self._redraw()
        self.set_interval(_CHECK_SECONDS, self.check)

    def show_title(self, title: str) -> None:
        self._title = title
        self._redraw()

    def start_over(self) -> None:
        self._jobs.cancel("age")
        self._has_changed = None
        self._show_age(False)

    def note_the_moment(self) -> None:
        """From the job that makes the results, before it reads anything. Only the first after `start_over` counts."""
        self._has_changed = self._has_changed or self._source.moment(self._only_thread)

    def check(self) -> None:
        if self._has_changed and not self._is_old and self.screen.is_current and not self._jobs.is_running("age"):
            self._jobs.run("age", self._has_changed, self._show_age)

    def _show_age(self, is_old: bool) -> None:
        self._is_old = is_old
        self._redraw()

    def _redraw(self) -> None:
        old = f"old: the {'database' if self._only_thread is None else 'thread'} has changed · r refreshes"
        right = (old, "warning") if self._is_old else (self._source.short_name, "dim")
        self.show(line(("lgi  ", "strong"), self._title[:300]), right)

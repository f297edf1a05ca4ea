"""Recording each test with its fixtures, and keeping the recordings of those that fail."""

import os
import shlex
from collections.abc import Generator
from contextlib import ExitStack
from typing import Any

import pytest

from inspector.api.record import Trial
from inspector.render.safe import safe


class FailureRecorder:
    def __init__(self) -> None:
        self._recording = ExitStack()
        self._trial: Trial | None = None
        self._has_failed = False
        self._kept: list[tuple[str, str]] = []

    def pytest_sessionstart(self, session: pytest.Session) -> None:
        """Now, and not at the end, so that every failure of this session is kept."""
        if not hasattr(session.config, "workerinput"):
            Trial("").make_room()

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, Any, None]:
        yield
        self._stop()  # after an interrupt, which leaves no last report

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> Generator[None, Any, None]:
        self._stop()
        self._trial, self._has_failed = Trial(getattr(item, "originalname", item.name)), False
        self._recording.enter_context(self._trial.recording())
        yield

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self) -> Generator[None, Any, None]:
        report = (yield).get_result()
        self._has_failed |= report.failed
        if report.when == "teardown":
            report.lgi_recording = self._stop()  # a report's attributes reach xdist's first process

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if path := getattr(report, "lgi_recording", None):
            self._kept.append((report.nodeid, path))

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self._kept:
            terminalreporter.section("recordings of the failed tests")
        for test, path in self._kept:
            terminalreporter.line(safe(test))
            terminalreporter.line(safe(f"    lgi {shlex.quote(os.path.relpath(path))}"))

    def _stop(self) -> str | None:
        self._recording.close()
        trial, self._trial = self._trial, None
        if trial and self._has_failed:
            return trial.keep()
        if trial:
            trial.discard()
        return None

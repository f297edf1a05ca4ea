"""Faults in lgi itself that a job met. The app survives them, and keeps each for a bug report."""

import traceback

from inspector.render.entries import Entry

_MOST_KEPT = 20


class Faults:
    def __init__(self) -> None:
        self._by_place: dict[object, Exception] = {}

    @property
    def all(self) -> list[Exception]:
        return list(self._by_place.values())

    def add(self, error: Exception) -> bool:
        """Whether it is new. A job that runs several times a second meets the same one each time."""
        place = (type(error), *((frame.f_code, number) for frame, number in traceback.walk_tb(error.__traceback__)))
        is_new = place not in self._by_place and len(self._by_place) < _MOST_KEPT
        if is_new:
            self._by_place[place] = error
        return is_new

    def report(self) -> Entry:
        errors = self.all

        def lines() -> list[str]:
            from inspector.support.bug_report import bug_report

            return [text for error in errors for text in (*bug_report(error), "")]

        return Entry("faults", "The bug report", in_full=lines)

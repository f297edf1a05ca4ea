"""Searching beyond a pane's rows: in all that a thread, or every thread, ever held."""

from collections.abc import Iterator
from typing import Any

from inspector.render.entries import Entry
from inspector.tui.controllers.controller import Controller
from inspector.tui.report import Report
from inspector.tui.widgets.line_list import LineList

_THREAD, _FILE = "this thread", "all threads"


class Searching(Controller):
    def scopes(self, pane: LineList[Any]) -> list[str]:
        if pane is self.panes.threads:
            return ["filter", _FILE]
        return [_THREAD, _FILE, "rows"] if pane is self.panes.timeline else ["rows", _THREAD, _FILE]

    def search(self, scope: str, text: str, is_regex: bool) -> None:
        step = self.selection.step
        thread_id = step.thread.id if step and scope == _THREAD else None

        def produce(width: int) -> Iterator[Entry | None]:
            from inspector.api.search import search
            from inspector.render.search import hit_entry

            warnings: list[str] = []
            for number, hit in enumerate(search(self.source, text, thread_id, is_regex, warn=warnings.append)):
                yield hit and hit_entry(hit, number, thread_id is None, width)
            self.tell_skipped(warnings)

        wider = "" if thread_id is None else " In the prompt, Tab widens a search to every thread."
        title = f"Search · {text} · {_FILE if thread_id is None else thread_id}"
        self.show(Report(title, thread_id, produce, "value", f"No value that can be read holds that text.{wider}"))

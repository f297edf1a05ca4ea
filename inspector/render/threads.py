"""Threads as lines."""

import time

from rich.text import Text

from inspector.history.summary import Summary
from inspector.render.text import line
from inspector.support.units import format_span

STATUS_MARKS = {
    "done": ("✓", "good"),
    "failed": ("✗", "bad"),
    "interrupted": ("‖", "warning"),
    "unfinished": ("◐", "number"),
    "pending": ("○", "number"),
    "unknown": ("?", "dim"),
}
INFERRED_DONE = (
    "In checkpoint formats 1 and 2, a run that stopped just before a plain edge is stored like one that ended."
)


def age(moment: float | None) -> str:
    return "" if moment is None else f"{format_span(time.time() - moment)} ago"


def status_mark(summary: Summary) -> Text:
    mark, role = STATUS_MARKS[summary.status]
    return line((mark, role), ("?" if summary.status_inferred else " ", "dim"))


def thread_preview(summary: Summary) -> tuple[str, str]:
    if summary.problem:
        return summary.problem, "bad"
    graph = summary.record.graph if summary.record else None
    return " · ".join(filter(None, (graph and graph[:40], " ".join(summary.preview.split())))), "dim"

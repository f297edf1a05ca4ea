"""What `lgi replay` prints once the run is over."""

import shlex

from inspector.cli.graph_options import log
from inspector.cli.progress import warn
from inspector.cli.text_output import Printer
from inspector.cli.timeline_output import print_rows
from inspector.history.snapshot import Status
from inspector.history.thread import Thread
from inspector.render.text import split_lines
from inspector.render.timeline import Timeline
from inspector.travel.trail import trail_to
from inspector.travel.trip import Outcome, Trip

_ENDINGS: dict[Status, str] = {
    "done": "The run finished.",
    "failed": "The run failed.",
    "interrupted": "The run is waiting for an answer.",
    "unfinished": "The run stopped before its end.",
    "unknown": "The run's last step cannot be read.",
}


def print_new_steps(result: Thread, trip: Trip) -> None:
    """The outer graph's step that the run went on from, marked, and all that followed it."""
    origin = trail_to(trip.thread, trip.key)[0]
    rows = [
        row
        for row in Timeline(result, {}).rows()
        if row.key not in trip.thread or (row.key == origin and (row.task is None or origin == result.head()))
    ]
    printer = Printer()
    for key in print_rows(printer, result, rows):
        if key == origin:
            printer.print(("── the new run starts here ──", "warning"))


def report_ending(trip: Trip, outcome: Outcome, status: Status) -> None:
    if outcome.error:
        first, *rest = split_lines(outcome.error.strip())
        warn(first)
        for text in rest:
            log(f"     {text}")
    for warning in outcome.warnings:
        warn(warning)
    place = shlex.join([trip.out, trip.thread.id])
    comparing = f"; or see what differs: lgi compare {place}" if trip.start != trip.key else ""
    warn(f"{_ENDINGS[status]} Open it with: lgi {place}{comparing}")

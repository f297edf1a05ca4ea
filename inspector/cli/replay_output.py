"""What `lgi replay` prints once the run is over."""

import shlex

from inspector.cli.graph_options import log
from inspector.cli.progress import warn
from inspector.cli.text_output import Printer
from inspector.history.snapshot import Status
from inspector.history.thread import Thread
from inspector.render.steps import Columns, step_facts
from inspector.render.text import plain, split_lines, width_of
from inspector.render.timeline import Timeline
from inspector.travel.trail import trail_to
from inspector.travel.trip import Outcome, Trip

_ID_LENGTH = 8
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
    facts = {row.key: step_facts(result.step(row.key)) for row in rows if row.task is None}
    printer = Printer()
    columns = Columns.holding(
        max(len(row.rails) for row in rows),
        max(4, *(len(known.step) + 1 for known in facts.values())),
        max(width_of(row.task.name) + 5 if row.task else facts[row.key].name_width for row in rows),
        max(width_of(plain(known.changed)) for known in facts.values()),
        printer.width - _ID_LENGTH - 2 if printer.is_terminal else None,
    )
    printer.print(columns.heading(), ("  id", "dim"))
    for row in rows:
        if row.task:
            printer.print(columns.task_line(row))
            continue
        printer.print(columns.step_line(row, facts[row.key]), (f"  {row.key.checkpoint_id[-_ID_LENGTH:]}", "dim"))
        if row.key == origin:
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

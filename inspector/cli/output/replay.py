"""What `lgi replay` prints once the run is over."""

import shlex

from inspector.cli.graph_options import log
from inspector.cli.output.progress import warn
from inspector.cli.output.text import Printer
from inspector.cli.output.timeline import print_rows
from inspector.history.snapshot import Status
from inspector.history.thread import Thread
from inspector.render.text import split_lines
from inspector.render.timeline import Timeline
from inspector.replay.run import Outcome, Replay
from inspector.replay.trail import trail_to

_ENDINGS: dict[Status, str] = {
    "done": "The run finished.",
    "failed": "The run failed.",
    "interrupted": "The run is waiting for an answer.",
    "unfinished": "The run stopped before its end.",
    "unknown": "The run's last step cannot be read.",
}


def print_new_steps(result: Thread, replay: Replay) -> None:
    """The outer graph's step that the run went on from, marked, and all that followed it."""
    origin = trail_to(replay.thread, replay.key)[0]
    rows = [
        row
        for row in Timeline(result, {}).rows()
        if row.key not in replay.thread or (row.key == origin and (row.task is None or origin == result.head()))
    ]
    printer = Printer()
    for key in print_rows(printer, result, rows):
        if key == origin:
            printer.print(("── the new run starts here ──", "warning"))


def report_ending(replay: Replay, outcome: Outcome, status: Status) -> None:
    if outcome.error:
        first, *rest = split_lines(outcome.error.strip())
        warn(first)
        for text in rest:
            log(f"     {text}")
    for warning in outcome.warnings:
        warn(warning)
    place = shlex.join([replay.out, replay.thread.id])
    comparing = f"; or see what differs: lgi compare {place}" if replay.start != replay.key else ""
    warn(f"{_ENDINGS[status]} Open it with: lgi {place}{comparing}")

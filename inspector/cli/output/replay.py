"""What `lgi replay` prints, before the run and after it."""

import shlex

from inspector.api.diff import DiffView
from inspector.api.records import Replay
from inspector.api.replay import FinishedReplay, PreparedReplay
from inspector.cli.output.progress import log, warn
from inspector.cli.output.text import Printer
from inspector.cli.output.timeline import print_rows
from inspector.render.details import edit_entries
from inspector.render.mismatch import mismatch_advice, mismatch_entries
from inspector.render.text import split_lines

_ENDINGS = {
    "done": "The run finished.",
    "failed": "The run failed.",
    "interrupted": "The run is waiting for an answer.",
    "unfinished": "The run stopped before its end.",
    "unknown": "The run's last step cannot be read.",
}


def print_edits(edited: DiffView) -> None:
    printer = Printer()
    printer.entries(edit_entries(edited, printer.entry_width))
    printer.print()


def print_route(replay: PreparedReplay) -> None:
    if replay.route_change:
        Printer().print(replay.route_change)


def report_dry_run(replay: PreparedReplay) -> None:
    answering = f"{replay.answering}. " if replay.answering else ""
    warn(f"{answering}Would run {', '.join(replay.due) or 'nothing'}. Nothing was written.")


def print_new_steps(finished: FinishedReplay) -> None:
    printer = Printer()
    for step in print_rows(printer, finished.thread, finished.new_rows()):
        if step.key == finished.origin.key:
            printer.print(("── the new run starts here ──", "warning"))
    if mismatch := finished.mismatch:
        printer.print()
        printer.entries(mismatch_entries(mismatch, printer.entry_width))


def report_ending(replay: PreparedReplay, result: Replay, finished: FinishedReplay, is_kept: bool = True) -> None:
    if result.error:
        first, *rest = split_lines(result.error.strip())
        warn(first)
        for text in rest:
            log(f"     {text}")
    place = shlex.join([replay.out, replay.thread_id])
    comparing = f"; or see what differs: lgi compare {place}" if replay.forks else ""
    ending, calls = _ENDINGS[result.status or "unknown"], result.calls
    warn(*finished.outcome.warnings)
    if replay.is_offline:
        warn(f"Calls: {calls.reused:,} reused, {calls.live:,} live, {calls.stubbed:,} stubbed.")
    if mismatch := finished.mismatch:
        warn(mismatch_advice(mismatch))
        ending = "The run stopped at that difference."
    elif finished.outcome.has_quit:
        ending = "The run was ended at the debugger's prompt."
    elif result.status == "interrupted" and replay.asks_again:
        warn("To give the answers that were given the first time, add --same-answers.")
    warn(f"{ending} Open it with: lgi {place}{comparing}" if is_kept else ending)

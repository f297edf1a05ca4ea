import re
from collections import Counter

import click
from msgspec.structs import replace

from inspector.api.records import thread_record
from inspector.cli.options import Command, db_argument, json_option, opened
from inspector.cli.output.json import print_json
from inspector.cli.output.progress import warn, with_progress
from inspector.history.snapshot import STATUSES
from inspector.history.summary import Summary, previews_of, summarise
from inspector.support.times import parse_time
from inspector.support.units import count

_MOST_PREVIEWED = 500


@click.command("threads", cls=Command)
@db_argument
@click.option("--status", type=click.Choice(STATUSES, case_sensitive=False), help="Only threads with this status.")
@click.option("--preview/--no-preview", default=None, help="Show each first input. On for lists of up to 500 threads.")
@click.option("--limit", type=click.IntRange(1, 10**9), metavar="N", help="Only the newest N.")
@json_option
def command(db: str, status: str | None, preview: bool | None, limit: int | None, as_json: bool) -> None:
    """List the threads, newest first."""
    list_threads(db, status, as_json, preview, limit)


def list_threads(
    db: str, status: str | None, as_json: bool, preview: bool | None = None, limit: int | None = None
) -> None:
    with opened(db) as database:
        rows = database.threads(None if status else limit)
        problems: list[str] = []
        shown: list[Summary] = []
        for summary in with_progress(summarise(database.store, rows, previews=False), len(rows), "threads"):
            if summary.problem:
                problems.append(summary.problem)
            if status in (None, summary.status):
                shown.append(summary)
                if len(shown) == limit:
                    break
        # A preview costs a second read of each thread, which is wasted on a list too long to look through.
        has_previews = not as_json and (len(shown) <= _MOST_PREVIEWED if preview is None else preview)
        if has_previews:
            texts = with_progress(previews_of(database.store, [summary.row for summary in shown]), len(shown), "inputs")
            shown = [replace(summary, preview=text) for summary, text in zip(shown, texts, strict=True)]
    if as_json:
        print_json(list(map(thread_record, shown)))
    elif shown:
        _print_table(shown, has_previews)
        if not has_previews and preview is None:
            warn("Add --preview to see each thread's first input.")
    else:
        empty = f"{database.store.name} has no threads yet. Run a graph that saves to it."
        warn(f"No thread is {status}." if rows else empty)
    reasons = Counter(re.sub(r", [\d.]+ \w?B(?=:)| \(.*", "", problem) for problem in problems)
    for reason, threads in reasons.most_common(5):
        warn(f"The last checkpoint of {count(threads, 'thread')} cannot be read: {reason}.")


def _print_table(summaries: list[Summary], has_previews: bool) -> None:
    from inspector.cli.output.text import Printer
    from inspector.render.safe import safe
    from inspector.render.text import width_of
    from inspector.render.threads import INFERRED_DONE, STATUS_MARKS, age, thread_preview

    printer = Printer()
    ids = [safe(summary.row.thread_id) for summary in summaries]
    id_width = min(max(len("thread"), *map(width_of, ids)), 40)
    printer.print(
        (f"{'thread':<{id_width}}  {'status':<13} {'steps':>6} {'updated':>8}  {'first input' * has_previews}", "dim")
    )
    for thread_id, summary in zip(ids, summaries, strict=True):
        mark, role = STATUS_MARKS[summary.status]
        status = f"{mark} {summary.status}{'?' if summary.status_inferred else ''}"
        printer.print(
            thread_id + " " * (id_width - width_of(thread_id)),
            (f"  {status:<13}", role),
            f" {summary.row.checkpoints:>6} {age(parse_time(summary.updated_at)):>8}  ",
            thread_preview(summary),
        )
    if any(summary.status_inferred for summary in summaries):
        warn(f"'done?' is inferred. {INFERRED_DONE}")

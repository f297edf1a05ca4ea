"""Printing a list of threads."""

from inspector.api.threads import ThreadListing
from inspector.cli.output.progress import warn
from inspector.cli.output.text import Printer
from inspector.render.safe import safe
from inspector.render.text import width_of
from inspector.render.threads import INFERRED_DONE, STATUS_MARKS, age, thread_preview
from inspector.support.times import parse_time


def print_threads(listed: ThreadListing) -> None:
    printer, summaries, has_previews = Printer(), listed.summaries, listed.has_previews
    ids = [safe(summary.row.thread_id) for summary in summaries]
    id_width = min(max(len("thread"), *map(width_of, ids)), 40)
    has_counts = any(summary.row.checkpoints for summary in summaries)
    steps = f" {'steps':>6}" * has_counts
    printer.print(
        (f"{'thread':<{id_width}}  {'status':<13}{steps} {'updated':>8}  {'first input' * has_previews}", "dim")
    )
    for thread_id, summary in zip(ids, summaries, strict=True):
        mark, role = STATUS_MARKS[summary.status]
        status = f"{mark} {summary.status}{'?' if summary.status_inferred else ''}"
        printer.print(
            thread_id + " " * (id_width - width_of(thread_id)),
            (f"  {status:<13}", role),
            f" {summary.row.checkpoints:>6}" * has_counts,
            f" {age(parse_time(summary.updated_at)):>8}  ",
            thread_preview(summary),
        )
        if summary.status == "failed" and summary.record and summary.record.error:
            printer.print((f"    {' '.join(summary.record.error[:200].split())}", "bad"))
    if any(summary.status_inferred for summary in summaries):
        warn(f"'done?' is inferred. {INFERRED_DONE}")

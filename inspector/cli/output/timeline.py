"""A timeline as lines."""

from collections.abc import Iterator

from inspector.api.timeline import TimelineRow, timeline_rows
from inspector.api.views import StepView, ThreadView
from inspector.cli.output.progress import Progress, warn
from inspector.cli.output.text import Printer
from inspector.render.steps import Columns, step_facts
from inspector.render.text import plain, width_of
from inspector.support.errors import listing
from inspector.support.pacing import counting

_ID_LENGTH = 8
_MOST_SUBGRAPHS = 5


def print_timeline(thread: ThreadView, ns: str, values: bool) -> None:
    printer = Printer()
    for step in print_rows(printer, thread, timeline_rows(thread, ns)):
        if values and not step.problem:
            from inspector.render.details import state_entries

            printer.entries(state_entries(step, printer.entry_width))
    if printer.has_cut:
        warn("Values are cut short. `lgi show` opens one step, and --json has everything.")
    if inner := thread.subgraphs(ns, _MOST_SUBGRAPHS):
        warn(f"Open a subgraph with --ns: {listing(inner, _MOST_SUBGRAPHS)}.")


def print_rows(printer: Printer, thread: ThreadView, rows: list[TimelineRow]) -> Iterator[StepView]:
    """Yields each step once its line is printed, so that the caller can print more under it."""
    # Newest first: states tend to grow, so each row then fits in the memory that the last one gave back.
    keys = [row.key for row in reversed(rows) if row.task is None]
    with Progress() as progress:
        steps = counting(thread.reading_ahead(keys), len(keys), "steps", progress.count)
        facts = {step.key: step_facts(step) for step in steps}
    columns = Columns.holding(
        max(len(row.rails) for row in rows),
        max(4, *(len(known.step) + 1 for known in facts.values())),
        max(width_of(row.task.title) + 5 if row.task else facts[row.key].name_width for row in rows),
        max(len("changed"), *(width_of(plain(known.changed)) for known in facts.values())),
        printer.width - _ID_LENGTH - 2 if printer.is_terminal else None,
    )
    printer.print(columns.heading(), ("  id", "dim"))
    for row in rows:
        if row.task:
            printer.print(columns.task_line(row))
        else:
            printer.print(*columns.step_parts(row, facts[row.key]), (f"  {row.key.checkpoint_id[-_ID_LENGTH:]}", "dim"))
            yield thread.at(row.key)

"""A timeline as lines."""

from collections.abc import Iterator

from inspector.cli.output.progress import with_progress
from inspector.cli.output.text import Printer
from inspector.history.thread import Thread
from inspector.render.steps import Columns, step_facts
from inspector.render.text import plain, width_of
from inspector.render.timeline import TimelineRow
from inspector.support.keys import Key

_ID_LENGTH = 8


def print_rows(printer: Printer, thread: Thread, rows: list[TimelineRow]) -> Iterator[Key]:
    """Yields each step once its line is printed, so that the caller can print more under it."""
    # Newest first: states tend to grow, so each row then fits in the memory that the last one gave back.
    steps = [row.key for row in reversed(rows) if row.task is None]
    ahead = with_progress(thread.reading_ahead(steps), len(steps), "steps")
    facts = {key: step_facts(thread.step(key)) for key in ahead}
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
            yield row.key

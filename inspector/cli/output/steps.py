"""Printing one step: its state, a part of that, or what it changed."""

import click

from inspector.api.diff import DiffView
from inspector.api.views import Part, StepView
from inspector.cli.output.progress import warn
from inspector.cli.output.text import Printer
from inspector.render.changes import DiffLook
from inspector.render.details import diff_entries, diff_heading, state_entries, step_heading, stops
from inspector.render.documents import document
from inspector.render.entries import Entry
from inspector.render.safe import safe
from inspector.render.tasks import dropped_key_entries

_MOST_PARTS_OPEN = 40
# More than the TUI shows, since a command cannot open the rest.
_MOST_DIFF_ROWS = 1000


def print_snapshot(step: StepView) -> None:
    printer = Printer()
    for text in step_heading(step):
        printer.print(text, cut=False)
    printer.print()
    entries = [] if step.problem else state_entries(step, printer.entry_width)
    for entry in entries:
        value = entry.value
        entry.starts_open = bool(value and value.has_parts and len(value.items) + len(value.fields) <= _MOST_PARTS_OPEN)
    entries += _store_entries(step, printer.entry_width, only_writes=False)
    printer.entries([*entries, *dropped_key_entries(step, printer.entry_width), *stops(step, printer.entry_width)])
    if printer.has_cut:
        warn("Values are cut short. --path prints one in full, and --json has everything.")


def print_part(part: Part) -> None:
    for stored_line in document(part.value, most_bytes=None).replace("\r\n", "\n").split("\n"):
        click.echo("\t".join(map(safe, stored_line.split("\t"))).encode())


def print_diff(diff: DiffView) -> None:
    printer = Printer()
    printer.print(diff_heading(diff))
    dropped = dropped_key_entries(diff.step, printer.entry_width) if diff.base == diff.step.parent else ()
    printer.entries([*dropped, *diff_entries(diff, printer.entry_width, look=DiffLook(_MOST_DIFF_ROWS))])
    if diff.base == diff.step.parent:
        printer.entries(_store_entries(diff.step, printer.entry_width, only_writes=True))
    if printer.has_cut:
        warn("Values are cut short. `lgi show --path` prints one in full, and --json has everything.")


def _store_entries(step: StepView, width: int, only_writes: bool) -> list[Entry]:
    if step.thread.recorded is None:
        return []
    from inspector.render.store_calls import step_store_entries

    return step_store_entries(step, width, only_writes=only_writes)

"""Printing what a prune deleted, or an undo put back."""

import click

from inspector.api.records import Pruning, Restoration
from inspector.render.safe import safe
from inspector.support.times import local_time
from inspector.support.units import count, format_size


def print_pruning(report: Pruning) -> None:
    going, whole = report.checkpoints - report.checkpoints_kept, report.threads - report.threads_kept
    freed, recorded = report.row_bytes - report.row_bytes_kept, report.recording
    verb = "Deleted" if report.applied else "Would delete"
    lines = [
        f"{verb} {going:,} of {count(report.checkpoints, 'checkpoint')} in {count(report.threads, 'thread')}: "
        f"{format_size(freed)} of the {format_size(report.row_bytes)} in their rows."
    ]
    if whole:
        lines[0] += f" That is all of {count(whole, 'thread')}."
    if recorded:
        lines.append(
            f"Of the recording, {recorded.calls - recorded.calls_kept:,} of {count(recorded.calls, 'recorded call')}: "
            f"{format_size(recorded.bytes - recorded.bytes_kept)} of the {format_size(recorded.bytes)} in its tables."
        )
    if report.cutoff:
        lines.append(f"The cutoff is {local_time(report.cutoff)}: every later checkpoint stays.")
    if report.checkpoints_needed:
        lines.append(f"{count(report.checkpoints_needed, 'older checkpoint')} must stay, to rebuild later ones from.")
    if is_any := bool(going or freed or (recorded and recorded.rows > recorded.rows_kept)):
        lines.append(report.space)
    if not report.applied:
        lines.append("Nothing was changed." + " To delete these rows, add --apply --backup FILE." * is_any)
    elif report.undo_command and is_any:
        lines.append(f"To put the rows back: {report.undo_command}")
    for line in lines:
        click.echo(safe(line).encode())


def print_restoration(report: Restoration) -> None:
    text = (
        f"Put back {count(report.checkpoints, 'checkpoint')} in {count(report.threads, 'thread')}: "
        f"{count(report.rows, 'row')} in all."
    )
    if report.rows_present:
        text += f" {count(report.rows_present, 'row')} of the backup had not gone, or had been put back before."
    click.echo(text)

"""Printing what a compaction kept."""

import click

from inspector.api.records import Compaction
from inspector.render.safe import safe
from inspector.support.times import local_time
from inspector.support.units import count, format_size


def print_compaction(report: Compaction, out: str | None) -> None:
    is_dry = report.out_bytes is None
    text = (
        f"{'Would keep' if is_dry else 'Kept'} {report.checkpoints_kept:,} of "
        f"{count(report.checkpoints, 'checkpoint')} "
        f"in {report.threads_kept:,} of {count(report.threads, 'thread')}: "
        f"{format_size(report.row_bytes_kept)} in rows, from {format_size(report.row_bytes)}."
    )
    if report.cutoff:
        text += f" The cutoff is {local_time(report.cutoff)}: no later checkpoint is dropped."
    if report.checkpoints_needed:
        text += f" {report.checkpoints_needed:,} of those kept are ancestors that later checkpoints are rebuilt from."
    if report.checkpoints_needed > report.checkpoints_kept / 2:
        text += " A DeltaChannel needs every step since its last snapshot; --keep-last 0 drops whole threads."
    if recorded := report.recording:
        text += (
            f" Of the recording, {recorded.calls_kept:,} of {count(recorded.calls, 'recorded call')}: "
            f"{format_size(recorded.bytes_kept)} in its tables, from {format_size(recorded.bytes)}."
        )
    if report.out_bytes is None:
        text += " Nothing was written."
    else:
        text += f" Wrote and verified {out}: {format_size(report.out_bytes)}, from {format_size(report.file_bytes)}."
    click.echo(safe(text).encode())

import dataclasses

import click

from inspector.cli.options import Command, db_argument, json_option, opened
from inspector.cli.output.json import print_json
from inspector.cli.output.progress import Progress, warn
from inspector.export.compaction import Compaction, Report
from inspector.export.retention import Policy
from inspector.render.safe import safe
from inspector.support.errors import InspectorError
from inspector.support.units import count, format_size, parse_duration


@click.command("compact", cls=Command)
@db_argument
@click.option("--keep-last", type=click.IntRange(min=0), metavar="N", help="Keep each thread's last N checkpoints.")
@click.option("--older-than", metavar="AGE", help="Drop only checkpoints older than this, such as 30d.")
@click.option(
    "--thread",
    "threads",
    metavar="THREAD",
    multiple=True,
    help="Compact only this thread or glob, and copy the others whole. Repeatable.",
)
@click.option("--out", metavar="NEW", help="The file to write.")
@click.option("--dry-run", is_flag=True, help="Say what would be kept, and write nothing.")
@click.option("--force", is_flag=True, help="Replace NEW if it exists.")
@json_option
def command(
    db: str,
    keep_last: int | None,
    older_than: str | None,
    threads: tuple[str, ...],
    out: str | None,
    dry_run: bool,
    force: bool,
    as_json: bool,
) -> None:
    """Write a smaller copy without old checkpoints. The source is never changed."""
    if keep_last is None and older_than is None:
        raise InspectorError("Say what to keep: --keep-last N, --older-than AGE, or both.")
    if keep_last == 0 and older_than is None and not threads:
        raise InspectorError(
            "--keep-last 0 alone would drop every thread. Keep at least 1, or add --older-than or --thread."
        )
    if out is None and not dry_run:
        raise InspectorError("The source is never changed, so name a new file with --out, or add --dry-run.")
    policy = Policy.of(
        1 if keep_last is None else keep_last, None if older_than is None else parse_duration(older_than)
    )
    with opened(db) as database, Progress() as progress:
        compaction = Compaction(database, policy, threads, progress.count)
        report = compaction.dry_run(out) if dry_run or out is None else compaction.write(out, force)
    if as_json:
        print_json(dataclasses.asdict(report))
    else:
        click.echo(safe(_summary(report, out)).encode())
    for warning in report.warnings:
        warn(warning)


def _summary(report: Report, out: str | None) -> str:
    is_dry = report.out_bytes is None
    text = (
        f"{'Would keep' if is_dry else 'Kept'} {report.checkpoints_kept:,} of "
        f"{count(report.checkpoints, 'checkpoint')} "
        f"in {report.threads_kept:,} of {count(report.threads, 'thread')}: "
        f"{format_size(report.row_bytes_kept)} in rows, from {format_size(report.row_bytes)}."
    )
    if report.checkpoints_needed:
        text += f" {report.checkpoints_needed:,} of those kept are ancestors that later checkpoints are rebuilt from."
    if report.checkpoints_needed > report.checkpoints_kept / 2:
        text += " A DeltaChannel needs every step since its last snapshot; --keep-last 0 drops whole threads."
    if report.out_bytes is None:
        return f"{text} Nothing was written."
    return f"{text} Wrote and verified {out}: {format_size(report.out_bytes)}, from {format_size(report.file_bytes)}."

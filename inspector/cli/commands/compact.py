import click

from inspector.api.compact import compact
from inspector.cli.options import Command, db_argument, json_option, opened
from inspector.cli.output.compaction import print_compaction
from inspector.cli.output.json import print_json
from inspector.cli.output.progress import Progress, warn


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
    with opened(db) as source, Progress() as progress:
        report = compact(source, out, keep_last, older_than, threads, dry_run, force, progress.count)
    if as_json:
        print_json(report)
    else:
        print_compaction(report, out)
    warn(*report.warnings)

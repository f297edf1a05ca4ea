import click

from inspector.api.prune import prune, undo_prune
from inspector.api.selection import Selector
from inspector.cli.options import Command, db_argument, json_option, opened
from inspector.cli.output.json import print_json
from inspector.cli.output.progress import Progress, warn
from inspector.cli.output.pruning import print_pruning, print_restoration
from inspector.cli.selectors import selector_options


@click.command("prune", cls=Command)
@db_argument
@click.option("--keep-last", type=click.IntRange(min=0), metavar="N", help="Keep each thread's last N checkpoints.")
@click.option("--older-than", metavar="AGE", help="Delete only checkpoints older than this, such as 30d.")
@click.option("--thread", "threads", metavar="THREAD", multiple=True, help="Only this whole id or glob. Repeatable.")
@selector_options
@click.option("--apply", is_flag=True, help="Delete the rows. Without it, only say what would go.")
@click.option("--backup", metavar="FILE", help="Save the rows here first. An earlier backup of DB is added to.")
@click.option("--no-backup", is_flag=True, help="Save nothing, so that it cannot be undone.")
@click.option("--undo", metavar="FILE", help="Put a backup's rows back.")
@click.option("--force", is_flag=True, help="With --undo: even if DB does not look like the backup's database.")
@json_option
def command(
    db: str,
    keep_last: int | None,
    older_than: str | None,
    threads: tuple[str, ...],
    selector: Selector,
    apply: bool,
    backup: str | None,
    no_backup: bool,
    undo: str | None,
    force: bool,
    as_json: bool,
) -> None:
    """Delete old checkpoints in place, beside the running application. Without --apply it only reports."""
    if undo is not None:
        if (keep_last, older_than, backup) != (None, None, None) or threads or selector or no_backup:
            raise click.UsageError("--undo puts a whole backup back, so leave out the options that are for pruning.")
        with opened(db) as source, Progress() as progress:
            restored = undo_prune(source, undo, force, progress.count)
        print_json(restored) if as_json else print_restoration(restored)
        warn(*restored.warnings)
        return
    if force:
        raise click.UsageError("--force goes only with --undo. To delete the rows, add --apply.")
    with opened(db) as source, Progress() as progress:
        report = prune(source, keep_last, older_than, threads, selector, apply, backup, no_backup, progress.count)
    print_json(report) if as_json else print_pruning(report)
    warn(*report.warnings)

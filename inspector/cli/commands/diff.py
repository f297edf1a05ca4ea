import click

from inspector.analysis.diff.comparison import Comparison
from inspector.api.records import diff_record
from inspector.cli.options import Command, db_argument, json_option, ns_option, opened
from inspector.cli.output.json import print_json
from inspector.cli.output.progress import warn
from inspector.history.lookup import LATEST, find_checkpoint, locate


@click.command("diff", cls=Command)
@db_argument
@click.argument("thread")
@click.argument("first", default=LATEST, metavar="[STEP")
@click.argument("second", required=False, metavar="[STEP]]")
@ns_option
@json_option
def command(db: str, thread: str, first: str, second: str | None, ns: str, as_json: bool) -> None:
    """Show what a step changed, or what changed from one step to another."""
    with opened(db) as database:
        found, key = locate(database, thread, ns, first)
        if second is None:
            comparison = Comparison(found, key)
        else:
            comparison = Comparison(found, find_checkpoint(found, key.ns, second), base=(found, key))
        if as_json:
            print_json(diff_record(comparison))
            if comparison.parent_is_missing:
                warn("The parent checkpoint is not in the database, so the whole state is listed as added.")
        else:
            _print_diff(comparison)


def _print_diff(comparison: Comparison) -> None:
    from inspector.cli.output.text import Printer
    from inspector.render.details import MOST_CHANGES_A_CHANNEL, diff_entries, span_name
    from inspector.render.steps import counted

    printer = Printer()
    thread, key = comparison.thread, comparison.key
    ran = f"  {counted(thread.step(key).ran)}" if comparison.is_against_parent else ""
    printer.print((thread.id, "strong"), f"  {span_name(thread, key, comparison.base)}", (ran, "node"))
    printer.entries(diff_entries(comparison, printer.entry_width, MOST_CHANGES_A_CHANNEL))
    if printer.has_cut:
        warn("Values are cut short. `lgi show --path` prints one in full, and --json has everything.")

import click

from inspector.analysis.diff.divergence import other_branch, pairings
from inspector.api.trail_records import comparison_record
from inspector.cli.options import Command, db_argument, json_option, ns_option, opened
from inspector.cli.output.json import print_json
from inspector.cli.output.progress import with_progress
from inspector.history.lookup import LATEST, locate


@click.command("compare", cls=Command)
@db_argument
@click.argument("thread")
@click.argument("other", required=False)
@click.option(
    "--left", metavar="STEP", help="Where the first branch ends. In one thread, by default, the other branch."
)
@click.option("--right", metavar="STEP", default=LATEST, help="Where the second branch ends.")
@ns_option
@json_option
def command(db: str, thread: str, other: str | None, left: str | None, right: str, ns: str, as_json: bool) -> None:
    """Find where two threads, or two branches of one, first differ."""
    with opened(db) as database:
        second = locate(database, thread if other is None else other, ns, right)
        if other is None and left is None:
            first = (second[0], other_branch(*second))
        else:
            first = locate(database, thread, ns, left or LATEST)
        paired = list(with_progress(pairings(first, second), len(second[0].oldest_first()), "steps"))
    if as_json:
        print_json(comparison_record(paired))
        return
    from inspector.cli.output.text import Printer
    from inspector.render.trails import branch_names, pairing_entries

    printer = Printer()
    printer.entries(pairing_entries(paired, branch_names(first[1], second[1]), printer.entry_width))

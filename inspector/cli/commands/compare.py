import click

from inspector.api.compare import compare
from inspector.api.skipped import skipped_comparing
from inspector.api.views import LATEST
from inspector.cli.options import Command, db_argument, json_option, ns_option, opened
from inspector.cli.output.json import print_json
from inspector.cli.output.progress import Progress, warn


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
    with opened(db) as source, Progress() as progress:
        comparison = compare(source, thread, other, left, right, ns, progress.count)
        skipped = skipped_comparing(comparison.left, comparison.right)
    warn(*skipped)
    if as_json:
        print_json(comparison.record())
        return
    from inspector.cli.output.text import Printer
    from inspector.render.comparison import comparison_entries

    printer = Printer()
    printer.entries(comparison_entries(comparison, printer.entry_width))

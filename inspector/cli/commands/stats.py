import click

from inspector.api.skipped import skipped_in
from inspector.api.stats import stats
from inspector.cli.options import Command, db_argument, json_option, opened
from inspector.cli.output.json import print_json
from inspector.cli.output.progress import warn


@click.command("stats", cls=Command)
@db_argument
@click.argument("thread")
@json_option
def command(db: str, thread: str, as_json: bool) -> None:
    """Show a thread's time and tokens by node, tool and subagent."""
    with opened(db) as source:
        found = source.thread(thread)
        nodes = stats(found, by_subagent=not as_json)
        warn(*skipped_in(found))
    if as_json:
        print_json(nodes)
        return
    from inspector.cli.output.text import Printer
    from inspector.render.stats import stats_entries

    printer = Printer()
    printer.entries(stats_entries(nodes, printer.entry_width))

import click

from inspector.analysis.provenance.stats import node_stats
from inspector.cli.options import Command, db_argument, json_option, opened
from inspector.cli.output.json import print_json


@click.command("stats", cls=Command)
@db_argument
@click.argument("thread")
@json_option
def command(db: str, thread: str, as_json: bool) -> None:
    """Show a thread's time and tokens by node, tool and subagent."""
    with opened(db) as database:
        stats = node_stats(database.find_thread(thread), by_subagent=not as_json)
    if as_json:
        print_json(stats)
        return
    from inspector.cli.output.text import Printer
    from inspector.render.trails import stats_entries

    printer = Printer()
    printer.entries(stats_entries(stats, printer.entry_width))

import click

from inspector.api.stats import stats
from inspector.cli.options import Command, db_argument, json_option, opened
from inspector.cli.output.json import print_json


@click.command("stats", cls=Command)
@db_argument
@click.argument("thread")
@json_option
def command(db: str, thread: str, as_json: bool) -> None:
    """Show a thread's time and tokens by node, tool and subagent."""
    with opened(db) as source:
        nodes = stats(source.thread(thread), by_subagent=not as_json)
    if as_json:
        print_json(nodes)
        return
    from inspector.cli.output.text import Printer
    from inspector.render.stats import stats_entries

    printer = Printer()
    printer.entries(stats_entries(nodes, printer.entry_width))

from contextlib import closing

import click

from inspector.api.views import LATEST
from inspector.cli.graph_options import graph_options
from inspector.cli.options import Command, db_argument, json_option, ns_option, opened
from inspector.cli.output.json import print_json
from inspector.cli.output.progress import log


@click.command("graph", cls=Command)
@db_argument
@click.argument("thread")
@click.argument("step", default=LATEST)
@graph_options
@ns_option
@json_option
def command(db: str, thread: str, step: str, graph: str | None, python: str | None, ns: str, as_json: bool) -> None:
    """Show the graph's nodes, edges and reducers, with the path a thread took."""
    from inspector.api.graph import AttachedGraph
    from inspector.cli.output.text import Printer
    from inspector.render.graph import graph_entries

    with opened(db) as source:
        found = source.step(thread, step, ns)
        with closing(AttachedGraph(source, graph, python, log)) as code:
            record = code.record(found)
        if as_json:
            print_json(record)
        else:
            printer = Printer()
            printer.entries(graph_entries(record, found, printer.entry_width))

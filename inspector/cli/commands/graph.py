from contextlib import closing

import click

from inspector.api.views import LATEST
from inspector.cli.graph_options import exact_option, graph_options, load
from inspector.cli.options import Command, db_argument, json_option, ns_option, opened
from inspector.cli.output.json import print_json


@click.command("graph", cls=Command)
@db_argument
@click.argument("thread", required=False)
@click.argument("step", default=LATEST)
@graph_options
@exact_option
@ns_option
@json_option
def command(
    db: str, thread: str | None, step: str, graph: str | None, python: str | None, exact: bool, ns: str, as_json: bool
) -> None:
    """Show the graph's nodes, edges and reducers, with the path a thread took, by default the newest.

    A recording holds its graph's shape, so no code is loaded for it unless you ask.
    """
    from inspector.api.graph import recorded_graph
    from inspector.cli.output.text import Printer
    from inspector.render.graph import graph_entries

    with opened(db) as source:
        found = source.step(source.newest_thread_id() if thread is None else thread, step, ns)
        record = None if graph or python or exact else recorded_graph(found)
        if record is None:
            with closing(load(found, graph, python)) as code:
                record = code.record(found)
        if as_json:
            print_json(record)
        else:
            printer = Printer()
            printer.entries(graph_entries(record, found, printer.entry_width))

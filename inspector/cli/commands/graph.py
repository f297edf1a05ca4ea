import click

from inspector.cli.graph_options import attached, graph_options
from inspector.cli.options import Command, db_argument, json_option, ns_option, opened
from inspector.cli.output.json import print_json
from inspector.history.lookup import LATEST, locate


@click.command("graph", cls=Command)
@db_argument
@click.argument("thread")
@click.argument("step", default=LATEST)
@graph_options
@ns_option
@json_option
def command(db: str, thread: str, step: str, graph: str | None, python: str | None, ns: str, as_json: bool) -> None:
    """Show the graph's nodes, edges and reducers, with the path a thread took."""
    from inspector.cli.output.text import Printer
    from inspector.render.graph import shape_entries
    from inspector.replay.shape import mismatches, route_taken

    with opened(db) as database:
        found, key = locate(database, thread, ns, step)
        with attached(database, graph or "", python) as attachment:
            assert attachment is not None
            if as_json:
                taken = [
                    {"from": source, "to": target, "times": times}
                    for (source, target), times in route_taken(found, key).items()
                ]
                print_json(
                    {"graphs": attachment.shapes, "taken": taken, "warnings": mismatches(attachment.shapes, found, key)}
                )
            else:
                printer = Printer()
                printer.entries(shape_entries(attachment.shapes, found, key, printer.entry_width))

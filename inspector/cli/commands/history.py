import click

from inspector.api.encoding import ValueEncoder
from inspector.cli.graph_options import attached, exact_option, graph_options
from inspector.cli.options import Command, db_argument, json_option, ns_option, opened
from inspector.cli.output.json import print_json_list
from inspector.cli.output.progress import Progress, warn


@click.command("history", cls=Command)
@db_argument
@click.argument("thread")
@ns_option
@click.option("--values", is_flag=True, help="Include the state at each step.")
@click.option("--all", "every_step", is_flag=True, help="List the steps that changed nothing, too.")
@graph_options
@exact_option
@json_option
def command(
    db: str,
    thread: str,
    ns: str,
    values: bool,
    every_step: bool,
    graph: str | None,
    python: str | None,
    exact: bool,
    as_json: bool,
) -> None:
    """Tell a thread's story: its turns, what each step did and what it weighs."""
    with opened(db) as source, attached(source, thread, graph, python, exact) as warn_of_mismatches:
        found = source.thread(thread)
        ns = found.namespace(ns)
        warn_of_mismatches(found.head(ns))
        if as_json:
            with Progress(output_streams=True) as progress:
                print_json_list(found.snapshots(ns, ValueEncoder() if values else None, progress.count))
        else:
            from inspector.cli.output.timeline import print_timeline

            print_timeline(found, ns, values, every_step)
        warn(*source.lacks("exact_sizes"))

import click

from inspector.api.views import LATEST
from inspector.cli.graph_options import attached, exact_option, graph_options
from inspector.cli.options import Command, db_argument, json_option, ns_option, opened
from inspector.cli.output.json import print_json
from inspector.cli.output.progress import warn
from inspector.support.paths import parse_path


@click.command("show", cls=Command)
@db_argument
@click.argument("thread")
@click.argument("step", default=LATEST)
@ns_option
@click.option("--path", metavar="PATH", help="Only this part of the state, in full, such as 'messages[-1].content'.")
@graph_options
@exact_option
@json_option
def command(
    db: str,
    thread: str,
    step: str,
    ns: str,
    path: str | None,
    graph: str | None,
    python: str | None,
    exact: bool,
    as_json: bool,
) -> None:
    """Show the state at one step."""
    with opened(db) as source, attached(source, thread, graph, python, exact) as warn_of_mismatches:
        found = source.step(thread, step, ns)
        warn_of_mismatches(found)
        part = None if path is None else found.part(parse_path(path))
        if as_json:
            print_json((part or found).record())
        else:
            from inspector.cli.output.steps import print_part, print_snapshot

            print_part(part) if part else print_snapshot(found)
        warn(*([] if part else source.lacks("exact_sizes")))
        if part:
            warn(*part.inferences)
        elif found.problem:
            warn(f"The state at this step cannot be read: {found.problem}.")

import click

from inspector.api.views import LATEST
from inspector.cli.graph_options import exact_option, graph_options, load
from inspector.cli.options import Command, db_argument, json_option, ns_option, opened
from inspector.cli.output.json import print_json
from inspector.cli.output.progress import warn


@click.command("graph", cls=Command)
@db_argument
@click.argument("thread", required=False)
@click.argument("step", default=LATEST)
@graph_options
@exact_option
@ns_option
@click.option("--mermaid", "as_mermaid", is_flag=True, help="Print a Mermaid flowchart, for a README or an issue.")
@json_option
def command(
    db: str,
    thread: str | None,
    step: str,
    graph: str | None,
    python: str | None,
    exact: bool,
    ns: str,
    as_mermaid: bool,
    as_json: bool,
) -> None:
    """Draw the graph, with the path a thread took, by default the newest.

    A recording holds its graph's shape, so no code is loaded for it unless you ask. With no recording and no --graph,
    it draws the edges that were seen.
    """
    from inspector.api.graph import graph_to_draw
    from inspector.cli.output.graph import print_graph
    from inspector.render.mermaid import mermaid

    if as_mermaid and as_json:
        raise click.UsageError("Choose one of --mermaid and --json.")
    with opened(db) as source:
        found = source.step(source.newest_thread_id() if thread is None else thread, step, ns)
        view = graph_to_draw(found, bool(graph or python or exact), lambda: load(found, graph, python))
        if as_json:
            print_json(view.record())
        elif as_mermaid:
            warn(*view.warnings)
            click.echo(mermaid(view))
        else:
            print_graph(view)

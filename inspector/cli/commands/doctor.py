from contextlib import ExitStack

import click

from inspector.api.checks import doctor
from inspector.cli.graph_options import graph_options
from inspector.cli.options import Command, db_argument, json_option, opened
from inspector.cli.output.findings import report_findings
from inspector.cli.output.progress import Progress, log, warn


@click.command("doctor", cls=Command)
@db_argument
@click.argument("thread", required=False)
@graph_options
@json_option
def command(db: str, thread: str | None, graph: str | None, python: str | None, as_json: bool) -> None:
    """Say what went wrong, in which thread and node. Exit 1 if anything did.

    With --graph, the code settles what the rows leave open. No node runs.
    """
    with opened(db) as source, ExitStack() as loaded:
        code = None
        if graph is not None or python is not None:
            from inspector.api.examined_graph import ExaminedGraph
            from inspector.cli.asking import asking

            code = asking(lambda _: ExaminedGraph(source, thread, graph, python, log))
            loaded.callback(code.close)
        with Progress() as progress:
            check = doctor(source, thread, code)
            progress.follow("examining", check.scan())
    warn(*code.warnings if code else ())
    report_findings(check, as_json, "Nothing wrong was found.", failing=("error", "warning"))

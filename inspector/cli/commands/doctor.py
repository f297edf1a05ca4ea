from contextlib import ExitStack

import click

from inspector.api.checks import doctor
from inspector.api.next_steps import after_counting, after_examining
from inspector.api.selection import Selector
from inspector.cli.graph_options import graph_options
from inspector.cli.options import Command, db_argument, json_option, opened
from inspector.cli.output.findings import report_findings
from inspector.cli.output.next_steps import offer
from inspector.cli.output.progress import Progress, log, warn
from inspector.cli.selectors import selector_options


@click.command("doctor", cls=Command)
@db_argument
@click.argument("thread", required=False)
@graph_options
@selector_options
@click.option("--by", multiple=True, metavar="KEY,...", help="Count each kind of finding by node, day or metadata key.")
@click.option("--recovered", is_flag=True, help="Also report the errors that a retry got past.")
@json_option
def command(
    db: str,
    thread: str | None,
    graph: str | None,
    python: str | None,
    selector: Selector,
    by: tuple[str, ...],
    recovered: bool,
    as_json: bool,
) -> None:
    """Say what went wrong, in which thread and node. Exit 1 if anything did.

    With --graph, the code settles what the rows leave open. No node runs.
    """
    with opened(db) as source, ExitStack() as loaded:
        code = patterns = None
        if graph is not None or python is not None:
            from inspector.api.examined_graph import ExaminedGraph
            from inspector.cli.asking import asking

            code = asking(lambda _: ExaminedGraph(source, thread, graph, python, log))
            loaded.callback(code.close)
        with Progress() as progress:
            if by:
                from inspector.api.patterns import Patterns, keys_of

                keys = keys_of(source, by, progress.count)
            check = doctor(source, thread, code, selector, recovered, progress.count)
            progress.follow("examining", check.scan())
            if by:
                patterns = Patterns(source, check, keys, progress.count)
        warn(*code.warnings if code else ())
        try:
            report_findings(check, as_json, "Nothing wrong was found.", failing=("error", "warning"), patterns=patterns)
        finally:
            if not as_json:
                offer(lambda: after_counting(source, check, keys) if by else after_examining(source, check, graph))

from contextlib import closing

import click

from inspector.api.selection import Selector
from inspector.cli.graph_options import config_options, graph_options
from inspector.cli.options import Command, db_argument, json_option, opened
from inspector.cli.output.findings import report_findings
from inspector.cli.output.progress import Progress, log, warn
from inspector.cli.selectors import selector_options


@click.command("check", cls=Command)
@db_argument
@click.argument("thread", required=False)
@graph_options
@click.option("--replay", is_flag=True, help="Also replay each thread offline, and report its first divergence.")
@click.option("--loose", is_flag=True, help="Reuse the replies in order, even if the requests differ.")
@click.option("--stub", "stubs", metavar="NAME=JSON", multiple=True, help="Answer for this tool, or `model`.")
@click.option("--ignore", metavar="PATH", multiple=True, help="A field of the state that may differ.")
@config_options
@click.option("--timeout", type=float, default=60, metavar="SECONDS", help="The most for one turn. By default, 60.")
@selector_options
@json_option
def command(
    db: str, thread: str | None, graph: str | None, python: str | None, replay: bool, loose: bool,
    stubs: tuple[str, ...], ignore: tuple[str, ...], context: str | None, config: str | None, timeout: float,
    selector: Selector, as_json: bool,
) -> None:  # fmt: skip
    """Say which waiting or unfinished threads this code would strand. No node runs, unless --replay. Exit 1 if any."""
    from inspector.api.deploy_check import OFFLINE_NOTICE, CheckRequest, CodeCheck
    from inspector.cli.asking import asking

    request = CheckRequest(graph, python, replay, context, config, loose, stubs, ignore, timeout)
    with opened(db) as source:

        def run(_: object) -> CodeCheck:
            check = CodeCheck(source, thread, request, log, selector)
            warn(*[OFFLINE_NOTICE] * replay)
            with Progress() as progress, closing(check.scan()) as scan:
                progress.follow("checking", scan)
            return check

        check = asking(run)
    check.caveats.append(check.summary)
    none = "No thread would be stranded" + (", and none runs differently." if replay else ".")
    report_findings(check, as_json, none, failing=("error", "warning"))

import shlex

import click

from inspector.api.records import WrittenTest
from inspector.api.views import LATEST
from inspector.cli.graph_options import config_options, graph_options
from inspector.cli.options import Command, db_argument, json_option, ns_option, opened
from inspector.cli.output.json import print_json
from inspector.cli.output.progress import Progress, warn
from inspector.render.safe import safe
from inspector.support.units import count


@click.command("test", cls=Command)
@db_argument
@click.argument("thread")
@click.argument("step", default=LATEST)
@click.option("--out", metavar="FILE", required=True, help="The test, such as tests/test_refund.py.")
@graph_options
@ns_option
@click.option("--live", metavar="NAME", multiple=True, help="Let this tool, or `model`, really run in the test.")
@click.option("--stub", "stubs", metavar="NAME=JSON", multiple=True, help="Answer for this tool, or `model`.")
@click.option("--ignore", metavar="PATH", multiple=True, help="A field of the state that may differ.")
@config_options
@click.option("--redact-path", "redact_paths", metavar="PATH", multiple=True, help="Mask this field as well.")
@click.option("--force", is_flag=True, help="Replace the test and its fixture if they exist.")
@json_option
def command(
    db: str, thread: str, step: str, out: str, graph: str | None, python: str | None, ns: str, live: tuple[str, ...],
    stubs: tuple[str, ...], ignore: tuple[str, ...], context: str | None, config: str | None,
    redact_paths: tuple[str, ...], force: bool, as_json: bool,
) -> None:  # fmt: skip
    """Keep a run as an offline pytest file, with a redacted fixture beside it.

    It covers STEP's turn from there on, or else the thread's last turns. The test of a failure fails until it is fixed.
    """
    from inspector.api.regression_test import RegressionRequest, write_test
    from inspector.cli.asking import asking

    request = RegressionRequest(graph, python, live, stubs, ignore, context, config, redact_paths)
    with opened(db) as source:

        def write(_: object) -> WrittenTest:
            with Progress() as progress:
                return write_test(source, thread, step, ns, out, request, lambda _: None, force, progress.count)

        written = asking(write)
    print_json(written) if as_json else _print(written)
    warn(*written.warnings)
    if not (written.passes or written.expects_fix):
        raise click.exceptions.Exit(1)


def _print(written: WrittenTest) -> None:
    start = f"checkpoint {written.checkpoint_id}" if written.step is None else f"step {written.step}"
    masked = f", {count(written.masked, 'value')} masked" * bool(written.masked)
    lines = [f"Wrote {written.out} and {written.fixture}: {count(written.turns, 'turn')} from {start}{masked}."]
    if written.failure:
        lines.append("It fails until this is fixed:" if written.expects_fix else "It does not pass on today's code:")
        lines += (f"  {text}" for text in written.failure.split("\n"))
    elif written.expects_fix:
        lines.append("It passes already: the bug is fixed, or lay in something that an offline run does not repeat.")
    else:
        lines.append("It passes.")
    lines.append(f"Run it with: pytest {shlex.quote(written.out)}")
    click.echo("\n".join(map(safe, lines)))

import click

from inspector.api.next_steps import after_measuring
from inspector.api.selection import Selector
from inspector.api.sizes import Measurement
from inspector.cli.options import Command, db_argument, json_option, opened
from inspector.cli.output.json import print_json
from inspector.cli.output.next_steps import offer
from inspector.cli.output.progress import Progress, warn
from inspector.cli.selectors import selector_options


@click.command("sizes", cls=Command)
@db_argument
@click.argument("thread", required=False)
@click.option("--ns", default="", metavar="NS", help="With --path: the subgraph that holds the channel.")
@click.option("--path", metavar="PATH", help="Also list the items or fields of this channel, or of a field inside it.")
@click.option("--nodes", is_flag=True, help="Also list what each node wrote.")
@selector_options
@json_option
def command(
    db: str, thread: str | None, ns: str, path: str | None, nodes: bool, selector: Selector, as_json: bool
) -> None:
    """Show where the bytes are, in the whole file or in one thread."""
    with opened(db) as source, Progress() as progress:
        measurement = Measurement(source, thread, path, ns, selector, progress.count)
        progress.follow("measuring", measurement.scan())
        if path is not None:
            from inspector.render.sizes import describe

            measurement.add_parts(describe)
        if nodes:
            measurement.add_nodes(progress.count)
        if as_json:
            print_json(measurement.record())
        else:
            from inspector.cli.output.sizes import print_sizes

            print_sizes(measurement)
        warn(*measurement.warnings)
        offer(lambda: [] if as_json or thread else after_measuring(source))

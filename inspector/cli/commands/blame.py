import click

from inspector.api.blame import blame
from inspector.api.views import LATEST
from inspector.cli.options import Command, db_argument, json_option, ns_option, opened
from inspector.cli.output.json import print_json_list
from inspector.cli.output.progress import Progress, warn
from inspector.support.paths import parse_path


@click.command("blame", cls=Command)
@db_argument
@click.argument("thread")
@click.argument("path")
@click.option(
    "--at", "step", default=LATEST, metavar="STEP", help="Read PATH at this step, and follow its branch up to there."
)
@ns_option
@json_option
def command(db: str, thread: str, path: str, step: str, ns: str, as_json: bool) -> None:
    """List every step that changed a field, and who wrote it."""
    with opened(db) as source, Progress(output_streams=True) as progress:
        revisions = blame(source.step(thread, step, ns), parse_path(path), progress.count)
        if as_json:
            print_json_list(revision.record() for revision in revisions)
            return
        from inspector.cli.output.text import Printer
        from inspector.render.blame import revision_entry

        printer = Printer()
        printer.entries(revision_entry(revision, printer.entry_width) for revision in revisions)
    if printer.has_cut:
        warn("Values are cut short. --json has everything.")

import click

from inspector.analysis.provenance.blame import blame
from inspector.analysis.provenance.tracking import Tracker
from inspector.api.trail_records import revision_record
from inspector.cli.options import Command, db_argument, json_option, ns_option, opened
from inspector.cli.output.json import print_json_list
from inspector.cli.output.progress import warn, with_progress_if_redirected
from inspector.history.lookup import LATEST, locate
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
    with opened(db) as database:
        found, key = locate(database, thread, ns, step)
        steps = blame(found, key, Tracker.latest(found, key, parse_path(path)))
        revisions = filter(None, with_progress_if_redirected(steps, len(found.oldest_first()), "steps"))
        if as_json:
            print_json_list(map(revision_record, revisions))
            return
        from inspector.cli.output.text import Printer
        from inspector.render.trails import revision_entry

        printer = Printer()
        printer.entries(revision_entry(revision, printer.entry_width) for revision in revisions)
    if printer.has_cut:
        warn("Values are cut short. --json has everything.")

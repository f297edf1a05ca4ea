from collections.abc import Iterator

import click

from inspector.api.blame import RevisionView, blame
from inspector.api.next_steps import debugging_a_writer
from inspector.api.skipped import skipped_following
from inspector.api.views import LATEST
from inspector.cli.options import Command, db_argument, json_option, ns_option, opened
from inspector.cli.output.json import print_json_list
from inspector.cli.output.next_steps import offer
from inspector.cli.output.progress import Progress, warn
from inspector.support.errors import InspectorError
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
    """List every step that changed a field, and who wrote it.

    PATH is read at the step --at, or at the last step before it that had it.
    """
    with opened(db) as source, Progress(output_streams=True) as progress:
        end, field = source.step(thread, step, ns), parse_path(path)
        try:
            has_cut, last = _print(blame(end, field, progress.count), as_json)
        except InspectorError as error:  # the field may be in what cannot be read
            raise InspectorError(" ".join([str(error), *skipped_following(end, field)])) from None
        skipped = skipped_following(end, field)
        warn(*skipped)
        if has_cut:
            warn("Values are cut short. --json has everything.")
        if last and last.is_a_nodes_write:
            offer(lambda: [debugging_a_writer(source, last.revision.key, last.revision.path)])


def _print(revisions: Iterator[RevisionView], as_json: bool) -> tuple[bool, RevisionView | None]:
    """Whether a value was cut short, and the last change that was shown as text, where it was first made."""
    if as_json:
        print_json_list(revision.record() for revision in revisions)
        return False, None
    from inspector.cli.output.text import Printer
    from inspector.render.blame import revision_entry

    printer, last = Printer(), None
    for found in revisions:
        printer.entries([revision_entry(found, printer.entry_width)])
        last = last if last and found.hands_on(last) else found
    return printer.has_cut, last

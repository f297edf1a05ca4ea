import click

from inspector.api.next_steps import after_listing
from inspector.api.selection import Selector
from inspector.api.threads import ThreadStream, list_threads
from inspector.cli.options import Command, db_argument, json_option, opened
from inspector.cli.output.json import print_json_list
from inspector.cli.output.next_steps import offer
from inspector.cli.output.progress import Progress, warn
from inspector.cli.selectors import selector_options


@click.command("threads", cls=Command)
@db_argument
@selector_options
@click.option("--preview/--no-preview", default=None, help="Show each first input. On for lists of up to 500 threads.")
@click.option("--limit", type=click.IntRange(1, 10**9), metavar="N", help="Only the newest N.")
@json_option
def command(db: str, selector: Selector, preview: bool | None, limit: int | None, as_json: bool) -> None:
    """List the threads, newest first."""
    with opened(db) as source, Progress(output_streams=as_json) as progress:
        if as_json:
            stream = ThreadStream(source, selector, limit, progress.count)
            print_json_list(stream.records())
            warn(*stream.warnings)
            return
        listed = list_threads(source, selector, limit, preview, progress.count)
        if listed.summaries:
            from inspector.cli.output.threads import print_threads

            print_threads(listed)
            if not listed.has_previews and preview is None:
                warn("Add --preview to see each thread's first input.")
        elif not selector:
            warn(source.why_empty("Run a graph that saves to it. `lgi store` shows long-term memory."))
        else:
            warn(selector.nothing_found)
        warn(*listed.warnings)
        offer(lambda: [after_listing(source, first) for first in listed.summaries[:1]])

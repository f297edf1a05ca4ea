import click

from inspector.api.next_steps import after_searching
from inspector.api.search import search
from inspector.api.selection import Selector
from inspector.cli.options import Command, db_argument, json_option, opened
from inspector.cli.output.json import print_json_list
from inspector.cli.output.next_steps import offer
from inspector.cli.output.progress import Progress, warn
from inspector.cli.selectors import selector_options


@click.command("search", cls=Command)
@db_argument
@click.argument("text")
@click.option("--thread", metavar="THREAD", help="Only this thread.")
@click.option("--regex", is_flag=True, help="TEXT is a regular expression.")
@click.option("--match-case", is_flag=True, help="Tell upper case from lower.")
@selector_options
@json_option
def command(
    db: str, text: str, thread: str | None, regex: bool, match_case: bool, selector: Selector, as_json: bool
) -> None:
    """Find where a text first appeared, newest thread first."""
    with opened(db) as source, Progress(output_streams=True) as progress:
        hits = filter(None, search(source, text, thread, regex, match_case, progress.count, warn, selector))
        if as_json:
            print_json_list(hit.record() for hit in hits)
            return
        from inspector.cli.output.text import Printer
        from inspector.render.search import hit_entry

        printer, number = Printer(), 0
        first = written = None
        for number, hit in enumerate(hits, 1):
            first = first or (hit.hit if hit.item is None else None)
            written = written or (hit.hit if hit.is_a_nodes_write else None)
            printer.entries([hit_entry(hit, number, thread is None, printer.entry_width)])
        offer(lambda: after_searching(source, first, written))
    if not number:
        warn("No value that can be read holds that text.")

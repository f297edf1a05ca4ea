import sys

import click

from inspector.api.selection import Selector
from inspector.cli.options import Command, db_argument, json_option, opened
from inspector.cli.output.json import print_json
from inspector.cli.output.progress import Progress, warn
from inspector.cli.selectors import selector_options

_MOST_ROWS_ON_A_TERMINAL = 100
_NOUNS = {"run": "runs", "task": "node that ran", "model": "model calls", "tool": "tool calls"}


@click.command("stats", cls=Command)
@db_argument
@click.argument("thread", required=False)
@click.option("--by", multiple=True, metavar="KEY,...", help="model, node, tool, day, thread or a metadata key.")
@selector_options
@click.option("--config", metavar="FILE", help="Read your own prices from this file, and not from pyproject.toml.")
@json_option
def command(
    db: str, thread: str | None, by: tuple[str, ...], selector: Selector, config: str | None, as_json: bool
) -> None:
    """Show runs, failures, tokens, estimated cost and time, in all or grouped --by some keys.

    With a THREAD and no --by, show that thread's time and tokens by node, tool and subagent.
    """
    if thread is not None and not (by or selector or config):
        _one_thread(db, thread, as_json)
        return
    from inspector.api.totals import totals

    with opened(db) as source, Progress() as progress:
        found = totals(source, by, thread, selector, config, progress.count)
    if as_json:
        print_json(found.rows)
        warn(*found.unknown_costs)
    elif found.rows:
        from inspector.cli.output.text import Printer
        from inspector.render.totals import totals_lines, totals_notes

        printer = Printer()
        is_cut = sys.stdout.isatty() and found.keys[:1] != ["day"]
        for text in totals_lines(found, printer.width, _MOST_ROWS_ON_A_TERMINAL if is_cut else None):
            printer.print(text)
        printer.print()
        for note in totals_notes(found):
            printer.paragraph(note, role="dim")
    elif found.threads:
        warn(f"These threads have no {_NOUNS[found.kind]}.")
    else:
        warn(selector.nothing_found if selector else source.why_empty("Run the graph first."))
    warn(*found.warnings)


def _one_thread(db: str, thread: str, as_json: bool) -> None:
    from inspector.api.skipped import skipped_in
    from inspector.api.stats import stats

    with opened(db) as source:
        found = source.thread(thread)
        nodes = stats(found, by_subagent=not as_json)
        warn(*skipped_in(found))
    if as_json:
        print_json(nodes)
        return
    from inspector.cli.output.text import Printer
    from inspector.render.stats import stats_entries

    printer = Printer()
    printer.entries(stats_entries(nodes, printer.entry_width))

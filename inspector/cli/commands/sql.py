import sys

import click

from inspector.api.query import MEMORY, answering
from inspector.api.selection import Selector
from inspector.cli.options import Command, db_argument, json_option, opened
from inspector.cli.output.json import print_json, print_json_list
from inspector.cli.output.progress import Progress, warn
from inspector.cli.selectors import selector_options
from inspector.support.typed_text import decoded_text
from inspector.support.units import count

_MOST_READ = 5_000_000


@click.command("sql", cls=Command)
@db_argument
@click.argument("query")
@click.option("--out", metavar="FILE", help="Write the rows to a new .csv, .parquet or .jsonl file.")
@click.option("--force", is_flag=True, help="Replace FILE if it exists.")
@selector_options
@click.option("--memory", default=MEMORY, metavar="SIZE", help=f"Spill to disk beyond this. The default is {MEMORY}.")
@click.option("--config", metavar="FILE", help="Read your own prices from this file, and not from pyproject.toml.")
@json_option
def command(
    db: str,
    query: str,
    out: str | None,
    force: bool,
    selector: Selector,
    memory: str,
    config: str | None,
    as_json: bool,
) -> None:
    """Run a DuckDB query over the tables threads, steps, tasks, messages, calls and findings.

    `DESCRIBE calls` lists a table's columns. A QUERY of - is read from stdin. The query cannot change the database.
    """
    if query == "-":
        query = decoded_text(sys.stdin.buffer.read(_MOST_READ))
    with (
        opened(db) as source,
        Progress() as progress,
        answering(source, query, out, force, selector, memory, config, progress.count) as answer,
    ):
        progress.erase()
        if out is None and as_json:
            print_json_list(answer.records())
        elif out is None:
            from inspector.cli.output.text import Printer
            from inspector.render.rows import row_lines

            printer = Printer()
            for parts in row_lines(answer.columns, answer.rows, printer.width if printer.is_terminal else None):
                printer.print(*parts)
    if out is not None and as_json:
        print_json({"out": out, "rows": answer.written})
    elif out is not None:
        warn(f"Wrote {count(answer.written or 0, 'row')} to {out}.")
    warn(*answer.warnings)

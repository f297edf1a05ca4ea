import click

from inspector.api.records import snapshot_record
from inspector.cli.graph_options import attached, graph_options, warn_of_mismatches
from inspector.cli.options import Command, db_argument, json_option, ns_option, opened
from inspector.cli.output.json import ValueEncoder, print_json_list
from inspector.cli.output.progress import warn, with_progress_if_redirected
from inspector.history.lookup import find_namespace, short_name
from inspector.history.thread import Thread
from inspector.support.errors import listing

_MOST_SUBGRAPHS = 5


@click.command("history", cls=Command)
@db_argument
@click.argument("thread")
@ns_option
@click.option("--values", is_flag=True, help="Include the state at each step.")
@graph_options
@json_option
def command(db: str, thread: str, ns: str, values: bool, graph: str | None, python: str | None, as_json: bool) -> None:
    """List a thread's steps: what ran, what changed and what it weighs."""
    list_history(db, thread, ns, values, as_json, graph, python)


def list_history(
    db: str, thread_name: str, ns: str, values: bool, as_json: bool, graph: str | None = None, python: str | None = None
) -> None:
    with opened(db) as database, attached(database, graph, python) as attachment:
        thread = database.find_thread(thread_name)
        ns = find_namespace(thread, ns)
        warn_of_mismatches(attachment, thread, thread.head(ns))
        if as_json:
            keys, encode = thread.newest_first(ns), ValueEncoder() if values else None
            records = (snapshot_record(thread, key, encode) for key in (keys if values else thread.reading_ahead(keys)))
            print_json_list(with_progress_if_redirected(records, len(keys), "steps"))
        else:
            _print_timeline(thread, ns, values)


def _print_timeline(thread: Thread, ns: str, values: bool) -> None:
    from inspector.cli.output.text import Printer
    from inspector.cli.output.timeline import print_rows
    from inspector.render.timeline import Timeline

    printer = Printer()
    for key in print_rows(printer, thread, Timeline(thread, {}).rows(ns)):
        if values and not thread.outline(key).problem:
            from inspector.render.details import state_entries

            printer.entries(state_entries(thread, key, printer.entry_width))
    if printer.has_cut:
        warn("Values are cut short. `lgi show` opens one step, and --json has everything.")
    runs = (run for (outer, _), started in thread.runs.items() if outer == ns for run in started)
    if inner := list(dict.fromkeys(run.ns for run in runs)):
        names = [short_name(thread, name) for name in inner[:_MOST_SUBGRAPHS]] + inner[_MOST_SUBGRAPHS:]
        warn(f"Open a subgraph with --ns: {listing(names, _MOST_SUBGRAPHS)}.")

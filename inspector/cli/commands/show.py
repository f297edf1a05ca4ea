import click

from inspector.api.records import snapshot_record
from inspector.cli.graph_options import attached, graph_options, warn_of_mismatches
from inspector.cli.options import Command, db_argument, json_option, ns_option, opened
from inspector.cli.output.json import print_json
from inspector.cli.output.progress import warn
from inspector.codec.lookup import value_at
from inspector.codec.plain import to_plain
from inspector.history.lookup import LATEST, locate
from inspector.history.thread import Thread
from inspector.support.keys import Key
from inspector.support.paths import format_path, parse_path
from inspector.support.units import format_size

_MOST_PARTS_OPEN = 40


@click.command("show", cls=Command)
@db_argument
@click.argument("thread")
@click.argument("step", default=LATEST)
@ns_option
@click.option("--path", metavar="PATH", help="Only this part of the state, in full, such as 'messages[-1].content'.")
@graph_options
@json_option
def command(
    db: str, thread: str, step: str, ns: str, path: str | None, graph: str | None, python: str | None, as_json: bool
) -> None:
    """Show the state at one step."""
    with opened(db) as database, attached(database, graph, python) as attachment:
        found, key = locate(database, thread, ns, step)
        warn_of_mismatches(attachment, found, key)
        if path is not None:
            _print_part(found, key, path, as_json)
            return
        if as_json:
            print_json(snapshot_record(found, key, to_plain))
        else:
            _print_snapshot(found, key)
        if problem := found.outline(key).problem:
            warn(f"The state at this step cannot be read: {problem}.")


def _print_part(thread: Thread, key: Key, typed: str, as_json: bool) -> None:
    state, wanted = thread.readable_state(key), parse_path(typed)
    stored = thread.checkpoint(key).body.channels
    is_bookkeeping = wanted and wanted[0] in stored and wanted[0] not in state.values
    value, path = value_at(stored if is_bookkeeping else state.values, wanted)
    if as_json:
        print_json(to_plain(value))
    else:
        from inspector.render.documents import document
        from inspector.render.safe import safe

        for stored_line in document(value, most_bytes=None).replace("\r\n", "\n").split("\n"):
            click.echo("\t".join(map(safe, stored_line.split("\t"))).encode())
    for name, inference in state.inferred.items():
        if path[:1] in ((), (name,)):
            warn(f"{format_path((name,))} is {inference}.")


def _print_snapshot(thread: Thread, key: Key) -> None:
    from inspector.cli.output.text import Printer
    from inspector.render.details import state_entries, stops
    from inspector.render.steps import counted

    printer = Printer()
    step = thread.step(key)
    printer.print((thread.id, "strong"), f"  {thread.step_name(key)}  ", (key.checkpoint_id, "dim"), cut=False)
    facts = {"ran": counted(step.ran), "next": counted(step.snapshot.next), "at": step.outline.created_at}
    for name, fact in {**facts, "size": format_size(step.outline.size)}.items():
        if fact:
            printer.print((f"{name:<5}", "dim"), fact, cut=False)
    printer.print()
    entries = [] if step.outline.problem else state_entries(thread, key, printer.entry_width)
    for entry in entries:
        value = entry.value
        entry.starts_open = bool(value and value.has_parts and len(value.items) + len(value.fields) <= _MOST_PARTS_OPEN)
    printer.entries([*entries, *stops(thread, key, printer.entry_width)])
    if printer.has_cut:
        warn("Values are cut short. --path prints one in full, and --json has everything.")

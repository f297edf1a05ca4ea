"""`lgi [DB [THREAD]]`: the TUI or, in a pipe, the list that it would open on."""

import gc
import os
import sys
from contextlib import nullcontext
from typing import Any

import click

from inspector.cli.graph_options import graph_options
from inspector.cli.options import DATABASE_PATH, Command, json_option, opened, schema_option
from inspector.cli.output.progress import warn
from inspector.support.errors import InspectorError, did_you_mean


@click.command("open", cls=Command)
@click.argument("db", type=DATABASE_PATH, required=False)
@click.argument("thread", required=False)
@click.argument("extra", nargs=-1, metavar="")
@schema_option
@graph_options
@json_option
def command(
    db: str | None, thread: str | None, extra: tuple[str, ...], graph: str | None, python: str | None, as_json: bool
) -> None:
    """Open a checkpoint database in the TUI. `lgi --help` lists the other commands."""
    from inspector.cli.main import COMMANDS

    if db in COMMANDS and not os.path.lexists(db):
        raise InspectorError(f"The command comes first, and options after it: lgi {db} DB ...")
    is_a_word = db is not None and db.isalpha() and not os.path.lexists(db)
    if is_a_word and (advice := did_you_mean(db or "", COMMANDS)):
        raise InspectorError(f"'{db}' is neither a file nor a command.{advice}")
    if thread in COMMANDS and extra:
        raise InspectorError(f"The command comes first: lgi {thread} DB ...")
    if extra:
        raise InspectorError(f"`lgi DB THREAD` takes nothing more. The commands are {', '.join(COMMANDS)}.")
    show(db, thread, as_json, graph=graph, python=python)


def show(db: str | None, thread: str | None = None, as_json: bool = False, **travel: Any) -> None:
    """`travel` is what the TUI's ReplaySettings starts with."""
    if not as_json and sys.stdout.isatty() and sys.stdin.isatty():
        _run_tui(db, thread, travel)
    elif db is None:
        _list_databases(as_json)
    elif thread is None:
        from inspector.cli.commands.threads import list_threads

        list_threads(db, None, as_json)
    else:
        from inspector.cli.commands.history import list_history

        list_history(db, thread, "", False, as_json)


def _run_tui(db: str | None, thread: str | None, travel: dict[str, Any]) -> None:
    # Bad input is reported here, before the screen is taken over.
    with nullcontext() if db is None else opened(db) as database:
        thread_id = database.find_thread_id(thread) if database and thread is not None else None
        if travel.get("graph"):
            from inspector.replay.target import find_target

            find_target(travel["graph"], travel["python"], database.store.name if database else ".")
        from inspector.tui.app import InspectorApp
        from inspector.tui.replay_settings import ReplaySettings

        gc.freeze()  # what the imports made is never garbage, so collections need not walk it
        bench = ReplaySettings(**travel)
        InspectorApp(database, thread_id, bench).run()
    for path in bench.kept_files if bench.folder is None else ():
        warn(f"Kept the replay {path}")


def _list_databases(as_json: bool) -> None:
    from inspector.cli.output.json import print_json_list
    from inspector.render.safe import safe
    from inspector.store.discovery import find_databases

    found = list(find_databases("."))
    if as_json:
        print_json_list({"path": os.fsencode(file.path).decode(errors="replace"), "bytes": file.size} for file in found)
    else:
        for file in found:
            click.echo(safe(file.path))
    if not found:
        warn("There is no checkpoint database under this folder. Name one, or try `lgi demo`.")

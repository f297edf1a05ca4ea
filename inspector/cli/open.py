"""`lgi [DB [THREAD]]`: the TUI or, in a pipe, the list that it would open on."""

import os
import sys

import click

from inspector.cli.options import DATABASE_PATH, Command, json_option, opened
from inspector.support.errors import InspectorError, did_you_mean


@click.command("open", cls=Command)
@click.argument("db", type=DATABASE_PATH, required=False)
@click.argument("thread", required=False)
@click.argument("extra", nargs=-1, metavar="")
@json_option
def command(db: str | None, thread: str | None, extra: tuple[str, ...], as_json: bool) -> None:
    """Open a checkpoint database in the TUI. `lgi --help` lists the other commands."""
    from inspector.cli.main import COMMANDS

    is_a_word = db is not None and db.isalpha() and not os.path.lexists(db)
    if is_a_word and (advice := did_you_mean(db or "", COMMANDS)):
        raise InspectorError(f"'{db}' is neither a file nor a command.{advice}")
    if thread in COMMANDS and extra:
        raise InspectorError(f"The command comes first: lgi {thread} {db} ...")
    if extra:
        raise InspectorError(f"`lgi DB THREAD` takes nothing more. The commands are {', '.join(COMMANDS)}.")
    show(db, thread, as_json)


def show(db: str | None, thread: str | None = None, as_json: bool = False) -> None:
    if not as_json and sys.stdout.isatty() and sys.stdin.isatty():
        _run_tui(db, thread)
    elif db is None:
        _list_databases(as_json)
    elif thread is None:
        from inspector.cli.threads import list_threads

        list_threads(db, None, as_json)
    else:
        from inspector.cli.history import list_history

        list_history(db, thread, "", False, as_json)


def _run_tui(db: str | None, thread: str | None) -> None:
    if db is None:
        from inspector.tui.app import InspectorApp

        InspectorApp().run()
        return
    with opened(db) as database:  # bad input is reported here, before the screen is taken over
        thread_id = None if thread is None else database.find_thread_id(thread)
        from inspector.tui.app import InspectorApp

        InspectorApp(database, thread_id).run()


def _list_databases(as_json: bool) -> None:
    from inspector.cli.json_output import print_json_list
    from inspector.cli.progress import warn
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

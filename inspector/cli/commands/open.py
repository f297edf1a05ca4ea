"""`lgi [DB [THREAD]]`: the TUI or, in a pipe, the list that it would open on."""

import gc
import os
import sys
from contextlib import nullcontext
from typing import Any

import click

from inspector.api.source import databases_under
from inspector.api.threads import ThreadFeed
from inspector.cli.catalogue import COMMANDS
from inspector.cli.graph_options import graph_options
from inspector.cli.options import DATABASE_PATH, Command, header_option, json_option, opened, schema_option
from inspector.cli.output.progress import warn
from inspector.support.errors import InspectorError, did_you_mean


@click.command("open", cls=Command)
@click.argument("db", type=DATABASE_PATH, required=False)
@click.argument("thread", required=False)
@click.argument("extra", nargs=-1, metavar="")
@schema_option
@header_option
@graph_options
@json_option
def command(
    db: str | None, thread: str | None, extra: tuple[str, ...], graph: str | None, python: str | None, as_json: bool
) -> None:
    """Open a checkpoint database in the TUI. `lgi --help` lists the other commands."""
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


def show(db: str | None, thread: str | None = None, as_json: bool = False, **replay_settings: Any) -> None:
    context = click.get_current_context()
    if not as_json and sys.stdout.isatty() and sys.stdin.isatty():
        _run_tui(db, thread, replay_settings)
    elif db is None:
        _list_databases(as_json)
    elif thread is None:
        from inspector.cli.commands import threads

        context.invoke(threads.command, db=db, as_json=as_json)
    else:
        from inspector.cli.commands import history

        context.invoke(history.command, db=db, thread=thread, as_json=as_json)


def _run_tui(db: str | None, thread: str | None, replay_settings: dict[str, Any]) -> None:
    # Bad input is reported here, before the screen is taken over.
    with nullcontext() if db is None else opened(db) as source:
        thread_id = source.thread_id(thread) if source and thread is not None else None
        if replay_settings.get("graph"):
            from inspector.api.graph import check_graph_name

            check_graph_name(replay_settings["graph"], replay_settings["python"], source)
        feed = ThreadFeed(source) if source else None
        gc.disable()
        with feed.looking_early(thread_id) if feed else nullcontext():
            from inspector.tui.app import InspectorApp
            from inspector.tui.replay_settings import ReplaySettings

        gc.freeze()  # what the imports made is never garbage, so collections need not walk it
        gc.enable()
        settings = ReplaySettings(**replay_settings)
        InspectorApp(source, thread_id, settings, uses_preferences=True, feed=feed).run_to_its_end()
    warn(*(f"Kept the replay {path}" for path in settings.kept_files if settings.folder is None))


def _list_databases(as_json: bool) -> None:
    from inspector.cli.output.json import print_json_list
    from inspector.render.safe import safe

    found = list(databases_under("."))
    if as_json:
        print_json_list(
            {"path": os.fsencode(file.path).decode(errors="replace"), "bytes": file.bytes} for file in found
        )
    else:
        for file in found:
            click.echo(safe(file.path))
    if not found:
        warn("There is no checkpoint database under this folder. Name one, or try `lgi demo`.")

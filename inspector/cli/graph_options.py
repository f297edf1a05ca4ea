"""Naming the user's graph on the command line."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click

from inspector.cli.options import F
from inspector.cli.output.progress import warn
from inspector.history.database import Database
from inspector.history.thread import Thread
from inspector.render.safe import safe
from inspector.support.keys import Key

if TYPE_CHECKING:
    from inspector.replay.attachment import Attachment


def graph_options(command: F) -> F:
    about = "The graph's code: FILE:NAME, MODULE:NAME, or a name in langgraph.json."
    with_python = click.option("--python", metavar="PATH", help="The project's interpreter or virtual environment.")(
        command
    )
    return click.option("--graph", metavar="FILE:NAME", help=about)(with_python)


def log(text: str) -> None:
    """The graph's prints."""
    print(safe(text), file=sys.stderr)


@contextmanager
def attached(database: Database, graph: str | None, python: str | None) -> "Iterator[Attachment | None]":
    if graph is None:
        yield None
        return
    from inspector.replay.attachment import Attachment
    from inspector.replay.target import find_target

    attachment = Attachment(database.store, find_target(graph, python, database.store.name), log)
    database.exact_state = attachment.exact
    try:
        yield attachment
    finally:
        attachment.close()


def warn_of_mismatches(attachment: "Attachment | None", thread: Thread, key: Key) -> None:
    if attachment:
        from inspector.replay.shape import mismatches

        for mismatch in mismatches(attachment.shapes, thread.unattached(), key):
            warn(mismatch)

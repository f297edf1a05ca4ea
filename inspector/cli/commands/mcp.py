import signal
import sys
from contextlib import closing

import click

from inspector.cli.options import DATABASE_PATH, Command, header_option, opener, schema_option
from inspector.cli.output.progress import warn
from inspector.support.errors import InspectorError
from inspector.support.extras import how_to_install
from inspector.support.termination import terminate


@click.command("mcp", cls=Command)
@click.argument("db", type=DATABASE_PATH, required=False)
@schema_option
@header_option
@click.option("--show-secrets", is_flag=True, help="Do not mask credentials in the answers.")
def command(db: str | None, show_secrets: bool) -> None:
    """Serve the reading commands to a coding assistant, over MCP on stdio.

    With no DB, each call names a local file or folder, and the default is the project's newest recording.
    """
    try:
        from inspector.mcp.server import serve
    except ImportError:
        raise InspectorError(
            f"The server needs the package mcp, 2.4 or later. {how_to_install('mcp', 'mcp')}"
        ) from None
    from inspector.mcp.session import LAST, Session

    open_given = None if db is None else opener(db)
    # The newest recording is another one after each run.
    with closing(Session(open_given, is_kept=db != LAST, hides=not show_secrets)) as session:
        if sys.stdin.isatty():
            warn("Waiting for an MCP client on stdin; Ctrl+D ends. Register this command with your assistant.")
        # A KeyboardInterrupt would wait for the thread that reads stdin.
        signal.signal(signal.SIGINT, lambda number, _: terminate(number))
        serve(session)

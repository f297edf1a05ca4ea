"""Dispatch, and the one place where errors become messages and exit statuses."""

import errno
import gc
import os
import sys
from importlib import import_module

import click

from inspector.cli.catalogue import COMMANDS, JOBS, example_lines
from inspector.cli.streams import discard_unwritten_output, stand_in_for_closed_streams
from inspector.support.errors import InspectorError, without_passwords
from inspector.support.termination import Terminated, die_of, on_termination, terminate
from inspector.support.tuning import tune_for_reading, tune_for_staying

_DEFAULT = "open"
_LASTING = ("demo", "mcp")
BAD_INPUT = 2
# EX_SOFTWARE: a fault in lgi itself.
CRASHED = 70
_INTERRUPTED = 130
_PIPE_CLOSED = 141
_STDOUT_CLOSED = "Standard output is closed, so the result cannot be printed. To discard it, use >/dev/null."


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in (*COMMANDS, _DEFAULT):
            return None
        command: click.Command = import_module(f"inspector.cli.commands.{cmd_name}").command
        if cmd_name in COMMANDS:
            command.short_help = COMMANDS[cmd_name].summary
            command.epilog = "\n".join(["\b", "Examples:", *(f"  {line}" for line in example_lines(cmd_name))])
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, COMMANDS))
        for job, commands in JOBS.items():
            with formatter.section(job):
                formatter.write_dl([(name.ljust(width), listed.summary) for name, listed in commands.items()])

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        is_ours = args and args[0] in (*COMMANDS, "-h", "--help", "--version")
        return super().parse_args(ctx, args if is_ours or ctx.resilient_parsing else [_DEFAULT, *args])

    def format_usage(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        formatter.write_usage("lgi", "[DB [THREAD]]")
        formatter.write_usage("lgi", "COMMAND [ARGS]...", prefix="       ")


@click.group("lgi", cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="langgraph-inspector", prog_name="lgi")
def lgi() -> None:
    """See inside a LangGraph run. Looking never changes the database.

    \b
    lgi run app.py      records a program
    lgi @last           opens that recording in the TUI
    lgi DB              opens any other source; a bare `lgi` finds those here
    lgi COMMAND --help  has a command's flags, and examples

    \b
    DB      @last, a SQLite file, a `langgraph dev` project's folder, a URL
            (postgresql://, mongodb://, a server's https://), saver:FILE:NAME
    THREAD  an id, or its unique start; not needed if there is only one
    STEP    a step number, a checkpoint id or its start or end, or `latest`
    """


def main() -> None:
    is_brief = len(sys.argv) > 1 and sys.argv[1] in COMMANDS and sys.argv[1] not in _LASTING
    (tune_for_reading if is_brief else tune_for_staying)()
    stand_in_for_closed_streams()
    if "_LGI_COMPLETE" in os.environ:
        lgi.main(prog_name="lgi")  # answers the shell, and exits
    try:
        with on_termination(terminate):
            status = run(sys.argv[1:])
        gc.freeze()  # or Python would search every object for cycles on its way out
        sys.exit(status)
    except Terminated as termination:
        die_of(termination.number)
    except Exception as error:
        from inspector.support.bug_report import bug_report

        _complain("This is a fault in lgi itself. Please report it, with what `lgi --version` prints and these lines:")
        for text in bug_report(error):
            _complain(text, prefix="")
        sys.exit(CRASHED)


def run(args: list[str]) -> int:
    try:
        status = _invoke(args)
        sys.stdout.flush()
    except click.ClickException as error:
        _complain(without_passwords(error.format_message(), args))
        if isinstance(error, click.UsageError) and error.ctx:
            _complain(f"Try `{error.ctx.command_path.removesuffix(' ' + _DEFAULT)} --help`.", prefix="")
        return BAD_INPUT
    except InspectorError as error:
        _complain(without_passwords(str(error), args))
        return BAD_INPUT
    except (KeyboardInterrupt, click.Abort):
        return _INTERRUPTED
    except BrokenPipeError:
        discard_unwritten_output()
        return _PIPE_CLOSED
    except OSError as error:
        discard_unwritten_output()
        name = without_passwords(str(error.filename or "The output"), args)
        is_closed = error.errno == errno.EBADF and not error.filename
        _complain(_STDOUT_CLOSED if is_closed else f"{name} could not be written or read: {error.strerror}.")
        return BAD_INPUT
    return status


def _invoke(args: list[str]) -> int:
    try:
        with lgi.make_context("lgi", args) as context:
            lgi.invoke(context)
    except click.exceptions.Exit as stop:
        return stop.exit_code
    return 0


def _complain(message: str, prefix: str = "lgi: ") -> None:
    from inspector.render.safe import safe

    print(prefix + safe(message), file=sys.stderr)

from contextlib import suppress

import click

from inspector.api.record import RecordedRun, run
from inspector.cli.output.progress import warn
from inspector.support.termination import terminate
from inspector.support.units import count


@click.command("run", context_settings={"allow_interspersed_args": False})
@click.option("--out", metavar="DB", help="The new file to record into. By default, one in the project's .lgi folder.")
@click.argument("words", metavar="[--] COMMAND...", nargs=-1, type=click.UNPROCESSED)
def command(out: str | None, words: tuple[str, ...]) -> None:
    """Run a program unchanged, and record its graphs. `lgi @last` then opens the recording.

    COMMAND is a .py file, or anything that starts Python: python -m package, uvicorn app:api, pytest.
    """
    recorded = run(words, out)
    with suppress(OSError):  # the program's exit status matters more than this line
        warn(_summary(recorded))
    if recorded.exit_status < 0:
        terminate(-recorded.exit_status)
    raise click.exceptions.Exit(recorded.exit_status)


def _summary(recorded: RecordedRun) -> str:
    tally, how = recorded.tally, f"Open it with: lgi {recorded.db}"
    if tally is None:
        return f"The recording cannot be read: {recorded.problem}"
    if not (tally.threads or recorded.problem):
        return "No graph ran, so nothing was recorded. A Python that is given -I, -E or another PYTHONPATH is not seen."
    calls = [
        count(number, f"{kind} call")
        for number, kind in ((tally.model_calls, "model"), (tally.tool_calls, "tool"))
        if number
    ]
    what = f"{count(tally.runs, 'run')}{f' ({tally.failed_runs:,} failed)' * bool(tally.failed_runs)}"
    what += f" in {count(tally.threads, 'thread')}{', with ' * bool(calls)}{' and '.join(calls)}"
    return f"Recorded {what}{', but the recording is incomplete' * bool(recorded.problem)}. {how}"

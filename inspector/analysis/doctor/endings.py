"""A recorded ending in words. These are facts, where the rows alone would leave a list of guesses."""

import re
import signal
from collections.abc import Callable
from typing import NamedTuple

from inspector.analysis.finding import Severity
from inspector.history.ending import Ending
from inspector.store.trust import is_running
from inspector.support.errors import listing

_CARRY_ON = "With a checkpointer, invoke(None, config) carries on; `lgi replay` does so in a copy."
_CONFLICT = re.compile(r"At key '(.+?)': Can receive only one value per step")
_LONGEST_ERROR = 1000
# What reads the same in every such error.
_BOILERPLATE = re.compile(r"\s*For (?:troubleshooting|further information),? visit:? \S+")
_VARYING = re.compile(r"[0-9a-f]{8}[0-9a-f-]*|\b(?=\w*\d)\w{12,}|\d+\.\d+|\d{4,}|\d+(?= ?m?s\b)", re.IGNORECASE)


class Account(NamedTuple):
    # Follows "The run", and is followed by where.
    what: str
    # Sentences to come after that.
    detail: str
    fix: str
    severity: Severity = "error"

    def message(self, where: str, subject: str = "The run") -> str:
        return f"{subject} {self.what} {where}{self.detail}"


def without_particulars(error: str) -> str:
    """What is left of an error once its ids, times and long numbers are taken out."""
    return _VARYING.sub("#", error)


def run_cause(ending: Ending) -> str:
    """Equal for runs that failed alike."""
    raised = ending.raised if ending.outcome != "recursion_limit" else None
    error = f"{raised.type} {raised.message[:_LONGEST_ERROR]}" if raised else str(ending.recursion_limit)
    return f"{ending.outcome} {without_particulars(error)}"


def conflicting_channel(ending: Ending) -> str | None:
    raised = ending.raised
    found = raised and raised.type == "InvalidUpdateError" and _CONFLICT.match(raised.message)
    return found[1] if found else None


def error_account(ending: Ending, say: Callable[[str, int], str]) -> Account:
    """`say` makes stored text fit to show."""
    if ending.outcome == "recursion_limit":
        limit = ending.recursion_limit
        fix = "End the loop that uses the steps or, if the work needs them, raise recursion_limit in the config."
        return Account(f"reached its recursion limit{'' if limit is None else f' of {limit:,}'}", ".", fix)
    if ending.raised is None:
        return Account("failed", ". Its error cannot be read.", "See the application's log for that time.")
    kind, message = ending.raised
    said = " ".join(_BOILERPLATE.sub("", say(message, _LONGEST_ERROR)).split())
    error = f": {say(kind, 200)}{said and ': '}{said}"
    error += "" if error.endswith((".", "!", "?")) else "."
    if ending.raiser:
        return Account(f"failed in the node '{ending.raiser.node}'", error, "Remove the cause, and run it again.")
    fix = "No node raised it, so look at the input, the reducers, the state's schema and the checkpointer."
    if kind == "ValidationError":
        fix = "Make the input, or what the last node returned, fit the schema. It is checked as the next node starts."
    return Account("failed outside any task", error, fix)


def stop_account(ending: Ending) -> Account | None:
    """Of a run that raised no error. None if it is still going, or if only its recording stopped."""
    running = list(dict.fromkeys(each.node for each in ending.attempts if each.outcome in (None, "cancelled")))
    during = f", while {listing(running)} ran." if running else "."
    match ending.outcome:
        case "cancelled":
            kind = ending.raised.type if ending.raised else ""
            how = {"KeyboardInterrupt": "was stopped by Ctrl+C", "SystemExit": "was stopped by sys.exit"}
            return Account(how.get(kind, "was cancelled"), during, _CARRY_ON, "warning")
        case "abandoned":
            fix = f"Read the stream to its end, unless that was meant. {_CARRY_ON}"
            return Account("had its stream closed early", during, fix, "warning")
        case "breakpoint":
            return Account(
                "paused at a breakpoint", ", as interrupt_before or interrupt_after asks.", _CARRY_ON, "info"
            )
        case "drained":
            return Account("was asked to drain, and stopped", ".", _CARRY_ON, "info")
        case "handed_off":
            fix = "Send a Command to the parent only from a subgraph."
            return Account("ended with a Command for a parent graph", ".", fix, "warning")
        case None:
            return _unended(ending, during)
    return Account(f"ended as '{ending.outcome[:40]}'", ".", _CARRY_ON, "warning")


def _unended(ending: Ending, during: str) -> Account | None:
    info, pid = ending.recording.info(), ending.pid
    if info.problem:
        return None
    if info.ended_at is None or info.ended_at < ending.invocation.started_at:
        if pid and is_running(pid):
            return None
        why = " Its process is not running on this machine, so it was killed, unless it is running on another."
        return Account("has no recorded end", during + why, _CARRY_ON, "warning")
    if info.exit_status is None:
        return Account("was still going when the recording ended", during, "Record to the end of the run.", "info")
    if info.exit_status < 0:
        names = {each.value: each.name for each in signal.Signals}
        name = names.get(-info.exit_status, f"signal {-info.exit_status}")
        return Account("was cut off", f"{during} The program was killed by {name}.", _CARRY_ON, "warning")
    why = f" Its process was killed or quit without ending it, and the command exited with status {info.exit_status}."
    return Account("was cut off", during + why, _CARRY_ON, "warning")

"""Printing calls: a line for each, or each in full."""

from inspector.api.calls import Call, ThreadCalls
from inspector.cli.output.progress import warn
from inspector.cli.output.text import Printer
from inspector.render.calls import call_entries, call_mark, call_name, call_outcome, call_place, call_time, call_tokens
from inspector.render.names import fit_name
from inspector.render.prompts import Room
from inspector.render.text import line, width_of

_ROOM_FOR_TOKENS = 100


def print_call_list(calls: ThreadCalls, chosen: list[Call]) -> None:
    """It reads no prompt."""
    if not chosen:
        return
    printer = Printer()
    places = [call_place(calls, call) for call in chosen]
    room = min(max(4, *map(width_of, places)), printer.width // 5)
    has_tokens = printer.width >= _ROOM_FOR_TOKENS
    took, tokens = "    took" * calls.is_recorded, f"{'tokens':>20}" * has_tokens
    printer.print((f"  step  {'node':<{room}}{took}{tokens}  call{' (inferred)' * (not calls.is_recorded)}", "dim"))
    for call, place in zip(chosen, places, strict=True):
        contents = call.contents()
        printer.print(
            call_mark(call, contents),
            f"{'?' if call.step is None else call.step:>5}  ",
            fit_name(line((place, "node")), room),
            (f"{call_time(call):>8}" * calls.is_recorded + f"{call_tokens(contents):>20}" * has_tokens, "dim"),
            ("  " if call.is_recorded else "  ≈ ", "warning"),
            call_name(call, contents, 60),
            (" → ", "dim"),
            call_outcome(call, contents),
        )
    if calls.is_recorded and printer.is_terminal:
        nested = ", and --ns for a subgraph's own" if any(call.key.ns for call in chosen) else ""
        warn(f"Add a STEP to see its prompts{nested}.")


def print_calls(calls: ThreadCalls, chosen: list[Call]) -> None:
    printer = Printer()
    for entry in call_entries(calls, chosen, Room(printer.entry_width, is_whole=True)):
        printer.entries([entry])
    if printer.has_cut:
        warn("Earlier messages and other values are cut short. --json has everything.")

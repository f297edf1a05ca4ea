"""Findings as text."""

from inspector.api.checks import Check, Finding
from inspector.cli.output.progress import warn
from inspector.cli.output.text import Printer
from inspector.render.finding_groups import Group, group_title, grouped, rest_note, ungrouped
from inspector.render.findings import (
    ESTIMATES_NOTE,
    UNWRAPPED,
    command_lines,
    finding_body,
    finding_place,
    finding_title,
    fix_lines,
)


def print_findings(check: Check, findings: list[Finding]) -> None:
    printer = Printer()
    for number, group in enumerate((grouped if check.groups_findings else ungrouped)(findings)):
        if number:
            printer.print()
        if group.is_single:
            (finding,) = group.examples
            printer.print(finding_title(finding, bool(finding.saving)), cut=False)
            _print_body(printer, check, finding, 2, with_fix=True)
        else:
            _print_group(printer, check, group)
    if any(finding.saving for finding in findings):
        warn(ESTIMATES_NOTE)


def _print_group(printer: Printer, check: Check, group: Group) -> None:
    printer.print(group_title(group), cut=False)
    has_one_fix = len({finding.fix for finding in group.examples}) == 1
    for finding in group.examples:
        printer.print("  ", finding_place(finding), cut=False)
        _print_body(printer, check, finding, 4, with_fix=not has_one_fix)
    if group.rest:
        printer.paragraph(f"{rest_note(group)}. --json lists them all.", 2, "dim")
    for text in fix_lines(group.examples[0], _room(printer, 2)) if has_one_fix else ():
        printer.print("  ", text)


def _print_body(printer: Printer, check: Check, finding: Finding, indent: int, with_fix: bool) -> None:
    for text in (*finding_body(finding, _room(printer, indent), with_fix), *command_lines(check.command(finding))):
        printer.print(" " * indent, text, cut=False)


def _room(printer: Printer, indent: int) -> int:
    return printer.width - indent if printer.is_terminal else UNWRAPPED

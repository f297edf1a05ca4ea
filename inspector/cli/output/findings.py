"""Printing findings, and the exit status they lead to."""

import click

from inspector.api.checks import Check, Finding, Severity
from inspector.cli.output.json import print_json_list
from inspector.cli.output.progress import warn

FOUND_SOMETHING = 1


def report_findings(check: Check, as_json: bool, if_none: str, failing: tuple[Severity, ...] = ("error",)) -> None:
    findings = check.findings
    if as_json:
        print_json_list(check.records())
    elif findings:
        _print(check, findings)
    else:
        click.echo(if_none)
    warn(*check.caveats)
    if any(finding.severity in failing for finding in findings):
        raise click.exceptions.Exit(FOUND_SOMETHING)


def _print(check: Check, findings: list[Finding]) -> None:
    from inspector.cli.output.text import Printer
    from inspector.render.findings import ESTIMATES_NOTE, command_line, finding_body, finding_title

    printer = Printer()
    for number, finding in enumerate(findings):
        if number:
            printer.print()
        printer.print(finding_title(finding, bool(finding.saving)), cut=False)
        for text in finding_body(finding, printer.width - 2 if printer.is_terminal else 1 << 20):
            printer.print("  ", text)
        if words := check.command(finding):
            printer.print("  ", command_line(words), cut=False)
    if any(finding.saving for finding in findings):
        warn(ESTIMATES_NOTE)

"""Printing findings, and the exit status they lead to."""

import click

from inspector.api.checks import Check, Severity
from inspector.cli.output.json import print_json_list
from inspector.cli.output.progress import warn

FOUND_SOMETHING = 1


def report_findings(check: Check, as_json: bool, if_none: str, failing: tuple[Severity, ...] = ("error",)) -> None:
    findings = check.findings
    if as_json:
        print_json_list(check.records())
    elif findings:
        from inspector.cli.output.finding_groups import print_findings

        print_findings(check, findings)
    else:
        from inspector.cli.output.text import Printer

        for sentence in (if_none, *check.coverage()):
            Printer().paragraph(sentence)
    warn(*check.caveats)
    if any(finding.severity in failing for finding in findings):
        raise click.exceptions.Exit(FOUND_SOMETHING)

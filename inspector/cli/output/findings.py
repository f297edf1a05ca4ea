"""Printing findings, and the exit status they lead to."""

from typing import TYPE_CHECKING

import click

from inspector.api.checks import Check, Severity
from inspector.cli.output.json import print_json_list
from inspector.cli.output.progress import warn

if TYPE_CHECKING:
    from inspector.api.patterns import Patterns

FOUND_SOMETHING = 1


def report_findings(
    check: Check,
    as_json: bool,
    if_none: str,
    failing: tuple[Severity, ...] = ("error",),
    patterns: "Patterns | None" = None,
) -> None:
    """With `patterns`, those are shown in place of the findings."""
    findings = check.findings
    if as_json:
        print_json_list((patterns or check).records())
    elif findings and patterns:
        from inspector.cli.output.patterns import print_patterns

        print_patterns(patterns)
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

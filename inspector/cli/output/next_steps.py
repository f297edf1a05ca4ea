"""Offering the next command, to a person and not to a script."""

import sys
from collections.abc import Callable

from inspector.api.next_steps import NextStep
from inspector.cli.output.progress import warn
from inspector.support.shell import printable_shell_line


def offer(*steps: Callable[[], NextStep]) -> None:
    """Working one out may read the database, so it must still be open."""
    if sys.stdout.isatty() and sys.stderr.isatty():
        found = (step() for step in steps)
        warn(*(f"{step.purpose}: {printable_shell_line(step.words)}" for step in found if step.words))

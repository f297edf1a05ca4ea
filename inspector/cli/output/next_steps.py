"""Offering the next command, to a person and not to a script."""

import sys
from collections.abc import Callable, Iterable

from inspector.api.next_steps import NextStep
from inspector.cli.output.progress import warn


def offer(steps: Callable[[], Iterable[NextStep]]) -> None:
    """Working them out may read the database, so it must still be open."""
    if _is_for_a_person():
        warn(*(step.offered for step in steps() if step.words))


def offer_note(text: str) -> None:
    if _is_for_a_person():
        warn(text)


def _is_for_a_person() -> bool:
    return sys.stdout.isatty() and sys.stderr.isatty()

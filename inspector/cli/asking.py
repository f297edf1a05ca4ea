"""Asking, on a terminal, for what a recording cannot give: the user's trust, and the values that it withheld."""

import sys
from collections.abc import Callable, Mapping
from typing import TypeVar

import click

from inspector.api.recorded_code import UntrustedCode, ValuesNeeded
from inspector.cli.output.progress import log, warn
from inspector.render.safe import safe
from inspector.support.errors import InspectorError

T = TypeVar("T")


def asking(work: Callable[[Mapping[str, str]], T]) -> T:
    """`work` is given the values typed so far, and is tried again after each question."""
    given: dict[str, str] = {}
    while True:
        try:
            return work(given)
        except (UntrustedCode, ValuesNeeded) as need:
            if not (sys.stdin and sys.stdin.isatty() and sys.stderr.isatty()):
                raise
            if isinstance(need, UntrustedCode):
                _ask_for_trust(need)
                continue
            warn("The run had values that were not recorded. Typing is not shown, and Enter alone leaves one out.")
            for value in need.values:
                question = safe(f"{value.name} ({value.what}{'' if value.is_secret else '; as JSON'})")
                given[value.name] = click.prompt(question, "", hide_input=True, show_default=False, err=True)


def _ask_for_trust(need: UntrustedCode) -> None:
    warn(need.cause)
    for text in need.lines:
        log(f"     {text}")
    warn(need.risk)
    if not click.confirm("Load it?", err=True):
        raise InspectorError("Nothing was loaded. To run other code, name it with --graph.")
    need.accept()

"""The options that choose threads, which mean the same on every command."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import click

from inspector.api.selection import selector_of
from inspector.api.threads import STATUSES
from inspector.cli.output.progress import warn

_OPTIONS = (
    click.option("--meta", multiple=True, metavar="KEY=VALUE", help="Only threads with this metadata. Repeatable."),
    click.option("--since", metavar="TIME", help="Only threads last updated since a date, a time, or an age like 2h."),
    click.option("--before", metavar="TIME", help="Only threads last updated before then."),
    click.option("--status", multiple=True, metavar="S", help=f"Only threads that are {', '.join(STATUSES)}."),
    click.option("--next", multiple=True, metavar="NODE", help="Only threads in which this node runs next."),
)


def selector_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Gives the command one argument, `selector`, and tells the user how its times were read."""

    @wraps(command)
    def selecting(**given: Any) -> Any:
        selector = selector_of(**{name: given.pop(name) for name in ("meta", "since", "before", "status", "next")})
        warn(*selector.notes)
        return command(selector=selector, **given)

    for option in reversed(_OPTIONS):
        selecting = option(selecting)
    return selecting

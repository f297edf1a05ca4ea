"""Naming the user's graph on the command line."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager

import click

from inspector.api.source import Source
from inspector.api.views import StepView
from inspector.cli.options import F
from inspector.cli.output.progress import log, warn


def graph_options(command: F) -> F:
    about = "The graph's code: FILE:NAME, MODULE:NAME, or a name in langgraph.json."
    with_python = click.option("--python", metavar="PATH", help="The project's interpreter or virtual environment.")(
        command
    )
    return click.option("--graph", metavar="FILE:NAME", help=about)(with_python)


@contextmanager
def attached(source: Source, graph: str | None, python: str | None) -> Iterator[Callable[[StepView], None]]:
    """Yields a function that warns if the code no longer matches a step. With no `graph`, it does nothing."""
    if graph is None:
        yield lambda _: None
        return
    from inspector.api.graph import AttachedGraph

    with closing(AttachedGraph(source, graph, python, log)) as code:
        yield lambda step: warn(*code.mismatches(step))

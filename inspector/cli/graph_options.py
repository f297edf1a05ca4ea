"""Naming the user's graph on the command line."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING

import click

from inspector.api.source import Source
from inspector.api.views import StepView
from inspector.cli.options import F
from inspector.cli.output.progress import log, warn

if TYPE_CHECKING:
    from inspector.api.graph import AttachedGraph


def graph_options(command: F) -> F:
    about = "The graph's code: FILE:NAME, MODULE:NAME, or a name in langgraph.json. A recording names its own."
    with_python = click.option("--python", metavar="PATH", help="The project's interpreter or virtual environment.")(
        command
    )
    return click.option("--graph", metavar="FILE:NAME", help=about)(with_python)


def config_options(command: F) -> F:
    about_context = "The runtime context. It is laid over a recorded one."
    about_config = "The config, or its configurable values. It is laid over the recorded or stored one."
    with_config = click.option("--config", metavar="JSON", help=about_config)(command)
    return click.option("--context", metavar="JSON", help=about_context)(with_config)


def exact_option(command: F) -> F:
    about = "Load the graph that a recording names, as --graph would."
    return click.option("--exact", is_flag=True, help=about)(command)


@contextmanager
def attached(
    source: Source, thread: str, graph: str | None, python: str | None, exact: bool
) -> Iterator[Callable[[StepView], None]]:
    """Yields a function that warns if the code no longer matches a step. Unless code is asked for, it does nothing."""
    if graph is None and not exact:
        yield lambda _: None
        return
    with closing(load(source.thread(thread).head(), graph, python)) as code:
        yield lambda step: warn(*code.mismatches(step))


def load(step: StepView, graph: str | None, python: str | None) -> "AttachedGraph":
    from inspector.api.graph import AttachedGraph
    from inspector.cli.asking import asking

    return asking(lambda _: AttachedGraph(step, graph, python, log))

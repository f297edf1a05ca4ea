"""What one would most likely do next, as commands that can be pasted."""

import re
from typing import NamedTuple

from inspector.analysis.finding import Evidence
from inspector.api.source import Source
from inspector.api.views import StepView

_ID_END = 8


class NextStep(NamedTuple):
    purpose: str
    # Empty if no command line can name the database.
    words: list[str]


def next_step(source: Source, purpose: str, command: str, *arguments: str, options: tuple[str, ...] = ()) -> NextStep:
    address = source.database.store.address
    return NextStep(purpose, Evidence(command, arguments, options).words(address) if address else [])


def at_step(source: Source, purpose: str, command: str, step: StepView, *options: str) -> NextStep:
    """It is named by its id, since a number may mean another branch's step."""
    ns = ("--ns", step.key.ns) if step.key.ns else ()
    return next_step(source, purpose, command, step.thread.id, step.key.checkpoint_id[-_ID_END:], options=ns + options)


def debugging(source: Source, step: StepView, graph: str | None = None) -> NextStep:
    return at_step(source, "Stop in its node", "debug", step, *_naming_the_graph(step, graph))


def replaying(source: Source, step: StepView) -> NextStep:
    """Runs that step again."""
    purpose = "Try changed code on it, with no live call"
    return at_step(source, purpose, "replay", step.parent or step, "--offline", *_naming_the_graph(step))


def keeping(source: Source, step: StepView, graph: str | None) -> NextStep:
    name = re.sub(r"\W+", "_", step.thread.id, flags=re.ASCII).strip("_")[:40] or "run"
    options = "--out", f"test_{name}.py", *_naming_the_graph(step, graph)
    return at_step(source, "Keep it as a test", "test", step, *options)


def _naming_the_graph(step: StepView, typed: str | None = None) -> tuple[str, ...]:
    """The flag that a command which runs the graph needs here."""
    from inspector.replay.target import served_graph

    store = step.thread.database.store
    is_known = store.recording is not None or served_graph(store, *step.located)
    return ("--graph", typed or "FILE:NAME") if typed or not is_known else ()

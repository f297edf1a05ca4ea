"""What one would most likely do next, as commands that can be pasted."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from inspector.analysis.finding import Evidence
from inspector.api.source import Source
from inspector.api.views import StepView
from inspector.history.summary import Summary
from inspector.support.keys import Key

if TYPE_CHECKING:
    from inspector.api.checks import Examination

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


def debugging_a_writer(source: Source, key: Key) -> NextStep:
    return debugging(source, source.thread_with_id(key.thread_id).at(key))._replace(
        purpose="Stop in the node that wrote it"
    )


def after_listing(source: Source, first: Summary) -> NextStep:
    if first.status in ("failed", "unfinished"):
        return next_step(source, "Find why the first stopped", "doctor", first.row.thread_id)
    return next_step(source, "Read the first", "history", first.row.thread_id)


def after_measuring(source: Source) -> list[NextStep]:
    steps = [next_step(source, "See what could be saved", "audit")]
    if not source.lacks("disk_usage"):
        steps += [next_step(source, "See what old checkpoints hold", "prune", options=("--keep-last", "5"))]
    return steps


def after_examining(source: Source, check: "Examination", graph: str | None) -> Iterator[NextStep]:
    faults = [found for found in check.findings if found.severity != "info" and found.key]
    if not faults and source.database.store.recording and (rows := source.database.threads(1)):
        yield next_step(source, "See what the model was sent", "calls", check.thread_id or rows[0].thread_id)
    if (key := next((found.key for found in faults if found.rule == "failed"), None)) and (
        key in (thread := source.thread_with_id(key.thread_id)).history
    ):
        yield debugging(source, thread.at(key), graph)._replace(purpose="Stop in the node that failed")
    if faults and len(source.database.threads(2)) > 1:
        yield next_step(source, "Count the threads with each fault", "doctor", options=("--by", "day"))
    if faults and check.thread_id:
        options = ("--out", "thread.sqlite", "--redact", "--redact-text", "email")
        yield next_step(source, "Hand it over", "export", check.thread_id, options=options)


def _naming_the_graph(step: StepView, typed: str | None = None) -> tuple[str, ...]:
    """The flag that a command which runs the graph needs here."""
    from inspector.replay.target import served_graph

    store = step.thread.database.store
    is_known = store.recording is not None or served_graph(store, *step.located)
    return ("--graph", typed or "FILE:NAME") if typed or not is_known else ()

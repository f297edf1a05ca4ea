"""What one would most likely do next, as commands that can be pasted."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from inspector.analysis.finding import Evidence
from inspector.api.source import Source
from inspector.api.views import StepView
from inspector.codec.lookup import value_at
from inspector.history.metadata import own_metadata
from inspector.history.summary import Summary
from inspector.support.errors import InspectorError
from inspector.support.keys import Key
from inspector.support.paths import Path
from inspector.support.shell import printable_shell_line

if TYPE_CHECKING:
    from inspector.analysis.provenance.search import Hit
    from inspector.api.checks import Examination

_ID_END = 8
_MOST_KEYS = 2
# Ids, the libraries' own keys, and names that `--by` would read as something else.
_NO_TRAIT = re.compile(r"(?i)(^|_)id$|^(langgraph|lc|ls|x)[_-]|^(node|day|message|count|command|rule|severity)$|\W")


class NextStep(NamedTuple):
    purpose: str
    # Empty if no command line can name the database.
    words: list[str]

    @property
    def offered(self) -> str:
        return f"{self.purpose}: {printable_shell_line(self.words)}"


def next_step(source: Source, purpose: str, command: str, *arguments: str, options: tuple[str, ...] = ()) -> NextStep:
    address = source.address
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


def debugging_a_writer(source: Source, key: Key, path: Path) -> NextStep:
    step = source.thread_with_id(key.thread_id).at(key)
    options = *_naming_the_writer(step, path), *_naming_the_graph(step)
    return at_step(source, "Stop in the node that wrote it", "debug", step, *options)


def after_searching(source: Source, first: "Hit | None", written: "Hit | None") -> Iterator[NextStep]:
    """`written` is the first that a node wrote. One that came in with an input is more likely a way to a thread."""
    if first and first is not written and (thread := source.database.thread_if_present(first.key.thread_id)):
        is_stopped = thread.snapshot(thread.head()).status in ("failed", "unfinished")
        purpose, command = ("Find why the first stopped", "doctor") if is_stopped else ("Read the first", "history")
        yield next_step(source, purpose, command, thread.id)
    if written:
        yield debugging_a_writer(source, written.key, written.path)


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
        yield handing_over(source, check.thread_id)


def after_counting(source: Source, check: "Examination", keys: list[str]) -> Iterator[NextStep]:
    """After `doctor --by`: what else might tell the faulty threads from the rest, and those threads themselves."""
    faults = [found for found in check.findings if found.severity != "info" and found.key]
    if faults and (key := faults[0].key):
        metadata = own_metadata(next(iter(source.database.store.metadata([key]))))
        names = [name for name in metadata if name not in keys and not _NO_TRAIT.search(name)]
        if names:
            yield next_step(source, "Count by metadata", "doctor", options=("--by", ",".join(names[:_MOST_KEYS])))
    if any(found.rule == "failed" for found in faults):
        yield next_step(source, "List those that failed", "threads", options=("--status", "failed"))


def handing_over(source: Source, thread_id: str) -> NextStep:
    options = ("--out", "thread.sqlite", "--redact", "--redact-text", "email,phone,card")
    return next_step(source, "Hand it over", "export", thread_id, options=options)


def _naming_the_graph(step: StepView, typed: str | None = None) -> tuple[str, ...]:
    """The flag that a command which runs the graph needs here."""
    from inspector.replay.target import served_graph

    store = step.thread.database.store
    is_known = store.recording is not None or served_graph(store, *step.located)
    if typed or not is_known:
        return ("--graph", typed or "FILE:NAME")
    return () if store.recording else _naming_the_environment(store.name)


def _naming_the_environment(database: str) -> tuple[str, ...]:
    """A served project's packages are in its own."""
    from inspector.replay.interpreter import nearby_environment
    from inspector.replay.project import nearby_project

    try:
        project = nearby_project(database)
    except InspectorError:  # the command will say so
        return ()
    found = nearby_environment([project.folder]) if project else None
    return ("--python", min(found, os.path.relpath(found), key=len)) if found else ()


def _naming_the_writer(step: StepView, path: Path) -> tuple[str, ...]:
    """Of a step's several tasks, the one whose write holds the value."""
    from inspector.replay.node_choice import label_of

    thread, key = step.located
    tasks = thread.step(key).tasks
    if len(tasks) < 2 or not path:
        return ()
    writes = [(task, row.value) for task in tasks for row in task.rows if row.channel == path[0]]
    with suppress(InspectorError):
        stored = bytes(value_at(thread.state(key).values, path)[0].stored)
        writes = [(task, value) for task, value in writes if stored in bytes(value.stored)] or writes
    return ("--node", label_of(writes[-1][0])) if writes else ()

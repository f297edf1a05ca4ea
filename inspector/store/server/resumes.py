"""The answers that interrupts were given. A history lacks them, so they are taken from the thread's runs."""

from bisect import bisect_left
from collections.abc import Iterator
from typing import TypeAlias

from msgspec import Raw, Struct

from inspector.codec.json import JsonValue
from inspector.store.records import ROOT
from inspector.store.server.client import Client
from inspector.store.server.history import History
from inspector.store.server.listing import thread_path
from inspector.store.server.packing import Packed, fields_of, is_null
from inspector.store.server.states import State, Task
from inspector.support.times import parse_time

# By task id, oldest first.
Answers: TypeAlias = dict[str, list[Packed]]
_PAGE = 100


class _Command(Struct):
    resume: Raw = Raw()


class _Arguments(Struct):
    command: _Command | None = None
    config: Raw = Raw(b"null")


class _Run(Struct):
    run_id: str
    created_at: str | None = None
    status: str | None = None
    kwargs: _Arguments | None = None


def answers_of(client: Client, thread_id: str, history: History) -> Answers:
    """A run answers the checkpoint that it names, or else the one that was newest when it was made."""
    states = history.states.get(ROOT, {})
    if not any(task.interrupts for state in states.values() for task in state.tasks):
        return {}
    timed = sorted((parse_time(state.created_at) or 0, checkpoint_id) for checkpoint_id, state in states.items())
    answers: Answers = {}
    for run in sorted(_runs(client, thread_id), key=lambda run: parse_time(run.created_at) or 0):
        if not (run.kwargs and run.kwargs.command) or is_null(run.kwargs.command.resume) or run.status == "pending":
            continue
        resume, place = run.kwargs.command.resume, bisect_left(timed, (parse_time(run.created_at) or 0, ""))
        configurable = JsonValue(run.kwargs.config).fields.get("configurable")
        named = configurable and configurable.text_field("checkpoint_id")
        if (state := states.get(named or (timed[place - 1][1] if place else ""))) is None:
            continue
        askers, by_id = list(_askers(state, history)), fields_of(resume) or {}
        addressed = [(task, by_id[id_]) for task in askers for _, id_ in task.interrupts if id_ in by_id]
        for task, answer in addressed or ([(askers[0], resume)] if len(askers) == 1 else []):
            answers.setdefault(task.id, []).append(history.packer.packed(answer))
    return answers


def _askers(state: State, history: History) -> Iterator[Task]:
    """A subgraph's question shows on its caller too. A subgraph that asked twice cannot be told which was meant."""
    for task in state.tasks:
        if task.interrupts and task.inner_ns is None:
            yield task
        elif task.interrupts and task.inner_ns and len(task.inner_ns) > len(state.ns):
            for inner in history.states.get(task.inner_ns, {}).values():
                yield from _askers(inner, history)


def _runs(client: Client, thread_id: str) -> list[_Run]:
    runs: dict[str, _Run] = {}
    while True:
        page = client.get(f"{thread_path(thread_id)}/runs", list[_Run], limit=_PAGE, offset=len(runs))
        if all(run.run_id in runs for run in page):
            return list(runs.values())
        runs |= {run.run_id: run for run in page}

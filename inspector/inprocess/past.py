"""The part of the protocol that an offline run adds: what happened the first time, and how the run differed."""

from dataclasses import dataclass
from typing import Any, NamedTuple


class Stored(NamedTuple):
    """A value as LangGraph's serializer wrote it. A `tag` of `list` is a JSON list of other values' places."""

    tag: str
    base64: str


# Below, an int that names a value is its place in `Past.values`.


class Exchange(NamedTuple):
    """One `interrupt`."""

    # None if a later question has overwritten it.
    question: int | None
    answer: int | None


class Write(NamedTuple):
    channel: str
    value: int


class PastTask(NamedTuple):
    # The place in `Past.tasks` of the task whose subgraph this ran in.
    parent: int | None
    # Its node, with the index of its Send or of its `@task` call.
    label: str
    # Those of its subgraph, if that asked.
    exchanges: list[Exchange]
    # To its own questions.
    answers: list[int | None]
    # Only where its calls are inferred, since then nothing else says what a tool wrote.
    writes: list[Write]
    # If the run starts inside this task's subgraph: that namespace, and the checkpoint at which it ended or stopped.
    inner_ns: str | None = None
    inner_end: str | None = None


class PastCall(NamedTuple):
    kind: str
    name: str
    # Its place in `Past.tasks`, if the file says.
    task: int | None
    tool_call_id: str | None
    outcome: str | None
    seconds: float | None
    # What a tool asked, over all its runs, if that was recorded.
    questions: list[int]
    # None if the prompt is not known.
    messages: int | None
    tools: int | None
    arguments: int | None
    response: int | None
    error: int | None
    # A list of the channels and values that a tool wrote directly.
    writes: int | None


class Span(NamedTuple):
    start: float
    end: float


@dataclass(frozen=True)
class Past:
    """From the run's first step to the end of that turn. Each list is oldest first."""

    # Otherwise the calls are inferred from messages.
    is_recorded: bool
    tasks: list[PastTask]
    calls: list[PastCall]
    values: list[Stored]
    # The places of the calls that a tool's body made. They are not made when that tool is answered.
    inside_tools: tuple[int, ...] = ()
    # When it began and ended, in seconds since 1970.
    span: Span | None = None


@dataclass(frozen=True)
class Offline:
    past: Past
    is_loose: bool
    live: list[str]
    # By a call's name, its answers in turn. The last is repeated.
    stubs: dict[str, list[Any]]
    # Whether a question that was answered gets that answer again, and so does not stop the run.
    reuses_answers: bool


class Mismatch(NamedTuple):
    kind: str
    name: str
    node: str | None
    # A sentence.
    why: str
    # The request of the nearest past call, if there is one, and the new request, as JSON.
    before: str | None
    after: str


class CallReport(NamedTuple):
    reused: int = 0
    live: int = 0
    stubbed: int = 0
    mismatch: Mismatch | None = None
    warnings: tuple[str, ...] = ()
    # The name of each past call that the run has not made.
    unmade: tuple[str, ...] = ()
    # Each node that finished with fewer questions than it had answers for, under `reuses_answers`.
    unasked: tuple[str, ...] = ()

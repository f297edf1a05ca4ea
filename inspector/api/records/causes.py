"""Findings, and the answers about where a value came from and what a run cost."""

from typing import Any, Literal

from msgspec import Struct

from inspector.analysis.diff.values import Op
from inspector.analysis.finding import Severity


class Finding(Struct, frozen=True):
    rule: str
    severity: Severity
    thread_id: str | None
    checkpoint_id: str | None
    message: str
    fix: str
    ns: str | None
    step: int | None
    path: str | None
    saving_bytes: int
    other_threads: list[str]
    # False for a fact.
    inferred: bool = False
    # Shows the evidence. None where no command line can name the database.
    command: str | None = None


class Difference(Struct, frozen=True):
    """A change with no word of who made it."""

    path: str
    op: Op
    before: Any
    after: Any


class Written(Struct, frozen=True):
    node: str
    value: Any


class Revision(Struct, frozen=True):
    checkpoint_id: str
    ns: str
    step: int | None
    nodes: list[str]
    path: str
    op: Op
    before: Any
    after: Any
    # If so, only `changes` has values.
    abridged: bool
    changes: list[Difference]
    wrote: list[Written]
    inferred: str | None


class CallName(Struct, frozen=True):
    kind: str
    name: str


class Hit(Struct, frozen=True, omit_defaults=True, repr_omit_defaults=True):
    thread_id: str
    ns: str
    checkpoint_id: str
    step: int | None
    where: str
    path: str
    nodes: list[str]
    tool: str | None
    match: str
    excerpt: str
    # In a recording, the call that first had the text.
    call: CallName | None = None
    # In long-term memory, the item. Then the thread's id and the checkpoint's are empty.
    namespace: list[str] | None = None
    key: str | None = None


class Side(Struct, frozen=True):
    thread_id: str
    ns: str
    checkpoint_id: str
    step: int | None
    ran: list[str]


class StepPair(Struct, frozen=True):
    left: Side | None
    right: Side | None
    differs: Literal["route", "state", "unreadable"] | None
    changes: list[Difference]


class Comparison(Struct, frozen=True):
    # An index into `steps`.
    first_difference: int | None
    steps: list[StepPair]


class ToolStats(Struct, frozen=True):
    tool: str
    subagent: str | None
    runs: int
    seconds: float
    shared_seconds: float
    untimed_runs: int
    retries: int = 0
    measured_runs: int = 0


class NodeStats(Struct, frozen=True):
    node: str
    runs: int
    seconds: float
    shared_seconds: float
    untimed_runs: int
    input_tokens: int
    output_tokens: int
    tools: list[ToolStats]
    # From a recording: tries after a failed one, runs timed by themselves, and model calls that gave the tokens.
    retries: int = 0
    measured_runs: int = 0
    measured_calls: int = 0

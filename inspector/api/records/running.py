"""A graph, and runs of it."""

from typing import Any

from msgspec import Struct, field

from inspector.api.records.causes import (
    Difference,
)
from inspector.api.records.reading import Change
from inspector.history.snapshot import Status


class Channel(Struct, frozen=True):
    kind: str
    type: str
    reducer: str | None


class Shape(Struct, frozen=True):
    nodes: list[str]
    # Source, target, and whether it is conditional.
    edges: list[tuple[str, str, bool]]
    channels: dict[str, Channel]


class Transition(Struct, frozen=True):
    from_node: str = field(name="from")
    to_node: str = field(name="to")
    times: int


class Graph(Struct, frozen=True):
    # By the subgraph's node names; the root graph's key is empty.
    graphs: dict[str, Shape]
    taken: list[Transition]
    warnings: list[str]
    # Where the edges come from: "code", "recording", or "seen" if they are only those that the thread took.
    origin: str = "code"


class Route(Struct, frozen=True):
    """The next nodes, before and after the conditional edges ran again."""

    old: list[str]
    new: list[str]


class CallCounts(Struct, frozen=True):
    reused: int = 0
    live: int = 0
    stubbed: int = 0


class Mismatch(Struct, frozen=True):
    """The request at which an offline run stopped. `changes` lead from the past's request to this one."""

    kind: str
    name: str
    node: str | None
    changes: list[Difference]
    message: str


class Replay(Struct, frozen=True):
    # None after a dry run, as are the four from `status` on.
    out: str | None
    thread_id: str
    edits: list[Change]
    due: list[str]
    warnings: list[str]
    status: Status | None = None
    from_checkpoint_id: str | None = None
    checkpoint_id: str | None = None
    error: str | None = None
    route: Route | None = None
    is_async: bool = False
    calls: CallCounts = CallCounts()
    mismatch: Mismatch | None = None
    # Those that ran after the step the first time, and that this run does not answer from the past.
    live_tools: list[str] = []


class WrittenTest(Struct, frozen=True):
    out: str
    fixture: str
    thread_id: str
    # Where it starts.
    checkpoint_id: str
    step: int | None
    turns: int
    route: list[str]
    # Whether it is of a failure, and so passes only once that is fixed.
    expects_fix: bool
    passes: bool
    # What it fails with today.
    failure: str | None
    ignored: list[str]
    masked: int
    warnings: list[str]


class Replayed(Struct, frozen=True):
    # The outer graph's nodes, in the order that they ran.
    route: list[str]
    # As `lgi show --json` gives it.
    state: dict[str, Any]

"""Results as plain data. Field names are the JSON keys."""

from typing import Any, Literal

from msgspec import Struct, field

from inspector.analysis.diff.values import Op
from inspector.analysis.finding import Severity
from inspector.history.snapshot import Status


class ThreadInfo(Struct, frozen=True):
    thread_id: str
    status: Status
    # None on a LangGraph server, which tells that only by sending the whole history.
    checkpoints: int | None
    updated_at: str | None
    status_inferred: bool
    # `graph` and `error` are what a LangGraph server keeps of a thread.
    graph: str | None = None
    metadata: dict[str, Any] = {}
    error: str | None = None
    next: list[str] = []
    created_at: str | None = None


class Task(Struct, frozen=True, omit_defaults=True):
    id: str | None
    name: str
    error: str | None
    interrupts: list[Any]
    tool: str | None = None
    subagent: str | None = None
    # Only in a recording.
    traceback: str | None = None
    dropped_keys: list[str] | None = None


class Snapshot(Struct, frozen=True, omit_defaults=True):
    checkpoint_id: str
    parent_id: str | None
    step: int | None
    source: str | None
    created_at: str | None
    next: list[str]
    tasks: list[Task]
    sizes: dict[str, int]
    ran: list[str]
    changed: list[str]
    # Why the row cannot be read.
    problem: str | None = None
    values: dict[str, Any] | None = None
    # For each of `values` that no row holds, how it was inferred.
    inferred: dict[str, str] | None = None


class Change(Struct, frozen=True, omit_defaults=True):
    path: str
    op: Op
    before: Any
    after: Any
    nodes: list[str]
    from_path: str | None = None


class Diff(Struct, frozen=True, omit_defaults=True):
    from_id: str | None = field(name="from")
    to_id: str = field(name="to")
    changes: list[Change]
    inferred: dict[str, str] | None = None


class Call(Struct, frozen=True):
    kind: Literal["model", "tool"]
    name: str
    node: str | None
    ns: str
    checkpoint_id: str
    step: int | None
    seconds: float | None
    # A model's `messages`, `tools` and `parameters`, or a tool's arguments. None if it is not known.
    request: Any
    response: Any
    error: str | None
    # False if it is inferred from the messages.
    recorded: bool
    # None while it runs, and if the program was killed.
    outcome: str | None
    tool_call_id: str | None
    traceback: str | None


class StoreCall(Struct, frozen=True):
    # `get`, `search`, `list_namespaces`, `put` or `delete`.
    operation: str
    namespace: list[str]
    key: str | None
    node: str
    ns: str
    checkpoint_id: str
    step: int | None
    seconds: float | None
    request: Any
    response: Any
    error: str | None


class StoreItem(Struct, frozen=True):
    namespace: list[str]
    key: str
    value: Any
    bytes: int
    updated_at: str | None
    created_at: str | None
    expires_at: str | None
    # It is still stored, until the application sweeps its Store.
    expired: bool
    vector_bytes: int


class StoreSize(Struct, frozen=True, omit_defaults=True):
    namespace: list[str]
    items: int
    bytes: int
    vector_bytes: int
    expired_items: int
    # Of the whole Store: the largest of its outermost namespaces.
    namespaces: "list[StoreSize] | None" = None


class ChannelSize(Struct, frozen=True):
    channel: str
    checkpoint_bytes: int
    write_bytes: int
    repeated_bytes: int
    disk_bytes: int


class ThreadSize(Struct, frozen=True):
    thread_id: str
    bytes: int
    repeated_bytes: int
    disk_bytes: int


class NamespaceSize(Struct, frozen=True):
    ns: str
    bytes: int


class PartSize(Struct, frozen=True):
    kind: Literal["stored", "written", "writes", "framing"]
    path: str
    bytes: int
    repeated_bytes: int
    copies: int
    checkpoint_id: str | None
    step: int | None
    preview: str


class NodeSize(Struct, frozen=True):
    node: str
    write_bytes: int


class RecordedSize(Struct, frozen=True):
    table: str
    holds: str
    bytes: int


class Sizes(Struct, frozen=True, omit_defaults=True, repr_omit_defaults=True):
    file_bytes: int
    breakdown: dict[str, int]
    channels: list[ChannelSize]
    threads: list[ThreadSize]
    namespaces: list[NamespaceSize] | None = None
    parts: list[PartSize] | None = None
    nodes: list[NodeSize] | None = None
    # What the figures leave out, or are not sure of.
    warnings: list[str] = []
    # These add up to the breakdown's `recording`.
    recording: list[RecordedSize] | None = None
    # Long-term memory, if it has items.
    store: StoreSize | None = None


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


class Export(Struct, frozen=True, omit_defaults=True, repr_omit_defaults=True):
    out: str
    secrets: int
    masked: int
    # What was skipped.
    warnings: list[str] = []
    # Of long-term memory, which only a whole source's export has.
    store_items: int = 0


class RecordingKept(Struct, frozen=True):
    calls: int
    calls_kept: int
    # Of all the recording's tables but lgi_recording.
    rows: int
    rows_kept: int
    bytes: int
    bytes_kept: int


class Compaction(Struct, frozen=True, omit_defaults=True, repr_omit_defaults=True):
    threads: int
    threads_kept: int
    checkpoints: int
    checkpoints_kept: int
    checkpoints_needed: int
    row_bytes: int
    row_bytes_kept: int
    file_bytes: int
    # None after a dry run.
    out_bytes: int | None
    warnings: list[str]
    # The moment that an age was taken to mean.
    cutoff: str | None
    recording: RecordingKept | None = None


class SkippedThread(Struct, frozen=True):
    thread_id: str
    reason: str
    detail: str | None


class Pruning(Compaction, frozen=True, kw_only=True):
    """The counts are of the chosen threads, and `out_bytes` is the database's size afterwards."""

    applied: bool
    backup: str | None
    undo_command: str | None
    skipped: list[SkippedThread]
    # What the database does with the room.
    space: str


class Restoration(Struct, frozen=True):
    applied: bool
    threads: int
    checkpoints: int
    rows: int
    # Those of the backup that were in the database already.
    rows_present: int
    skipped: list[SkippedThread]
    warnings: list[str]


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

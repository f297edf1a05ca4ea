"""All that lgi and its child process say to each other. Both import this, so it needs only the standard library.

lgi sends one request at a time, and the child answers with an event. A new message is a class here, and a line in
`AnyRequest` or `Event`; mypy then names the `match` that has to handle it.
"""

from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, TypeAlias, TypeVar, cast, get_args

from .faults import Stop, StopFaults
from .past import CallReport, Offline
from .saved_rows import ListedGraph, RowOutline, SavedRow
from .terminal_messages import Asked, Completed, Keystrokes, Said
from .wire import Malformed as Malformed
from .wire import convert, decode
from .wire import encode as encode

# The user's own data, which is passed on unchecked.
Json: TypeAlias = Any
Path: TypeAlias = tuple[str | int, ...]
R = TypeVar("R")


# The graph's shape. `lgi graph --json` prints its nodes, edges and channels as they are.


class Edge(NamedTuple):
    source: str
    target: str
    is_conditional: bool


@dataclass(frozen=True)
class Channel:
    kind: str
    type: str
    reducer: str | None


@dataclass(frozen=True)
class Shape:
    nodes: list[str]
    edges: list[Edge]
    channels: dict[str, Channel]
    # The nodes that have a conditional edge. An edge is also conditional where a Command may jump.
    routers: list[str] | None = None
    # Node names, or `*`.
    interrupt_before: tuple[str, ...] = ()
    interrupt_after: tuple[str, ...] = ()
    # Each join's channel and its sources, and the deferred nodes, whose own joins are left out.
    joins: dict[str, list[str]] | None = None
    deferred: tuple[str, ...] = ()


# Exact state.


class Task(NamedTuple):
    id: str
    name: str


class Blob(NamedTuple):
    """A value as LangGraph's serializer writes it."""

    tag: str
    base64: str


class ExactState(NamedTuple):
    checkpoint_id: str
    tasks: list[Task]
    # Only those that the checkpoint does not itself hold.
    values: dict[str, Blob]


class Invalid(NamedTuple):
    """A value that the state's schema refuses, as pydantic places and words it."""

    path: Path
    reason: str


# A run.


class Place(NamedTuple):
    ns: str
    checkpoint_id: str


# A checkpoint at each level, from the root graph down.
Trail: TypeAlias = list[Place]


class SubgraphRun(NamedTuple):
    ns: str
    # The id of the task that called it, or else its node's name.
    caller: str
    checkpoint_ids: list[str]
    # The outer graph's checkpoint, if the file has it.
    start: Place | None


class PlannedEdit(NamedTuple):
    channel: str
    # Within the channel's value.
    path: Path
    value: Json
    through_reducer: bool
    # The whole path, as an error spells it.
    shown: str


class Input(NamedTuple):
    """What a new invocation is given."""

    value: Json
    # As a user's message would hold it. None for a list or an object.
    text: str | None


@dataclass(frozen=True)
class Plan:
    thread_id: str
    trail: Trail
    # What to call each outer checkpoint of the trail, when advising the user to replay from it.
    outer_steps: list[str]
    runs: list[SubgraphRun]
    # Whether the thread never went on from the trail.
    is_stopped: bool
    # Otherwise the run is a plain resume.
    forks: bool
    edits: list[PlannedEdit]
    has_answers: bool
    # The node that the answers are for, if the file holds no question of its.
    unseen_asker: str | None
    steps: int | None
    until_node: str | None
    until_change: Path | None
    context: Json
    config: dict[str, Json]
    # Of the config. LangGraph would copy their values into every checkpoint.
    secret_keys: tuple[str, ...] = ()
    # None leaves it to what the code needs.
    is_async: bool | None = None
    input: Input | None = None
    # Whether the conditional edges that led to the step run again.
    reroutes: bool = False
    # Among several runs of one thread. Each sees what those with a lower number put in a Store.
    turn: int = 0
    # By checkpoint id and channel, the nodes that had reached a join which the checkpoint lacks.
    joins: dict[str, dict[str, list[str]]] | None = None


class Route(NamedTuple):
    """The nodes that are next."""

    old: list[str]
    new: list[str]


class Prepared(NamedTuple):
    # Where the run goes on from.
    trail: Trail
    due: list[str]
    warnings: list[str]
    is_async: bool = False
    route: Route | None = None


class Answer(NamedTuple):
    place: Place
    task_id: str | None
    # Among that task's interrupts.
    question: int
    value: Json


class Ended(NamedTuple):
    # What the graph raised.
    error: str | None
    # Whether it reached the plan's `steps` or `until_change`.
    has_stopped: bool
    # Since the run was prepared.
    calls: CallReport = CallReport()
    # At pdb's prompt.
    has_quit: bool = False
    # The task that a debugger was to stop in, if it has not started.
    missed: str | None = None


class ChosenTask(NamedTuple):
    """The one to stop in, as the source has it."""

    label: str
    id: str | None
    # Otherwise it is a `@task` or an error handler, which another task starts.
    is_scheduled: bool
    start: Place
    # What stands for `start` in this run. None if its subgraph cannot be entered.
    fork: Place | None


# Events, from the child.


@dataclass(frozen=True)
class Replied:
    # Its type depends on the request, so `Request.reply` puts it in and `Request.result` takes it out.
    value: Any


@dataclass(frozen=True)
class Refused:
    message: str
    # Whether another interpreter may cure it.
    blames_interpreter: bool = False


Event: TypeAlias = Replied | Refused | Said | Asked | Completed


# Requests, from lgi.


class Request(Generic[R]):
    """`R` is the type of the reply."""

    @classmethod
    def reply_type(cls) -> Any:
        return get_args(vars(cls)["__orig_bases__"][0])[0]

    def reply(self, value: R) -> Replied:
        return Replied(value)

    def result(self, replied: Replied) -> R:
        return cast(R, convert(self.reply_type(), replied.value, f"{type(self).__name__}.reply"))


@dataclass(frozen=True)
class Load(Request[None]):
    """Import the graph. This comes first, and once."""

    spec: str
    import_paths: list[str]
    # For a script that reads its command line.
    arguments: tuple[str, ...] = ()
    # For a factory that takes them.
    config: dict[str, Json] | None = None
    context: Json = None
    # The SQLite file that the thread is from, or the Postgres URL, with `#schema`, if that holds a Store too.
    source: str | None = None
    # Whether a langgraph.json names it. A server gives such a graph a Store.
    is_served: bool = False
    # None unless every run is offline. Then it names the tools and models that may really be called.
    live: list[str] | None = None
    # Then only the saver's rows are asked for.
    names_a_saver: bool = False


@dataclass(frozen=True)
class Describe(Request[dict[str, Shape]]):
    """Each graph's shape, by the subgraph's node names. The root graph's key is empty."""

    # Drawing is slow, and finds the edges of a branch that names no targets.
    draws: bool = True


@dataclass(frozen=True)
class Rebuild(Request[bool]):
    """Call the graph's factory again. The reply is false, and nothing is done, if it takes neither of these."""

    config: dict[str, Json] | None
    context: Json


@dataclass(frozen=True)
class Examine(Request[dict[str, list[StopFaults]]]):
    """What would keep each thread from going on. No node runs."""

    database: str
    # By thread. An outer graph's comes before its subgraphs'.
    stops: dict[str, list[Stop]]


@dataclass(frozen=True)
class ReadHistory(Request[list[ExactState]]):
    """A page of `get_state_history`."""

    database: str
    thread_id: str
    ns: str
    before: str | None
    limit: int


@dataclass(frozen=True)
class CheckState(Request[list[Invalid]]):
    """Why the nodes that are due at a checkpoint cannot be given its state."""

    database: str
    thread_id: str
    ns: str
    checkpoint_id: str


@dataclass(frozen=True)
class Release(Request[None]):
    """Close the database. That folds the -wal into the file, which lgi may then rename or remove."""


@dataclass(frozen=True)
class Prepare(Request[Prepared]):
    """Check the plan, and write its fork if it needs one. No node runs."""

    database: str
    plan: Plan
    offline: Offline | None = None


@dataclass(frozen=True)
class Debug(Request[int | None]):
    """Give the prepared run a debugger. The reply is the port that it listens on."""

    database: str
    thread_id: str
    stops_at_breakpoints: bool
    post_mortem: bool
    task: ChosenTask | None = None
    # For an editor, in place of pdb. 0 is any free one.
    port: int | None = None


@dataclass(frozen=True)
class Resume(Request[Ended]):
    """Go on with the prepared run, as far as its next question."""

    database: str
    answer: Answer | None


@dataclass(frozen=True)
class ListThreads(Request[list[ListedGraph]]):
    """Of a saver, as are the next two."""


@dataclass(frozen=True)
class OutlineThread(Request[list[RowOutline]]):
    thread_id: str


@dataclass(frozen=True)
class ReadRows(Request[list[SavedRow | None]]):
    # Each is a thread, a namespace and an id.
    keys: list[list[str]]


SaverRequest: TypeAlias = ListThreads | OutlineThread | ReadRows
AnyRequest: TypeAlias = (
    Load | Describe | Rebuild | Examine | ReadHistory | CheckState | Release | Prepare | Debug | Resume | SaverRequest
)


def decode_request(line: bytes) -> AnyRequest:
    return cast(AnyRequest, decode(AnyRequest, line))


def decode_keystrokes(line: bytes) -> Keystrokes | None:
    """None for a request."""
    is_keys = line.startswith(tuple(b'{"%s":' % kind.__name__.encode() for kind in get_args(Keystrokes)))
    return cast(Keystrokes, decode(Keystrokes, line)) if is_keys else None


def decode_event(line: bytes) -> Event:
    return cast(Event, decode(Event, line))

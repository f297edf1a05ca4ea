"""What replays remember while the app is open: the graph, the last run and the log."""

from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from inspector.api.source import Source
from inspector.support.keys import Key
from inspector.support.paths import Path

_LOG_LINES = 5000


class TypedEdit(NamedTuple):
    path: str
    value: str
    through_reducer: bool


@dataclass(frozen=True)
class Form:
    """A run as it was typed, so that it can be made again."""

    source: Source
    key: Key
    texts: Mapping[str, str]
    through_reducer: bool = False
    # What was typed for the values that a recording withheld.
    withheld: Mapping[str, str] = field(default_factory=dict, repr=False)
    # Those before the one in its fields.
    edits: tuple[TypedEdit, ...] = ()
    reroutes: bool = False


@dataclass
class ReplaySettings:
    graph: str | None = None
    python: str | None = None
    # The demo knows each thread's graph.
    graphs_by_thread: Mapping[str, str] = field(default_factory=dict)
    # The demo's next hint, given the thread, namespace and field under the cursor, and whether this is a replay.
    guide: Callable[[str, str, Path, bool], str] | None = None
    # Where runs are kept. None is the user's state folder.
    folder: str | None = None
    log: deque[str] = field(default_factory=lambda: deque(maxlen=_LOG_LINES))
    last: Form | None = None
    # A form that was left with edits in it, so that another field can be chosen.
    unsent: Form | None = None
    accepted_warnings: set[str] = field(default_factory=set)
    kept_files: list[str] = field(default_factory=list)

    def graph_for(self, thread_id: str) -> str:
        return self.graph or self.graphs_by_thread.get(thread_id, "")

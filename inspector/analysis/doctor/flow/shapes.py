"""The graph that ran, where a recording or `--graph` tells what the rows cannot."""

from bisect import bisect_right
from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import msgspec

from inspector.codec.channels import END, NOT_NODES
from inspector.codec.plain import to_plain
from inspector.history.namespaces import without_ids
from inspector.history.thread import Thread
from inspector.store.recorded import REPLAYED, Invocation
from inspector.support.keys import Key
from inspector.support.paths import Path
from inspector.support.times import time_of_id

if TYPE_CHECKING:
    from inspector.store.sqlite.recording import Recording


class GraphShape(msgspec.Struct, frozen=True):
    nodes: list[str]
    edges: list[tuple[str, str, bool]]
    channels: dict[str, Any]
    # The nodes with a conditional edge. None in a recording that does not say.
    routers: list[str] | None = None
    interrupt_before: list[str] = []
    interrupt_after: list[str] = []

    def fixed_targets(self, node: str) -> set[str]:
        return {target for source, target, is_conditional in self.edges if source == node and not is_conditional} - {
            END
        }

    def may_route(self, node: str) -> bool:
        return self.routers is None or node in self.routers


class Rejection(NamedTuple):
    """A value that the state's schema does not take."""

    path: Path
    reason: str


class GraphCode(Protocol):
    """The user's graph, loaded in a process of its own. No node runs."""

    @property
    def shapes(self) -> Mapping[str, GraphShape]:
        """By the subgraph's node names."""

    def rejections(self, thread: Thread, key: Key) -> list[Rejection]:
        """Why the nodes that are due at a checkpoint cannot start."""

    def note_mismatch(self, thread_id: str) -> None: ...


class Shapes:
    """Of one thread. What was recorded comes first, since the code may have changed."""

    def __init__(self, thread: Thread, recording: "Recording | None", code: GraphCode | None) -> None:
        self._thread, self._recording, self._code = thread, recording, code
        self._read: dict[int, GraphShape | None] = {}
        self._fits: dict[str, bool] = {}

    def at(self, key: Key) -> GraphShape | None:
        """Of the graph that made a checkpoint."""
        return self._recorded(key) or self.of_code(key.ns)

    def of_code(self, ns: str) -> GraphShape | None:
        """None unless the loaded graph has every node and channel that the namespace shows."""
        shape = self._code.shapes.get(without_ids(ns)) if self._code else None
        if shape and self._code and ns not in self._fits:
            last = self._thread.outline(self._thread.head(ns))
            ran = {node for node, seen in last.versions_seen.items() if seen} - NOT_NODES
            self._fits[ns] = ran <= {*shape.nodes} and {*last.state_channels} <= shape.channels.keys()
            if not self._fits[ns]:
                self._code.note_mismatch(self._thread.id)
        return shape if self._fits.get(ns) else None

    def invocation_of(self, key: Key) -> Invocation | None:
        """The recorded run that made a checkpoint."""
        runs, made_at = self.invocations.get(key.ns, []), time_of_id(key.checkpoint_id) or 0
        place = bisect_right(runs, made_at, key=lambda run: run.started_at)
        return runs[place - 1] if place and runs[place - 1].outcome != REPLAYED else None

    @cached_property
    def invocations(self) -> dict[str, list[Invocation]]:
        """By namespace, oldest first."""
        found: dict[str, list[Invocation]] = {}
        rows = self._recording.invocations(self._thread.id).rows if self._recording else []
        for invocation in sorted(rows, key=lambda run: run.started_at):
            found.setdefault(invocation.checkpoint_ns, []).append(invocation)
        return found

    def of_invocation(self, invocation: Invocation) -> GraphShape | None:
        value_id = invocation.graph_value
        if value_id is None or self._recording is None:
            return None
        if value_id not in self._read:
            stored = self._recording.value(value_id).fields.get("shape")
            try:
                self._read[value_id] = msgspec.convert(stored and to_plain(stored), GraphShape)
            except msgspec.ValidationError:
                self._read[value_id] = None
        return self._read[value_id]

    def _recorded(self, key: Key) -> GraphShape | None:
        invocation = self.invocation_of(key)
        return self.of_invocation(invocation) if invocation else None

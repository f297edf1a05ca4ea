"""The quick pass over a thread's routing channels, which notes the checkpoints that deserve a closer look."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby
from operator import itemgetter

from inspector.analysis.doctor.clues import Clues, Suspicion
from inspector.analysis.doctor.flow.inputs import MANAGED, is_empty
from inspector.analysis.doctor.flow.patterns import FORK, ROOT, Layout, Written, layout_of, suspicions
from inspector.codec.channels import END, FORMAT_WITH_NAMED_EDGES, INTERRUPT, NOT_NODES, SENDS, START
from inspector.codec.joins import missing_from
from inspector.codec.msgpack import field_names
from inspector.codec.sends import call_in
from inspector.codec.value import Value
from inspector.history.namespaces import without_ids
from inspector.store.protocol import ScannedCheckpoint
from inspector.store.records import ControlWrites
from inspector.support.keys import Key

_THREADS_AT_ONCE = 1000
_EMPTY_LIST_BYTES = len("[]")


def written_by_thread(counts: Iterable[ControlWrites]) -> Iterator[dict[str, Written]]:
    """Some threads at a time. Those that wrote the same share one tuple."""
    shared: dict[Written, Written] = {}
    batch: dict[str, Written] = {}
    for thread_id, its_own in groupby(counts, itemgetter(0)):
        written = tuple([row[1:] for row in its_own])
        if written not in shared and any(row[0] for row in written):
            steps, rows = Counter[tuple[str, str]](), Counter[tuple[str, str]]()
            for ns, channel, in_steps, in_rows in written:
                place = without_ids(ns), channel
                steps[place] += in_steps
                rows[place] += in_rows
            written = tuple((*place, steps[place], rows[place]) for place in sorted(steps))
        batch[thread_id] = shared.setdefault(written, written)
        if len(batch) == _THREADS_AT_ONCE:
            yield batch
            batch = {}
    yield batch


class FlowScanner:
    """Fed one thread after another, and each checkpoint after its parent."""

    def __init__(self, has_shapes: bool) -> None:
        self._has_shapes = has_shapes

    def start_thread(self, clues: Clues, written: Written) -> None:
        self._clues, self._written = clues, written
        self._path: list[Layout] = []
        # The namespace and the id of each checkpoint in the path.
        self._places: list[tuple[str, str]] = []
        self._last: ScannedCheckpoint | None = None
        self._layout = ROOT
        self._outer_names: set[str] | None = None
        for _, channel, _, _ in written:
            if channel == INTERRUPT:
                clues.has_questions = True

    def start_branch(self, row: ScannedCheckpoint, parent: ScannedCheckpoint | None) -> None:
        if self._last is not None:
            self._end_branch(self._last)
        if row.ns:
            self._outer_names = {*(self._outer_names or ()), *self._layout.state}
        self._graph = without_ids(row.ns) if row.ns else ""
        self._path.append(FORK if row.parent_id else ROOT)
        self._places.append((row.ns, row.checkpoint_id))
        self._last, self._layout = None, ROOT
        if parent is not None and parent.channels is not None:
            self._last, self._layout = parent, self._layout_in_full(parent, parent.channels, None)

    def see(self, row: ScannedCheckpoint, values: Mapping[str, Value]) -> None:
        """`values` has the DeltaChannels too."""
        last, before, channels, updated = self._last, self._layout, row.channels, row.updated
        if channels is None:
            self._last = None
            return
        layout = layout_of(self._graph, tuple(values))
        if not layout.is_plain or updated is None:
            layout = self._layout_in_full(row, values, last)
        self._last, self._layout = row, layout
        self._path.append(layout)
        self._places.append((row.ns, row.checkpoint_id))
        self._clues.is_after_sends = before.sends > 0
        if layout.joins and not (layout.routes or layout.sends or layout.is_input):
            self._see_joins(row, channels, layout)
        if last is None or (old := last.channels) is None:
            return
        if before.is_input:
            self._see_input(row, last, old[START], channels)
        elif before.sends:
            self._see_sends(last, row)
        if (before.routes or before.sends) and row.metadata.find(b"update") >= 0:
            self._see_edit(row, before, layout)
        for name in layout.state:
            if updated is None or name not in updated:
                self._see_channel(row, last, name, old.get(name), channels.get(name))

    def end_thread(self) -> None:
        if self._last is not None:
            self._end_branch(self._last)
        for kind, place in suspicions(self._path, self._written, self._has_shapes):
            self._clues.suspects.setdefault(kind, []).append(Key(self._clues.thread_id, *self._places[place]))

    def _end_branch(self, last: ScannedCheckpoint) -> None:
        if self._layout.sends:
            self._see_sends(last, last)

    def _layout_in_full(
        self, row: ScannedCheckpoint, values: Mapping[str, Value], last: ScannedCheckpoint | None
    ) -> Layout:
        names, ran = tuple(values), None
        if row.updated is None and (body := row.body()).format_version < FORMAT_WITH_NAMED_EDGES:
            earlier = last.body().versions_seen if last else {}
            seen = body.versions_seen.items()
            ran = tuple(node for node, versions in seen if versions != earlier.get(node) and node not in NOT_NODES)
        sends = _sends_in(row)
        routes = layout_of(self._graph, names).routes if ran is None else ()
        # A deferred node's route holds a pair, and any other's holds nothing.
        deferred = tuple(name for name in routes if values[name].size > 1 and values[name].items)
        return layout_of(self._graph, names, int(sends is not None and sends.size > _EMPTY_LIST_BYTES), deferred, ran)

    def _see_joins(self, row: ScannedCheckpoint, channels: Mapping[str, Value], layout: Layout) -> None:
        missing = [missing_from(name, channels[name]) for name in layout.joins]
        if any(missing) and [] not in missing:
            self._suspect("join", row)

    def _see_input(
        self, row: ScannedCheckpoint, last: ScannedCheckpoint, given: Value, channels: Mapping[str, Value]
    ) -> None:
        strays = {*field_names(given)}.difference(row.updated or ())
        if not strays or END in channels or START not in row.body().versions_seen:  # an entrypoint has no state
            return
        now, then = row.body().versions, last.body().versions
        strays = {name for name in strays - MANAGED if now.get(name) == then.get(name)}
        if row.ns and len(strays) < len(given.fields):  # a subgraph is handed all of its caller's state
            outer = self._outer_names or ()
            strays = {name for name in strays if name not in outer and not is_empty(given.fields[name])}
        if strays:
            self._suspect("input", row)

    def _see_edit(self, row: ScannedCheckpoint, before: Layout, layout: Layout) -> None:
        if before.sends or not {*before.routes} <= {*layout.routes}:
            self._suspect("edit", row)

    def _see_sends(self, sender: ScannedCheckpoint, later: ScannedCheckpoint) -> None:
        sends, known = _sends_in(sender), later.body().versions_seen
        if sends and any(send.text_field("node") not in known and not call_in(send) for send in sends.items):
            self._suspect("send", sender)

    def _see_channel(
        self, row: ScannedCheckpoint, last: ScannedCheckpoint, name: str, old: Value | None, new: Value | None
    ) -> None:
        if old is None or new is None or (row.updated is not None and new.same_bytes(old)):
            return
        if row.body().versions.get(name) == last.body().versions.get(name) and not new.same_bytes(old):
            self._suspect("change", row)

    def _suspect(self, kind: Suspicion, row: ScannedCheckpoint) -> None:
        keys, key = self._clues.suspects.setdefault(kind, []), Key(row.thread_id, row.ns, row.checkpoint_id)
        if keys[-1:] != [key]:
            keys.append(key)


def _sends_in(row: ScannedCheckpoint) -> Value | None:
    return (row.channels or {}).get(SENDS) or (row.body().pending_sends if row.updated is None else None)

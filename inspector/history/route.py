"""The way that a branch went through its graph: which node led to which, and when each ran."""

from bisect import bisect_right
from collections import Counter
from typing import NamedTuple, TypeAlias

from inspector.codec.channels import END, FORMAT_WITH_NAMED_EDGES, SENDS, target_of
from inspector.history.task import Task
from inspector.history.thread import Thread
from inspector.support.cache import Cache
from inspector.support.cancel import stop_if_cancelled
from inspector.support.keys import Key

Edge: TypeAlias = tuple[str, str]


class Hop(NamedTuple):
    """All that a route needs of one step."""

    source: str | None
    # How many tasks of each node.
    ran: dict[str, int]
    # Where each of those nodes sent the run. None if its rows do not say.
    leads: dict[str, frozenset[str] | None]
    spans_steps: bool
    is_last: bool


class Route:
    """Of the branch that ends at `last`. A place is a step's index on it, so that any step's counts are a look-up."""

    def __init__(self, thread: Thread, last: Key, hops: Cache[Key, Hop] | None = None) -> None:
        self.keys = [thread.key(last.ns, each) for each in thread.trees[last.ns].branch_to(last.checkpoint_id)]
        self.places = {key: place for place, key in enumerate(self.keys)}
        # The place of each time it was taken, and of each task. Both are in the order first seen.
        self.edges: dict[Edge, list[int]] = {}
        self.runs: dict[str, list[int]] = {}
        # Edges that are known only because one node ran in the step before the other, and so did another.
        self.inferred: set[Edge] = set()
        # Whether steps ran that have no checkpoint.
        self.has_gaps = False
        self._led_from: dict[str, list[str]] = {}
        self._before: list[str] = []
        known = {key: hop for key in self.keys if hops and (hop := hops.get(key))}
        for key in thread.reading_ahead(key for key in self.keys if key not in known):
            stop_if_cancelled()
            known[key] = _hop(thread, key)
            if hops and key != last:  # whose tasks may be still to come
                hops.put(key, known[key], 1 + len(known[key].ran))
        for place, key in enumerate(self.keys):
            self._follow(known[key], place)
        # Those that lead to the nodes that were due when it stopped.
        self.last_edges = [(source, node) for node in set(thread.snapshot(last).next) for source in self._sources(node)]
        self.last_edges.sort()

    def taken(self, place: int) -> dict[Edge, int]:
        return {edge: times for edge, places in self.edges.items() if (times := bisect_right(places, place))}

    def ran(self, place: int) -> dict[str, int]:
        return {node: times for node, places in self.runs.items() if (times := bisect_right(places, place))}

    def _sources(self, node: str) -> list[str]:
        return self._led_from.get(node) or self._before

    def _follow(self, hop: Hop, place: int) -> None:
        for node, times in hop.ran.items():
            self.runs.setdefault(node, []).extend([place] * times)
        self.has_gaps |= hop.spans_steps and bool(hop.ran)
        if hop.source == "input" or hop.spans_steps:
            self._led_from, self._before = {}, []
            return
        if not hop.ran:
            return
        for node in hop.ran:
            for source in self._sources(node):
                self.edges.setdefault((source, node), []).append(place)
                if node not in self._led_from and len(self._before) > 1:
                    self.inferred.add((source, node))
            self._led_from.pop(node, None)
        for node, targets in hop.leads.items():
            for target in targets or ():
                if node not in (sources := self._led_from.setdefault(target, [])):
                    sources.append(node)
            if hop.is_last if targets is None else not targets:
                self.edges.setdefault((node, END), []).append(place)
        self._before = [node for node, targets in hop.leads.items() if targets is None]


def _hop(thread: Thread, key: Key) -> Hop:
    step = thread.step(key)
    ran = {} if step.outline.source in ("input", "fork", "update") else dict(Counter(step.ran))
    leads: dict[str, frozenset[str] | None] = dict.fromkeys(ran)
    if step.parent and step.parent.outline.format_version >= FORMAT_WITH_NAMED_EDGES:
        found: dict[str, set[str]] = {}
        for task in step.tasks:
            if task.name in ran and (task.finished or task.error):
                found.setdefault(task.name, set()).update(_targets(task))
            if failed := step.parent.handled_by(task):
                found.setdefault(failed.name, set()).add(task.name)
        leads.update((node, frozenset(targets)) for node, targets in found.items() if node in ran)
    return Hop(step.outline.source, ran, leads, step.spans_steps, not step.snapshot.next)


def _targets(task: Task) -> set[str]:
    named = (row.value.text_field("node") if row.channel == SENDS else target_of(row.channel) for row in task.rows)
    return {name for name in named if name and name != END}

"""A timeline's rows for one set of folds, and the ways to move among them. Only making one reads anything."""

from collections.abc import Hashable, Mapping
from typing import Self

from inspector.api.timeline import Timeline, TimelineRow
from inspector.api.views import ThreadView
from inspector.history.subagents import running_head
from inspector.support.keys import Key

# Opening parallel steps unasked means reading every checkpoint first, which is instant only for a small thread.
_SMALL_THREAD_STEPS = 100
_SMALL_THREAD_BYTES = 2_000_000
# The rows that the user opened or closed.
Folds = Mapping[Hashable, bool]


class Layout:
    def __init__(self, thread: ThreadView, folds: Folds, open_parallel: bool, running: Key | None = None) -> None:
        self.thread = thread
        self.folds = folds
        # The last step of the subgraph that is running, if that was asked for.
        self.running = running
        self._history = history = thread.history
        self._open_parallel = open_parallel
        self.rows = Timeline(history, folds, open_parallel).rows()
        self.places = {row.id: place for place, row in enumerate(self.rows)}
        self.rails = max(len(row.rails) for row in self.rows)
        self.head = history.head()
        last = history.snapshot(self.head)
        self.status, self.status_inferred, self.last_step = thread.status, last.status_inferred, last.outline.step
        self.steps = sum(len(tree.ids) for tree in history.trees.values())
        self.has_subgraphs = len(history.trees) > 1
        # For each checkpoint with several children, the one that leads to the newest.
        self._onward = {
            history.key(ns, parent): history.key(ns, child)
            for ns, tree in history.trees.items()
            if len(tree.children) < len(tree.parents)
            for parent, child in tree.main_children().items()
        }

    @classmethod
    def first(cls, thread: ThreadView, revealing: Key | None) -> Self:
        history = thread.history
        steps = sum(len(tree.ids) for tree in history.trees.values())
        is_small = steps <= _SMALL_THREAD_STEPS and history.size <= _SMALL_THREAD_BYTES
        return cls(thread, Timeline(history, {}).folds_that_reveal(revealing) if revealing else {}, is_small)

    def renewed(self, thread: ThreadView, folds: Folds, keeping: Key | None, entering: str | None) -> "Layout":
        """After a fold or a write. `entering` opens the running subgraph; of several, the one of that namespace."""
        history, folds = thread.history, dict(folds)
        running = None if entering is None else running_head(history, entering)
        if running:
            folds.update(Timeline(history, {}).folds_that_reveal(running))
        if keeping and thread is not self.thread:  # a subgraph that ends moves under its step, and must stay open
            folds.update(Timeline(history, {}).folds_that_reveal(keeping))
        is_small = self._open_parallel and len(history.trees[history.top].ids) <= 2 * _SMALL_THREAD_STEPS
        return Layout(thread, folds, is_small, running)

    def head_of(self, ns: str) -> Key:
        """The thread's, if it has no such subgraph."""
        return self._history.head(ns) if ns in self._history.trees else self.head

    def is_last(self, row: TimelineRow) -> bool:
        """Whether it is the last step of the graph, or of a subgraph under that step."""
        if row.key != self.head_of(row.key.ns):
            return False
        while row.key.ns != self._history.top:
            row = self.rows[self.places[row.owner]]
            if row.start != row.key:  # under a step that has ended
                return False
        return row.key == self.head

    def before(self, row: TimelineRow) -> Key | None:
        return row.key if row.task and row.start == row.key else self._history.parent(row.key)

    def after(self, row: TimelineRow) -> Key | None:
        return self._onward.get(row.key) or next(iter(self._history.children(row.key)), None)

    def place_from(self, row: TimelineRow, target: Key | None) -> int | None:
        """Off either end of a subgraph, it is that of the row that holds the subgraph."""
        place = self.places.get(target)
        if place is None and row.key.ns != self._history.top:
            return self.places.get(self.rows[self.places[row.key]].owner)
        return place

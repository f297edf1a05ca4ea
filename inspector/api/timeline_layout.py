"""A timeline's rows for one set of folds, and the ways to move among them. Only making one reads anything."""

from collections.abc import Collection, Hashable, Mapping
from typing import Self

from inspector.analysis.story.kinds import TURN_STARTS
from inspector.api.story import Story
from inspector.api.timeline import Timeline, TimelineRow, minor_id, turn_id
from inspector.api.views import ThreadView
from inspector.history.subagents import running_head
from inspector.history.thread import Thread
from inspector.support.keys import Key

# Opening parallel steps unasked means reading every checkpoint first, which is instant only for a small thread.
_SMALL_THREAD_STEPS = 100
_SMALL_THREAD_BYTES = 2_000_000
# The rows that the user opened or closed.
Folds = Mapping[Hashable, bool]


class Layout:
    def __init__(self, story: Story, folds: Folds, open_parallel: bool, running: Key | None = None) -> None:
        self.story, self.thread = story, story.thread
        self.folds = folds
        # The last step of the subgraph that is running, if that was asked for.
        self.running = running
        self._history = history = self.thread.history
        self._open_parallel = open_parallel
        self._groupable = story.groupable
        timeline = Timeline(history, folds, open_parallel, story)
        self.rows = timeline.rows()
        # Of each row and, by its key, of each step that one of them stands for.
        self.places: dict[Hashable, int] = {row.key: place for place, row in enumerate(self.rows) if row.is_turn}
        self.places.update({row.id: place for place, row in enumerate(self.rows)})
        self.places.update({key: self.places[row_id] for key, row_id in timeline.hidden.items()})
        self.rails = max(len(row.rails) for row in self.rows)
        self.head = history.head()
        last = history.snapshot(self.head)
        self.status, self.status_inferred, self.last_step = self.thread.status, last.status_inferred, last.outline.step
        self.steps = sum(len(tree.ids) for tree in history.trees.values())
        self.has_subgraphs = len(history.trees) > 1
        self.has_branches = len(history.trees[history.top].leaves) > 1
        self.has_messages = "messages" in last.outline.versions
        self.is_recorded = self.thread.database.store.recording is not None
        # For each checkpoint with several children, the one that leads to the newest.
        self._onward = {
            history.key(ns, parent): history.key(ns, child)
            for ns, tree in history.trees.items()
            if len(tree.children) < len(tree.parents)
            for parent, child in tree.main_children().items()
        }

    @classmethod
    def first(cls, thread: ThreadView, revealing: Key | None) -> Self:
        """With no step to reveal, it opens the subgraph in which the thread failed."""
        history, story = thread.history, Story(thread)
        steps = sum(len(tree.ids) for tree in history.trees.values())
        is_small = steps <= _SMALL_THREAD_STEPS and history.size <= _SMALL_THREAD_BYTES
        revealing = revealing if revealing and revealing in history else None
        key = revealing or _innermost_failure(history)
        for near in dict.fromkeys((key, history.head())):
            story.read_around(near)
        folds = Timeline(history, {}).folds_that_reveal(key)
        return cls(story, {**folds, minor_id(key): True} if revealing else folds, is_small)

    def renewed(
        self,
        thread: ThreadView,
        folds: Folds,
        keeping: Key | None = None,
        entering: str | None = None,
        revealing: Key | None = None,
        opens_minor: bool = True,
    ) -> "Layout":
        """After a fold or a write. `entering` opens the running subgraph; of several, the one of that namespace."""
        history, folds = thread.history, dict(folds)
        story = self.story if thread is self.thread else Story(thread, self.story)
        revealing = revealing if revealing and revealing in history else None
        running = None if entering is None else running_head(history, entering)
        # A subgraph that ends moves under its step, and must stay open.
        kept = keeping if keeping and keeping.ns != history.top and thread is not self.thread else None
        for key in filter(None, (running, kept, revealing)):
            folds.update(Timeline(history, {}, story=story).folds_that_reveal(key))
        if revealing and opens_minor:
            folds[minor_id(revealing)] = True
        for key in filter(None, (running, revealing, None if thread is self.thread else history.head())):
            story.read_around(key)
        is_small = self._open_parallel and len(history.trees[history.top].ids) <= 2 * _SMALL_THREAD_STEPS
        return Layout(story, folds, is_small, running)

    @property
    def is_stale(self) -> bool:
        """Whether steps have since been read that group differently."""
        return self.story.groupable != self._groupable

    @property
    def opening_place(self) -> int:
        """The task that failed or asks, the innermost if there are several. Otherwise, the last step."""
        place = self.places[self.head]
        stopped = [
            (row.task.outcome == "failed", len(row.rails), row.task.kind == "call", -at)
            for at, row in enumerate(self.rows[place:], place)
            if row.task and row.task.outcome in ("failed", "interrupted") and self.is_last(row)
        ]
        return -max(stopped)[-1] if stopped and self.status in ("failed", "interrupted") else place

    def has_own_row(self, key: Key) -> bool:
        row = self.rows[self.places[key]] if key in self.places else None
        return row is not None and row.key == key and not row.members

    def stands_for_any(self, row: TimelineRow, keys: Collection[Key]) -> bool:
        """Whether it is the row of one of these steps, or has one folded into it."""
        place = self.places.get(row.id)
        if row.is_turn and not row.is_open:
            return any(self.places.get(key) == place for key in keys)
        return any(key in keys and self.places.get(key) == place for key in row.members or (row.key,))

    def outermost(self, row: TimelineRow) -> TimelineRow:
        """The row itself, or the one that it is unfolded from."""
        while row.owner in self.places:
            row = self.rows[self.places[row.owner]]
        return row

    def turn_above(self, place: int) -> TimelineRow | None:
        """The heading of the turn that a row is in, unless the row is that heading."""
        row = self.outermost(self.rows[place])
        row = self.rows[self.places[row.key]] if row.task else row
        while row.group in self.places:
            row = self.rows[self.places[row.group]]
        return row if row.is_turn and self.places[row.id] < place else None

    def every_turn(self, is_open: bool) -> dict[Hashable, bool]:
        """The folds for all the turns of the outermost graph. It reads every step."""
        keys = self._history.newest_first(self._history.top)
        return {turn_id(key): is_open for key in keys if self.story.kind(key) in TURN_STARTS}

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
        if row.task and row.start == row.key:
            return row.key
        return self._history.parent(row.members[0] if row.members else row.key)

    def after(self, row: TimelineRow, preferred: Key | None = None) -> Key | None:
        """A heading leads to the steps under it."""
        if row.members and row.is_open:
            return row.members[0]
        if row.is_turn and self.places[row.key] != self.places[row.id]:
            return row.key
        return preferred or self._onward.get(row.key) or next(iter(self._history.children(row.key)), None)

    def place_from(self, row: TimelineRow, target: Key | None) -> int | None:
        """Off either end of a subgraph, it is that of the row that holds the subgraph."""
        place = self.places.get(target)
        if place is None and row.key.ns != self._history.top:
            return self.places.get(self.rows[self.places[row.key]].owner)
        return place

    def is_in_a_folded_turn(self, key: Key) -> bool:
        row = self.rows[self.places[key]] if key in self.places else None
        return row is not None and row.is_turn and row.key != key


def _innermost_failure(thread: Thread) -> Key:
    """The last step of the deepest subgraph that failed under the thread's own."""
    key = thread.head()
    while True:
        failed = [task for task in thread.snapshot(key).acting if task.outcome == "failed"]
        callers = {name for task in failed for name in (task.id, task.name)}
        runs = thread.runs.get((key.ns, key.checkpoint_id), ()) if failed else ()
        heads = (thread.key(run.ns, run.checkpoint_ids[-1]) for run in runs if (run.task_id or run.node) in callers)
        inner = next((head for head in heads if thread.snapshot(head).status == "failed"), None)
        if inner is None:
            return key
        key = inner

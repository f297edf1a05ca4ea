"""The order and the rails of a thread's timeline: oldest first, with side branches and subgraphs indented."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import NamedTuple

from inspector.analysis.story.kinds import TURN_STARTS
from inspector.api.story import Story
from inspector.api.views import ThreadView
from inspector.history.namespaces import Run
from inspector.history.task import Task
from inspector.history.thread import Thread
from inspector.history.tree import Tree
from inspector.support.cancel import stop_if_cancelled
from inspector.support.keys import Key

_MOST_RAILS = 8
_MOST_TASKS_OPEN = 8


class TimelineRow(NamedTuple):
    """A checkpoint or, with a `task`, one task shown under it."""

    id: Hashable
    key: Key
    rails: str
    owner: Hashable | None = None
    task: Task | None = None
    # The checkpoint that the task started from: `key` itself if the run ended there, and otherwise its parent.
    start: Key | None = None
    # The subgraphs that ran inside it.
    runs: Sequence[Run] = ()
    is_open: bool = False
    # Whether it heads a turn. If that has no input of its own, the step `key` has the next row as well.
    is_turn: bool = False
    # The minor steps that it folds into one line, of which `key` is the last.
    members: tuple[Key, ...] = ()
    # The row of the outermost graph's turn, or of the open group of minor steps, that it is in.
    group: Hashable | None = None

    @property
    def has_subgraph(self) -> bool:
        return bool(self.runs)


def turn_id(start: Key) -> Hashable:
    return "turn", start


def minor_id(member: Key) -> Hashable:
    """A group grows as more is read, so each of its steps says whether it is open."""
    return "minor", member


def branches(tree: Tree, ids: list[str]) -> Iterator[tuple[str, str]]:
    """Each of `ids` with its rails. At a fork the side branches come first, and the line to the head goes on."""
    main, wanted = tree.main_children(), set(ids)
    starts = [checkpoint_id for checkpoint_id in ids if tree.parents.get(checkpoint_id) not in wanted]
    stack = [(checkpoint_id, 0, False) for checkpoint_id in reversed(starts)]
    while stack:
        checkpoint_id, depth, is_first = stack.pop()
        rails = "│ " * min(depth, _MOST_RAILS)
        yield checkpoint_id, f"{rails[:-2]}├─" if is_first else rails
        children = tree.children.get(checkpoint_id)
        if children:
            if main[checkpoint_id] in wanted:
                stack.append((main[checkpoint_id], depth, False))
            stack += [(c, depth + 1, True) for c in reversed(children) if c != main[checkpoint_id] and c in wanted]


def timeline_rows(
    thread: ThreadView, ns: str | None = None, story: Story | None = None, folds_minor: bool = True
) -> list[TimelineRow]:
    """With no step unfolded. A `story` groups the steps that it has read."""
    return Timeline(thread.history, {}, story=story, folds_minor=folds_minor).rows(ns)


class Timeline:
    """`folds` holds the rows that the user opened or closed. With `open_parallel`, steps of a few tasks start open."""

    def __init__(
        self,
        thread: Thread,
        folds: Mapping[Hashable, bool],
        open_parallel: bool = False,
        story: Story | None = None,
        folds_minor: bool = True,
        opens_subgraphs: bool = False,
    ) -> None:
        # The steps that have no row, each with the id of the row that stands for it.
        self.hidden: dict[Key, Hashable] = {}
        self._story = story
        self._opens_subgraphs = opens_subgraphs
        self._folds_minor = folds_minor
        self._thread = thread
        self._folds = folds
        self._open_parallel = open_parallel
        self._finished_runs, self._open_runs = thread.runs_by_step

    def rows(self, ns: str | None = None) -> list[TimelineRow]:
        ns = self._thread.top if ns is None else ns
        return list(self._steps(ns, self._thread.trees[ns].ids, "", None))

    def folds_that_reveal(self, key: Key) -> dict[Hashable, bool]:
        """What must be open for a checkpoint to be in a row, which may be that of a group of minor steps."""
        start = self._story and self._story.start_of_turn(key)
        folds = {turn_id(start): True} if start else {}
        for runs_by_step in (self._finished_runs, self._open_runs):
            for owner, runs in runs_by_step.items():
                for run in runs:
                    if run.ns == key.ns and key.checkpoint_id in run.checkpoint_ids:
                        is_due = runs_by_step is self._open_runs
                        rows: list[Hashable] = [(owner, is_due, name) for name in (run.task_id, run.node)]
                        folds |= dict.fromkeys(rows if is_due else [owner, *rows], True)
                        return folds | self.folds_that_reveal(owner)
        return folds

    def _steps(self, ns: str, ids: list[str], indent: str, owner: Hashable | None) -> Iterator[TimelineRow]:
        thread, tree, story = self._thread, self._thread.trees[ns], self._story
        stop_if_cancelled()
        turns: dict[str | None, Hashable] = {}
        minor: list[TimelineRow] = []
        for checkpoint_id, rails in branches(tree, ids):
            key, parent = Key(thread.id, ns, checkpoint_id), tree.parents.get(checkpoint_id)
            turn, kind = turns.get(parent), story.kinds.get(key) if story else None
            if story and turn and not self._folds.get(turn, True):
                kind = story.kind(key)
            runs = self._finished_runs.get(key, ())
            is_minor = kind == "minor" and self._folds_minor and not runs
            if minor and not (is_minor and tree.children.get(minor[-1].key.checkpoint_id) == [checkpoint_id]):
                yield from self._grouped(minor)
                minor = []
            if kind in TURN_STARTS:
                turn = turn_id(key)
                yield TimelineRow(turn, key, indent + rails, owner, is_open=self._folds.get(turn, True), is_turn=True)
            turns[checkpoint_id] = turn
            if not self._folds.get(turn, True):
                self.hidden[key] = turn
                continue
            is_open = True if runs and self._opens_subgraphs else self._folds.get(key)
            if is_open is None:
                is_open = self._open_parallel and 1 < len(thread.step(key).tasks) <= _MOST_TASKS_OPEN
            row = TimelineRow(
                key, key, indent + rails, owner, runs=runs, is_open=is_open, group=None if owner else turn
            )
            if is_minor:
                minor.append(row)
            elif kind != "input" or runs:
                yield row
            is_leaf = checkpoint_id not in tree.children
            if is_open or is_leaf:
                yield from self._grouped(minor)
                minor, below = [], indent + rails.replace("├─", "│ ")
                if is_open:
                    yield from self._inside(key, list(runs), below + "┆ ")
                if is_leaf:
                    due = [task for task in thread.snapshot(key).tasks if task.kind not in ("input", "edit")]
                    yield from self._tasks(key, key, due, self._open_runs.get(key, []), below, owner)
        yield from self._grouped(minor)

    def _grouped(self, minor: list[TimelineRow]) -> Iterator[TimelineRow]:
        if len(minor) < 2:
            yield from minor
            return
        members = tuple(row.key for row in minor)
        group, is_open = minor_id(members[0]), any(self._folds.get(minor_id(key)) for key in members)
        yield minor[0]._replace(id=group, key=members[-1], is_open=is_open, members=members)
        if is_open:
            yield from (row._replace(rails=row.rails.replace("├─", "│ "), group=group) for row in minor)
        else:
            self.hidden.update(dict.fromkeys(members, group))

    def _inside(self, key: Key, runs: list[Run], indent: str) -> Iterator[TimelineRow]:
        tasks = self._thread.step(key).tasks
        if len(tasks) == 1 and runs:  # a row for the one task would only repeat the step's
            for run in runs:
                yield from self._steps(run.ns, run.checkpoint_ids, indent, key)
        else:
            yield from self._tasks(key, self._thread.parent(key), tasks, runs, indent, key)

    def _tasks(
        self, key: Key, start: Key | None, tasks: list[Task], runs: list[Run], indent: str, owner: Hashable | None
    ) -> Iterator[TimelineRow]:
        by_caller: dict[str, list[Run]] = {}
        for run in runs:
            by_caller.setdefault(run.task_id or run.node, []).append(run)
        placed: list[tuple[Hashable, Task, list[Run]]] = []
        for place, task in enumerate(tasks):
            caller = task.id if task.id in by_caller else task.name if task.name in by_caller else None
            placed.append((caller or task.id or place, task, by_caller.pop(caller or "", [])))
        for caller, left in by_caller.items():
            placed.append((caller, Task(left[0].task_id, left[0].node, "other", []), left))
        for name, task, own in placed:
            row_id = (key, start == key, name)
            is_open = bool(own) and self._folds.get(row_id, self._opens_subgraphs)
            yield TimelineRow(row_id, key, indent, owner, task, start, own, is_open)
            for run in own if is_open else ():
                yield from self._steps(run.ns, run.checkpoint_ids, indent + "┆ ", row_id)

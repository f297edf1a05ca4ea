"""The order and the rails of a thread's timeline: oldest first, with side branches and subgraphs indented."""

from collections.abc import Hashable, Iterator, Mapping
from typing import NamedTuple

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
    has_subgraph: bool = False
    is_open: bool = False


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


def timeline_rows(thread: ThreadView, ns: str | None = None) -> list[TimelineRow]:
    """With nothing unfolded."""
    return Timeline(thread.history, {}).rows(ns)


class Timeline:
    """`folds` holds the rows that the user opened or closed. With `open_parallel`, steps of a few tasks start open."""

    def __init__(self, thread: Thread, folds: Mapping[Hashable, bool], open_parallel: bool = False) -> None:
        self._thread = thread
        self._folds = folds
        self._open_parallel = open_parallel
        self._finished_runs: dict[Key, list[Run]] = {}
        self._open_runs: dict[Key, list[Run]] = {}
        for (ns, start), runs in thread.runs.items():
            tree = thread.trees[ns]
            later = tree.roots if start is None else tree.children.get(start)
            for run in runs:
                if later:
                    led_to = next((child for child in later if child > run.checkpoint_ids[0]), later[-1])
                    self._finished_runs.setdefault(thread.key(ns, led_to), []).append(run)
                elif start:
                    self._open_runs.setdefault(thread.key(ns, start), []).append(run)

    def rows(self, ns: str | None = None) -> list[TimelineRow]:
        ns = self._thread.top if ns is None else ns
        return list(self._steps(ns, self._thread.trees[ns].ids, "", None))

    def folds_that_reveal(self, key: Key) -> dict[Hashable, bool]:
        """What must be open for a subgraph's checkpoint to have a row."""
        for runs_by_step in (self._finished_runs, self._open_runs):
            for owner, runs in runs_by_step.items():
                for run in runs:
                    if run.ns == key.ns and key.checkpoint_id in run.checkpoint_ids:
                        is_due = runs_by_step is self._open_runs
                        rows: list[Hashable] = [(owner, is_due, name) for name in (run.task_id, run.node)]
                        return dict.fromkeys(rows if is_due else [owner, *rows], True) | self.folds_that_reveal(owner)
        return {}

    def _steps(self, ns: str, ids: list[str], indent: str, owner: Hashable | None) -> Iterator[TimelineRow]:
        thread, tree = self._thread, self._thread.trees[ns]
        stop_if_cancelled()
        for checkpoint_id, rails in branches(tree, ids):
            key = Key(thread.id, ns, checkpoint_id)
            runs = self._finished_runs.get(key, ())
            is_open = self._folds.get(key)
            if is_open is None:
                is_open = self._open_parallel and 1 < len(thread.step(key).tasks) <= _MOST_TASKS_OPEN
            yield TimelineRow(key, key, indent + rails, owner, has_subgraph=bool(runs), is_open=is_open)
            is_leaf = checkpoint_id not in tree.children
            if is_open or is_leaf:
                below = indent + rails.replace("├─", "│ ")
                if is_open:
                    yield from self._inside(key, list(runs), below + "┆ ")
                if is_leaf:
                    due = [task for task in thread.snapshot(key).tasks if task.kind not in ("input", "edit")]
                    yield from self._tasks(key, key, due, self._open_runs.get(key, []), below, owner)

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
            is_open = bool(own) and self._folds.get(row_id, False)
            yield TimelineRow(row_id, key, indent, owner, task, start, bool(own), is_open)
            for run in own if is_open else ():
                yield from self._steps(run.ns, run.checkpoint_ids, indent + "┆ ", row_id)

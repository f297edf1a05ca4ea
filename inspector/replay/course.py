"""The tasks that ran from a step to the end of its turn, at every depth."""

from collections.abc import Iterator
from typing import NamedTuple

from inspector.history.task import Task
from inspector.history.thread import Thread
from inspector.replay.answers import with_its_last_answer
from inspector.replay.trail import is_stopped, runs_of
from inspector.support.cancel import stop_if_cancelled
from inspector.support.keys import Key


class Ran(NamedTuple):
    task: Task
    # The place among the tasks of the one whose subgraph it ran in.
    parent: int | None
    # If the trail leads into its subgraph, the last checkpoint there.
    inner_end: Key | None = None


class Course:
    """Where the thread branches, it follows the run that was not edited, and of those the newest."""

    def __init__(self, thread: Thread, trail: list[Key], is_new_turn: bool, has_edits: bool) -> None:
        self._thread = thread
        # Otherwise a subgraph that had stopped starts again.
        self._resumes = is_stopped(thread, trail) and not has_edits
        # Oldest first within each graph, and a task before those inside it.
        self.tasks: list[Ran] = []
        self.keys: list[Key] = []
        trail = [self._next_input(trail[0])] if is_new_turn else trail
        self.start, self.end = trail[0], self._walk(trail, None, None, is_new_turn)

    def _walk(self, trail: list[Key], ids: set[str] | None, parent: int | None, is_new_turn: bool = False) -> Key:
        thread, inward = self._thread, trail[1:]
        for key, after in self._onward(trail[0], ids, is_new_turn):
            stop_if_cancelled()
            self.keys.append(key)
            # After an edit the same tasks are due again, under other ids.
            if after and thread.outline(after).source in ("update", "fork") and not inward:
                continue
            for task in thread.snapshot(key).tasks:
                if task.kind not in ("input", "edit"):
                    self._take(key, with_its_last_answer(thread, key, task), parent, inward if key == trail[0] else [])
        return key

    def _take(self, key: Key, task: Task, parent: int | None, inward: list[Key]) -> None:
        runs, place = runs_of(self._thread, key, task), len(self.tasks)
        is_entered = bool(inward) and any(run.ns == inward[0].ns for run in runs)
        if (inward or self._resumes) and task.finished and not is_entered:
            return  # its result is kept
        self.tasks.append(Ran(task, parent))
        for run in runs:
            ids = set(run.checkpoint_ids)
            if inward and run.ns == inward[0].ns:
                self.tasks[place] = Ran(task, parent, self._walk(inward, ids, place))
            else:
                self._walk([self._thread.key(run.ns, run.checkpoint_ids[-1 if self._resumes else 0])], ids, place)

    def _onward(self, key: Key, ids: set[str] | None, is_new_turn: bool) -> Iterator[tuple[Key, Key | None]]:
        """Each checkpoint, with the one after it."""
        thread, first = self._thread, key
        while True:
            after = self._after(key, ids)
            has_ended = not thread.snapshot(key).underway and not (is_new_turn and key == first)
            if after is None or has_ended or thread.outline(after).source == "input":
                yield key, None
                return
            yield key, after
            key = after

    def _after(self, key: Key, ids: set[str] | None) -> Key | None:
        later = [each for each in self._thread.children(key) if ids is None or each.checkpoint_id in ids]
        return max(later, key=lambda k: (self._thread.outline(k).source == "loop", k.checkpoint_id), default=None)

    def _next_input(self, key: Key) -> Key:
        """Under durability="exit" there is none, and the next checkpoint holds the whole turn."""
        at: Key | None = key
        while at and self._thread.outline(at).source != "input":
            at = self._after(at, None)
        return at or key

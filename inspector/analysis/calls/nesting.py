"""Which step of a graph each step of its subgraphs ran inside."""

from bisect import bisect_left
from collections.abc import Iterator

from inspector.history.thread import Thread
from inspector.support.keys import Key


class Nesting:
    """A subgraph is inside the step that its task made or, failing that, the one that the task started from."""

    def __init__(self, thread: Thread) -> None:
        self._thread = thread
        self._outer: dict[Key, Key] = {}
        self._inner: dict[Key, list[Key]] = {}
        for (ns, start), runs in thread.runs.items():
            tree = thread.trees[ns]
            later = tree.roots if start is None else tree.children.get(start) or [start]
            for key in (thread.key(run.ns, each) for run in runs for each in run.checkpoint_ids):
                outer = self._outer[key] = thread.key(ns, _first_from(later, key.checkpoint_id))
                self._inner.setdefault(outer, []).append(key)

    def outermost(self, key: Key) -> Key:
        while key in self._outer:
            key = self._outer[key]
        return key

    def within(self, key: Key) -> Iterator[Key]:
        """The step, and all that ran inside it."""
        waiting = [key]
        while waiting:
            yield (key := waiting.pop())
            waiting += self._inner.get(key, ())

    def nearest_saved(self, key: Key) -> Key:
        """The step itself or, if it was never saved or has been removed, the one that holds its work."""
        thread, ns = self._thread, key.ns
        while ns and ns not in thread.trees:
            ns = ns.rpartition("|")[0]
        ns = ns if ns in thread.trees else thread.top
        return thread.key(ns, _first_from(thread.trees[ns].ids, key.checkpoint_id))


def _first_from(ids: list[str], checkpoint_id: str) -> str:
    """Ids hold the time. The last stands in if all are older."""
    return ids[min(bisect_left(ids, checkpoint_id), len(ids) - 1)]

"""Keeps the loaded code from writing to the application's savers, Stores and caches.

Their classes are changed, and not their objects, since a node or a factory may make one at any time. A read goes to
the application's data under what the run has written, and a write goes to the run's own file.
"""

from __future__ import annotations

import copy
import sqlite3
from functools import cache, partial
from typing import Any

from langchain_core.caches import BaseCache as BaseModelCache
from langgraph.cache.base import BaseCache
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.store.base import BaseStore

from ...protocol import Plan
from ..saving import Saver
from . import caches, savers, stores
from .connections import keep_from_writing
from .diverting import divert, for_each_subclass
from .earlier import carry_over
from .layer import Layer


class Isolation:
    """`source` is where the threads come from."""

    def __init__(self, source: str | None) -> None:
        self._source = source
        self._loading = self.layer = Layer(Saver(sqlite3.connect(":memory:", check_same_thread=False)))
        self._last = self._earlier = self._loading
        kinds: dict[type, Any] = {
            BaseCheckpointSaver: savers.DivertedSaver,
            BaseStore: stores.DivertedStore,
            BaseCache: caches.DivertedNodeCache,
            BaseModelCache: caches.DivertedModelCache,
        }
        for base, diverted in kinds.items():
            for_each_subclass(base, partial(self._isolate, base, diverted))

    def begin(self, graph: Any, file: Saver, plan: Plan) -> None:
        """A new run sees nothing of the last one's writes, unless it is the next turn of the same thread."""
        if plan.turn == 0:
            self._earlier = self._loading
        elif self._last.plan and self._last.plan.turn != plan.turn:
            self._earlier = copy.copy(self._earlier)
            self._earlier.kept = {**self._earlier.kept, **self._last.kept}
        self._last = self.layer = Layer(file, graph, plan, self._earlier)
        carry_over(self._source, self.layer)

    def load_again(self) -> None:
        """The last run's file is closed."""
        self.layer = self._loading

    def reopened(self, file: Saver) -> None:
        self.layer.file = file

    def _isolate(self, base: type, diverted: Any, kind: type) -> None:
        if not getattr(kind, "is_replays_own", False):
            keep_from_writing(kind)
            divert(kind, base, diverted, lambda: self.layer)


@cache
def isolation_of_this_process(source: str | None) -> Isolation:
    """Ask before the user's code is loaded. Loading may be tried again, and the classes must change only once."""
    return Isolation(source)

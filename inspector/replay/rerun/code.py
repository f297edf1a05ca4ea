"""The code that each of many threads is run on, loaded as seldom as can be."""

import json
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from inspector.history.thread import Thread
from inspector.inprocess.protocol import Describe, Shape
from inspector.replay.process import Child, Log, SharedChild
from inspector.replay.recorded import RecordedRun, run_in
from inspector.replay.request import Request
from inspector.replay.stored_config import for_factory, with_stored_config
from inspector.replay.target import Target, find_target, served_graph
from inspector.replay.withheld import with_settings, withheld_in
from inspector.store.protocol import Store
from inspector.store.sqlite.recording import Recording
from inspector.support.keys import Key

# No call is made with it, and under a mask any text matches.
STAND_IN = "offline-stand-in"
# A recording may hold the threads of several programs.
_MOST_CHILDREN = 4


class Where(NamedTuple):
    """How the user named the code. A recording gives what is left out."""

    graph: str | None
    python: str | None = None
    # In place of the current folder.
    folder: Path | None = None
    paths: Sequence[str] = ()
    arguments: Sequence[str] = ()


class Setup(NamedTuple):
    target: Target
    request: Request
    # How it is known to differ from the application's own run.
    cautions: list[str]


class Code:
    def __init__(self, store: Store, where: Where, request: Request, log: Log) -> None:
        assert request.offline is not None
        self.store, self.request, self.started = store, request, time.time()
        self._where, self._log, self._live = where, log, request.offline.live
        self._targets: dict[str, Target] = {}
        self._children: dict[str, SharedChild] = {}

    def setup(self, thread: Thread, key: Key, recording: Recording | None) -> Setup:
        """For a run from this checkpoint of the outer graph. Nothing is asked for, since there may be thousands."""
        request, run, cautions = self.request, run_in(recording, thread, key), list[str]()
        if run is None:
            request, cautions = with_stored_config(request, thread, key)
            config = dict(request.config or {})
            config["configurable"] = {**dict.fromkeys(request.secret_keys, STAND_IN), **config.get("configurable", {})}
            request = request._replace(config=config)
        elif settings := run.settings():
            given = {each.name: _stand_in(each.is_secret, each.shown) for each in withheld_in(settings)}
            request, cautions = with_settings(request, settings, given)
        if run and request.is_async is None:
            request = request._replace(is_async=run.is_async)
        target = self.target(run, served_graph(self.store, thread, key))
        return Setup(for_factory(target, request, self.store, thread.id), request, cautions)

    def is_served_by_another(self, thread: Thread) -> bool:
        """Whether the user named one graph of a langgraph.json, and a server noted another for this thread."""
        typed = (self._where.graph or "").strip()
        return bool(typed) and ":" not in typed and served_graph(self.store, thread, thread.head()) not in (None, typed)

    def target(self, run: RecordedRun | None, served: str | None = None) -> Target:
        graph, python, folder, paths, arguments = self._where
        if (known := repr((run and run.code, served))) not in self._targets:
            found = find_target(graph, python, self.store.name, run, served, folder)
            more = {"paths": [*found.paths, *paths], "arguments": (*arguments,) or found.arguments}
            self._targets[known] = found._replace(live=self._live, **more)  # type: ignore[arg-type]
        return self._targets[known]

    def child(self, target: Target) -> Child:
        """One that has died is started again."""
        name = _without_config(target)
        shared = self._children.pop(name) if name in self._children else SharedChild()
        self._children[name] = shared
        if len(self._children) > _MOST_CHILDREN:
            self._children.pop(next(iter(self._children))).close()
        return shared.get(target, self._log)

    def graph_for(self, target: Target) -> str:
        """The same for targets that are known to give the same graph."""
        name = _without_config(target)
        return name if name in self._children and self._children[name].ignores_config else repr(target)

    def shapes(self, target: Target) -> dict[str, Shape]:
        return self.child(target).ask(Describe(draws=False))

    def close(self) -> None:
        while self._children:
            self._children.popitem()[1].close()


def _without_config(target: Target) -> str:
    return repr(target._replace(config=None, context=None))


def _stand_in(is_secret: bool, shown: str) -> str:
    """As it would be typed. An object is left out."""
    return "" if not is_secret else json.dumps({}) if shown.startswith('{"') else STAND_IN

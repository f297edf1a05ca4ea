"""What it would take to run an invocation again: its process, its graph and its settings."""

from __future__ import annotations

import dataclasses
import os
import platform
import sys
import weakref
from collections.abc import Mapping
from typing import Any

from ..description import shape_of
from .encoding import Blob
from .endings import is_library
from .graph_source import GraphSources
from .masking import Masker, Plain
from .values import json_blob

_CONFIG_KEYS = ("tags", "metadata", "recursion_limit", "max_concurrency", "run_name")
# These say where a run starts, which the recording has in its own columns.
_PLACE_KEYS = ("thread_id", "checkpoint_ns", "checkpoint_id", "checkpoint_map")


class Surroundings:
    def __init__(self, masker: Masker) -> None:
        self.sources = GraphSources()
        self._masker = masker
        self._graphs: weakref.WeakKeyDictionary[Any, Blob] = weakref.WeakKeyDictionary()
        self._process: tuple[object, Blob] | None = None

    def process(self) -> Blob:
        now = (os.getpid(), os.getcwd(), len(sys.path))
        if self._process is None or self._process[0] != now:
            version = getattr(sys.modules.get("langgraph.version"), "__version__", None)
            record = {
                "pid": now[0],
                "command": self._masker.command(sys.orig_argv),
                "folder": now[1],
                "python": sys.executable,
                "paths": [
                    os.path.abspath(path) for path in sys.path if os.path.isdir(path or ".") and not is_library(path)
                ],
                "versions": {"python": platform.python_version(), "langgraph": version or _installed("langgraph")},
            }
            self._process = (now, json_blob(record))
        return self._process[1]

    def graph(self, graph: Any) -> Blob:
        if graph not in self._graphs:
            shape = dataclasses.asdict(shape_of(graph, may_run_reducers=False))
            self._graphs[graph] = json_blob({"name": graph.name, **self.sources.source_of(graph), "shape": shape})
        return self._graphs[graph]

    def settings(self, config: Mapping[str, Any], context: Any) -> Blob:
        def own(entries: Mapping[str, Any]) -> dict[str, Any]:
            return {key: value for key, value in entries.items() if key not in _PLACE_KEYS and key[:2] != "__"}

        given = {key: config[key] for key in _CONFIG_KEYS if config.get(key)}
        given.update(configurable=own(config["configurable"]), metadata=own(config.get("metadata") or {}))
        plain = Plain(self._masker)
        record = {"config": plain.of(given, ("config",)), "context": plain.of(context, ("context",))}
        withheld = {path for path, _ in plain.withheld}
        objects = [("config", "configurable", key) for key, value in given["configurable"].items() if _is_object(value)]
        if flattened := [path for path in objects if path not in withheld]:
            record["flattened"] = flattened
        return json_blob({**record, "withheld": [{"path": path, "why": why} for path, why in plain.withheld]})


def _is_object(value: object) -> bool:
    return value is not None and not issubclass(type(value), (str, int, float, list, tuple, dict))


def _installed(name: str) -> str | None:
    from importlib.metadata import PackageNotFoundError, version

    try:
        return version(name)
    except PackageNotFoundError:
        return None

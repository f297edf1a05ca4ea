"""See inside a LangGraph run. The names in `__all__` are the public API; every submodule is internal."""

from importlib import import_module
from typing import TYPE_CHECKING

from inspector.support.errors import InspectorError

if TYPE_CHECKING:
    from inspector.api.inspector import Inspector
    from inspector.api.record import record
    from inspector.api.records import (
        Call,
        Change,
        Compaction,
        Comparison,
        Diff,
        Export,
        Finding,
        Graph,
        Hit,
        NodeStats,
        Pruning,
        Replay,
        Restoration,
        Revision,
        Sizes,
        Snapshot,
        StoreCall,
        StoreItem,
        Task,
        ThreadInfo,
    )
    from inspector.api.replay_assertion import assert_replays
else:
    # Every command imports this package, and most need little of what the API does.
    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        module = {"Inspector": "inspector", "record": "record", "assert_replays": "replay_assertion"}.get(
            name, "records"
        )
        return getattr(import_module(f"inspector.api.{module}"), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})


__all__ = [
    "Call",
    "Change",
    "Compaction",
    "Comparison",
    "Diff",
    "Export",
    "Finding",
    "Graph",
    "Hit",
    "Inspector",
    "InspectorError",
    "NodeStats",
    "Pruning",
    "Replay",
    "Restoration",
    "Revision",
    "Sizes",
    "Snapshot",
    "StoreCall",
    "StoreItem",
    "Task",
    "ThreadInfo",
    "assert_replays",
    "record",
]

"""Results as plain data. Field names are the JSON keys."""

from inspector.api.records.causes import (
    CallName,
    Comparison,
    Difference,
    Finding,
    Hit,
    NodeStats,
    Revision,
    Side,
    StepPair,
    ToolStats,
    Written,
)
from inspector.api.records.reading import Call, Change, Diff, Snapshot, StoreCall, StoreItem, Task, ThreadInfo
from inspector.api.records.running import (
    CallCounts,
    Channel,
    Graph,
    Mismatch,
    Replay,
    Replayed,
    Route,
    Shape,
    Transition,
    WrittenTest,
)
from inspector.api.records.sizes import (
    ChannelSize,
    NamespaceSize,
    NodeSize,
    PartSize,
    RecordedSize,
    Sizes,
    StoreSize,
    ThreadSize,
)
from inspector.api.records.writing import Compaction, Export, Pruning, RecordingKept, Restoration, SkippedThread

__all__ = [
    "Call", "CallCounts", "CallName", "Change", "Channel", "ChannelSize", "Compaction", "Comparison", "Diff",
    "Difference", "Export", "Finding", "Graph", "Hit", "Mismatch", "NamespaceSize", "NodeSize", "NodeStats",
    "PartSize", "Pruning", "RecordedSize", "RecordingKept", "Replay", "Replayed", "Restoration", "Revision", "Route",
    "Shape", "Side", "Sizes", "SkippedThread", "Snapshot", "StepPair", "StoreCall", "StoreItem", "StoreSize", "Task",
    "ThreadInfo", "ThreadSize", "ToolStats", "Transition", "Written", "WrittenTest",
]  # fmt: skip

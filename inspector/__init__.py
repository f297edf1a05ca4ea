"""See inside a LangGraph run. The names in `__all__` are the public API; every submodule is internal."""

from inspector.api.inspector import Inspector
from inspector.api.records import Change, Diff, Finding, Sizes, Snapshot, Task, ThreadInfo
from inspector.support.errors import InspectorError

__all__ = ["Change", "Diff", "Finding", "Inspector", "InspectorError", "Sizes", "Snapshot", "Task", "ThreadInfo"]

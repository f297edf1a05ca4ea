"""The command that shows a finding's evidence. It is one that works, so what cannot be shown gives way to what can."""

from collections import Counter
from functools import cached_property
from typing import Literal, TypeAlias

from inspector.analysis.finding import Evidence
from inspector.codec.lookup import value_at
from inspector.history.namespaces import without_ids
from inspector.history.thread import Thread
from inspector.support.errors import InspectorError
from inspector.support.keys import Key
from inspector.support.paths import Path, format_path

# `value` is `show --path`, and `blame` follows the finding's channel along its branch. `history` and `calls` list the
# whole run, and `step-calls` has one step's calls with their prompts. None is `diff` for a field, and otherwise `show`.
ShownBy: TypeAlias = Literal["show", "value", "diff", "blame", "history", "calls", "step-calls"] | None


class EvidenceFinder:
    def __init__(self, thread: Thread) -> None:
        self._thread = thread
        self._branches: dict[str, list[str]] = {}

    def evidence(self, shown_by: ShownBy, key: Key, path: Path) -> Evidence:
        thread = self._thread
        ns = self._ns_option(key.ns)
        if shown_by in ("history", "calls") or key not in thread:
            return Evidence("calls" if shown_by == "calls" else "history", (thread.id,), ns)
        place, shown_by = (thread.id, self._step(key)), shown_by or ("diff" if path else "show")
        if shown_by == "step-calls":
            return Evidence("calls", place, ns)
        if shown_by == "diff" and not any(at and thread.outline(at).problem for at in (key, thread.parent(key))):
            return Evidence("diff", place, ns)
        if shown_by == "value" and self._holds(key, path):
            return Evidence("show", place, (*ns, "--path", format_path(path)))
        if shown_by == "blame" and self._holds(key, path[:1]):
            end = thread.branch_end(key)
            at = () if end == thread.head(key.ns) else ("--at", self._step(end))
            return Evidence("blame", (thread.id, format_path(path[:1])), (*ns, *at))
        return Evidence("show", place, ns)

    def _holds(self, key: Key, path: Path) -> bool:
        try:
            value_at(self._thread.readable_state(key).values, path)
        except InspectorError:
            return False
        return bool(path) and "\0" not in format_path(path)

    def _step(self, key: Key) -> str:
        """Its number, if counting back from the head leads to it, as looking a step up first tries."""
        thread, tree = self._thread, self._thread.trees[key.ns]
        if key.ns not in self._branches:
            self._branches[key.ns] = tree.branch_to(tree.head)
        branch, step, last = self._branches[key.ns], thread.outline(key).step, thread.outline(thread.head(key.ns)).step
        if step is None or last is None or not 0 <= last - step < len(branch):
            return key.checkpoint_id
        return str(step) if branch[step - last - 1] == key.checkpoint_id else key.checkpoint_id

    def _ns_option(self, ns: str) -> tuple[str, ...]:
        if ns == self._thread.top or ns not in self._thread.trees:
            return ()
        return "--ns", without_ids(ns) if self._runs_of[without_ids(ns)] == 1 else ns

    @cached_property
    def _runs_of(self) -> Counter[str]:
        return Counter(map(without_ids, self._thread.trees))

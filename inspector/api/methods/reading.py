"""The methods of `Inspector` that show what happened."""

import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Unpack

from inspector.api import records
from inspector.api.methods.base import Base, then_releases, warn_caller
from inspector.api.selector import Selectors, selector_of
from inspector.codec.plain import to_plain
from inspector.history.lookup import LATEST
from inspector.support.moments import When
from inspector.support.paths import parse_path


class Reading(Base):
    @then_releases
    def threads(
        self,
        status: str | Iterable[str] | None = None,
        *,
        limit: int | None = None,
        meta: Mapping[str, Any] | None = None,
        since: When | None = None,
        before: When | None = None,
        next: str | Iterable[str] | None = None,
    ) -> list[records.ThreadInfo]:
        """Newest first."""
        from inspector.api.threads import ThreadStream

        source = self._now()
        return list(ThreadStream(source, selector_of(meta, since, before, status, next), limit).records())

    @then_releases
    def history(self, thread: str, *, ns: str = "", values: bool = False) -> Iterator[records.Snapshot]:
        """Newest first, as `get_state_history` gives them. Each is read as it is reached."""
        found = self._now().thread(thread)
        return self._released_after(found.snapshots(found.namespace(ns), to_plain if values else None))

    @then_releases
    def show(self, thread: str, step: int | str = LATEST, *, ns: str = "") -> records.Snapshot:
        """One snapshot, with its values."""
        return self._now().step(thread, step, ns).record()

    @then_releases
    def value(self, thread: str, path: str, step: int | str = LATEST, *, ns: str = "") -> Any:
        """One part of the state, such as `messages[-1].content`, without decoding the rest."""
        return self._now().step(thread, step, ns).part(parse_path(path)).record()

    @then_releases
    def diff(
        self, thread: str, step: int | str = LATEST, *, against: int | str | None = None, ns: str = ""
    ) -> records.Diff:
        """What changed from `against`, or else from the parent, to `step`."""
        from inspector.api.diff import diff

        return diff(self._now().step(thread, step, ns), against).record()

    @then_releases
    def calls(self, thread: str, step: int | str | None = None, *, ns: str = "") -> list[records.Call]:
        """A thread's model and tool calls, or one step's, oldest first. Only a recording has their prompts."""
        from inspector.api.calls import call_records, calls_in

        calls, recording = calls_in(self._now(), thread), self._source.recording()
        chosen = list(call_records(calls.chosen(step, ns)))
        for warning in filter(None, [recording and recording.warning, *calls.warnings]):
            warnings.warn(warning, stacklevel=3)
        return chosen

    @then_releases
    def store(self, namespace: str | Sequence[str] | None = None, key: str | None = None) -> list[records.StoreItem]:
        """Long-term memory: the items in a namespace and under it, or the one with that key. No TTL is extended."""
        from inspector.api.memory import memory_in

        return list(memory_in(self._now(), namespace, key).records())

    @then_releases
    def store_calls(self, thread: str, step: int | str | None = None, *, ns: str = "") -> list[records.StoreCall]:
        """What a recorded thread, or one step, read from the Store and wrote to it, oldest first."""
        from inspector.api.store_calls import chosen_store_calls

        calls, chosen = chosen_store_calls(self._now(), thread, step, ns)
        return list(map(calls.record, chosen))

    @then_releases
    def blame(self, thread: str, path: str, *, at: int | str = LATEST, ns: str = "") -> list[records.Revision]:
        """Every step that changed a field, oldest first, and who wrote it. `path` is read at the step `at`."""
        from inspector.api.blame import blame
        from inspector.api.skipped import skipped_following

        end, field = self._now().step(thread, at, ns), parse_path(path)
        warn_caller(skipped_following(end, field))
        return [found.record() for found in blame(end, field)]

    @then_releases
    def search(
        self,
        text: str,
        *,
        thread: str | None = None,
        regex: bool = False,
        match_case: bool = False,
        **selectors: Unpack[Selectors],
    ) -> list[records.Hit]:
        """Where a text first appeared, newest thread first."""
        from inspector.api.search import search

        skipped: list[str] = []
        found = search(
            self._now(), text, thread, regex, match_case, warn=skipped.append, selector=selector_of(**selectors)
        )
        hits = [hit.record() for hit in found if hit]
        warn_caller(skipped)
        return hits

    @then_releases
    def compare(
        self,
        thread: str,
        other: str | None = None,
        *,
        left: int | str | None = None,
        right: int | str = LATEST,
        ns: str = "",
    ) -> records.Comparison:
        """Where two threads first differ or, with no `other`, two branches. `left` and `right` are their ends."""
        from inspector.api.compare import compare
        from inspector.api.skipped import skipped_comparing

        comparison = compare(self._now(), thread, other, left, right, ns)
        warn_caller(skipped_comparing(comparison.left, comparison.right))
        return comparison.record()

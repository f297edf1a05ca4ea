"""The entry point for notebooks and tests."""

import os
import warnings
from collections.abc import Callable, Iterator, Mapping
from functools import wraps
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

from inspector.analysis.diff.comparison import Comparison
from inspector.analysis.size.scan import SizeScan
from inspector.api.records import (
    Diff,
    Finding,
    Sizes,
    Snapshot,
    ThreadInfo,
    diff_record,
    finding_record,
    sizes_record,
    snapshot_record,
    thread_record,
)
from inspector.codec.lookup import value_at
from inspector.codec.plain import to_plain
from inspector.history.database import Database
from inspector.history.lookup import LATEST, find_checkpoint, find_namespace, locate
from inspector.history.snapshot import STATUSES, Status
from inspector.history.summary import summarise
from inspector.store.opening import Saver, open_store
from inspector.support.errors import InspectorError, listing
from inspector.support.paths import parse_path

P = ParamSpec("P")
R = TypeVar("R")


def _then_releases(method: "Callable[Concatenate[Inspector, P], R]") -> "Callable[Concatenate[Inspector, P], R]":
    """So that an Inspector left open in a notebook holds nothing that a writer would notice."""

    @wraps(method)
    def releasing(self: "Inspector", /, *args: P.args, **kwargs: P.kwargs) -> R:
        __tracebackhide__ = True
        try:
            return method(self, *args, **kwargs)
        finally:
            self._store.release()

    return releasing


class Inspector:
    """A read-only view of a checkpoint database, given its path, its postgresql:// URL or a `SqliteSaver`.

    `thread` is an id or its unique start. `step` is a step number on the head's branch, a checkpoint id or its
    unique start or end, or "latest". `ns` picks a subgraph. Every call sees the database as it is then, and bad
    input raises `InspectorError`.
    """

    def __init__(self, source: str | os.PathLike[str] | Saver, *, schema: str | None = None) -> None:
        self._store = open_store(source, schema)
        self._store.release()

    @_then_releases
    def threads(self, status: Status | None = None) -> list[ThreadInfo]:
        """Newest first."""
        if status is not None and status not in STATUSES:
            raise InspectorError(f"'{status}' is not a status. Use one of {listing(STATUSES)}.")
        summaries = summarise(self._store, self._database().threads(), previews=False)
        return [thread_record(summary) for summary in summaries if status in (None, summary.status)]

    @_then_releases
    def history(self, thread: str, *, ns: str = "", values: bool = False) -> Iterator[Snapshot]:
        """Newest first, as `get_state_history` gives them. Each is read as it is reached."""
        found = self._database().find_thread(thread)
        keys = found.newest_first(find_namespace(found, ns))

        def snapshots() -> Iterator[Snapshot]:
            try:
                yield from (snapshot_record(found, key, to_plain if values else None) for key in keys)
            finally:
                self._store.release()

        return snapshots()

    @_then_releases
    def show(self, thread: str, step: int | str = LATEST, *, ns: str = "") -> Snapshot:
        """One snapshot, with its values."""
        return snapshot_record(*locate(self._database(), thread, ns, step), to_plain)

    @_then_releases
    def value(self, thread: str, path: str, step: int | str = LATEST, *, ns: str = "") -> Any:
        """One part of the state, such as `messages[-1].content`, without decoding the rest."""
        found, key = locate(self._database(), thread, ns, step)
        return to_plain(value_at(found.readable_state(key).values, parse_path(path))[0])

    @_then_releases
    def diff(self, thread: str, step: int | str = LATEST, *, against: int | str | None = None, ns: str = "") -> Diff:
        """What changed from `against`, or else from the parent, to `step`."""
        found, key = locate(self._database(), thread, ns, step)
        base = None if against is None else (found, find_checkpoint(found, key.ns, against))
        return diff_record(Comparison(found, key, base))

    @_then_releases
    def sizes(self, thread: str | None = None) -> Sizes:
        """Where the bytes are, in the whole file or in one thread."""
        thread_id = None if thread is None else self._database().find_thread_id(thread)
        return sizes_record(SizeScan(self._store, thread_id).run())

    @_then_releases
    def audit(self) -> list[Finding]:
        """What could be saved and how, largest saving first."""
        from inspector.analysis.audit.budgets import Budgets
        from inspector.analysis.audit.run import Audit

        return [finding_record(finding) for finding in Audit(self._database(), Budgets()).run().findings]

    @_then_releases
    def doctor(self, thread: str | None = None) -> list[Finding]:
        """What went wrong, in every thread or in one, gravest first."""
        from inspector.analysis.doctor.run import Doctor

        database = self._database()
        thread_id = None if thread is None else database.find_thread_id(thread)
        return [finding_record(finding) for finding in Doctor(database, thread_id).run().findings]

    @_then_releases
    def assert_within_budget(
        self,
        *,
        max_checkpoint: int | str | None = None,
        max_channel: Mapping[str, int | str] | None = None,
        max_thread: int | str | None = None,
    ) -> None:
        """Raise AssertionError naming each thread, step and channel over budget.

        Sizes are bytes or texts such as "2MB". They override `[tool.lgi]` in the nearest pyproject.toml.
        """
        __tracebackhide__ = True  # so that pytest points at the caller
        from inspector.analysis.audit.config import load_budgets
        from inspector.analysis.audit.run import Audit

        budgets = load_budgets({"max_checkpoint": max_checkpoint, "max_channel": max_channel, "max_thread": max_thread})
        if budgets.smallest is None:
            raise InspectorError("There is no budget to check. Pass one, or add [tool.lgi] to pyproject.toml.")
        findings = Audit(self._database(), budgets, advice=False).run().findings
        for finding in findings:
            if finding.severity != "error":
                warnings.warn(f"{finding.message} {finding.fix}", stacklevel=3)
        if exceeded := [finding.message for finding in findings if finding.severity == "error"]:
            raise AssertionError("\n".join(exceeded))

    def close(self) -> None:
        """A saver's connection stays open."""
        self._store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        self.close()

    def _database(self) -> Database:
        self._store.mark()  # notices a new schema
        return Database(self._store)

"""The entry point for notebooks and tests. A use case's code is imported when it is first called."""

import os
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from datetime import timedelta
from functools import wraps
from typing import Any, Concatenate, ParamSpec, Self, TypeVar, Unpack

from inspector.api import records
from inspector.api.selector import Selectors, selector_of
from inspector.api.source import Source, open_source
from inspector.codec.plain import to_plain
from inspector.history.lookup import LATEST
from inspector.support.moments import When
from inspector.support.paths import parse_path

P = ParamSpec("P")
R = TypeVar("R")
FilePath = str | os.PathLike[str]


def _then_releases(method: "Callable[Concatenate[Inspector, P], R]") -> "Callable[Concatenate[Inspector, P], R]":
    """So that an Inspector left open in a notebook holds nothing that a writer would notice."""

    @wraps(method)
    def releasing(self: "Inspector", /, *args: P.args, **kwargs: P.kwargs) -> R:
        __tracebackhide__ = True
        try:
            result = method(self, *args, **kwargs)
            self._warn_of_new_alert()
            return result
        finally:
            self._source.release()

    return releasing


class Inspector:
    """A view of a checkpoint database, given its path, its URL or a saver. Only pruning changes it.

    `thread` is an id or its unique start. `step` is a step number on the head's branch, a checkpoint id or its
    unique start or end, or "latest". `ns` picks a subgraph. Every call sees the database as it is then, and bad
    input raises `InspectorError`. Where a method covers many threads, `meta`, `since`, `before`, `status` and `next`
    choose among them.
    """

    def __init__(
        self,
        source: FilePath | object,
        *,
        schema: str | None = None,
        python: FilePath | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> None:
        self._source = open_source(source, schema, _text(python), headers)
        self._source.release()
        self._alert: object = None
        self._warn_of_new_alert()

    def _warn_of_new_alert(self) -> None:
        told, self._alert = self._alert, (alert := self._source.alert)
        if alert and alert != told:
            warnings.warn(alert.text, stacklevel=3)

    @_then_releases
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
        from inspector.api.threads import list_threads

        source = self._now()
        return list_threads(source, selector_of(meta, since, before, status, next), limit).records(source)

    @_then_releases
    def history(self, thread: str, *, ns: str = "", values: bool = False) -> Iterator[records.Snapshot]:
        """Newest first, as `get_state_history` gives them. Each is read as it is reached."""
        found = self._now().thread(thread)
        return self._released_after(found.snapshots(found.namespace(ns), to_plain if values else None))

    @_then_releases
    def show(self, thread: str, step: int | str = LATEST, *, ns: str = "") -> records.Snapshot:
        """One snapshot, with its values."""
        return self._now().step(thread, step, ns).record()

    @_then_releases
    def value(self, thread: str, path: str, step: int | str = LATEST, *, ns: str = "") -> Any:
        """One part of the state, such as `messages[-1].content`, without decoding the rest."""
        return self._now().step(thread, step, ns).part(parse_path(path)).record()

    @_then_releases
    def diff(
        self, thread: str, step: int | str = LATEST, *, against: int | str | None = None, ns: str = ""
    ) -> records.Diff:
        """What changed from `against`, or else from the parent, to `step`."""
        from inspector.api.diff import diff

        return diff(self._now().step(thread, step, ns), against).record()

    @_then_releases
    def calls(self, thread: str, step: int | str | None = None, *, ns: str = "") -> list[records.Call]:
        """A thread's model and tool calls, or one step's, oldest first. Only a recording has their prompts."""
        from inspector.api.calls import call_records, calls_in

        calls, recording = calls_in(self._now(), thread), self._source.recording()
        chosen = list(call_records(calls.chosen(step, ns)))
        for warning in filter(None, [recording and recording.warning, *calls.warnings]):
            warnings.warn(warning, stacklevel=3)
        return chosen

    @_then_releases
    def store(self, namespace: str | Sequence[str] | None = None, key: str | None = None) -> list[records.StoreItem]:
        """Long-term memory: the items in a namespace and under it, or the one with that key. No TTL is extended."""
        from inspector.api.memory import memory_in

        return list(memory_in(self._now(), namespace, key).records())

    @_then_releases
    def store_calls(self, thread: str, step: int | str | None = None, *, ns: str = "") -> list[records.StoreCall]:
        """What a recorded thread, or one step, read from the Store and wrote to it, oldest first."""
        from inspector.api.store_calls import chosen_store_calls

        calls, chosen = chosen_store_calls(self._now(), thread, step, ns)
        return list(map(calls.record, chosen))

    @_then_releases
    def blame(self, thread: str, path: str, *, at: int | str = LATEST, ns: str = "") -> list[records.Revision]:
        """Every step that changed a field, oldest first, and who wrote it. `path` is read at the step `at`."""
        from inspector.api.blame import blame
        from inspector.api.skipped import skipped_following

        end, field = self._now().step(thread, at, ns), parse_path(path)
        _warn(skipped_following(end, field))
        return [found.record() for found in blame(end, field)]

    @_then_releases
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
        _warn(skipped)
        return hits

    @_then_releases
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
        _warn(skipped_comparing(comparison.left, comparison.right))
        return comparison.record()

    @_then_releases
    def stats(
        self,
        thread: str | None = None,
        *,
        by: str | Iterable[str] | None = None,
        config: FilePath | None = None,
        **selectors: Unpack[Selectors],
    ) -> list[Any]:
        """A thread's `NodeStats`. With `by` or no thread, a dict of runs, tokens, cost and time for each group."""
        from inspector.api.stats import stats_or_totals

        rows, notes = stats_or_totals(self._now(), thread, by, selector_of(**selectors), _text(config))
        _warn(notes)
        return rows

    @_then_releases
    def sql(
        self, query: str, *, out: FilePath | None = None, force: bool = False, **selectors: Unpack[Selectors]
    ) -> list[dict[str, Any]]:
        """The rows of a DuckDB query. With `out`, they go to a new .csv, .parquet or .jsonl file instead."""
        from inspector.api.query import answering

        with answering(self._now(), query, _text(out), force, selector_of(**selectors)) as answer:
            rows = list(answer.records())
        _warn(answer.warnings)
        return rows

    @_then_releases
    def sizes(
        self,
        thread: str | None = None,
        *,
        path: str | None = None,
        ns: str = "",
        nodes: bool = False,
        **selectors: Unpack[Selectors],
    ) -> records.Sizes:
        """Where the bytes are, in the whole file or in one thread. `path` and `nodes` add `parts` and `nodes`."""
        from inspector.api.sizes import Measurement

        measurement = Measurement(self._now(), thread, path, ns, selector_of(**selectors)).run()
        if path is not None:
            from inspector.render.sizes import describe

            measurement.add_parts(describe)
        if nodes:
            measurement.add_nodes()
        return measurement.record()

    @_then_releases
    def audit(self) -> list[records.Finding]:
        """What could be saved and how, largest saving first."""
        from inspector.api.checks import audit

        return audit(self._now()).run().records()

    @_then_releases
    def doctor(
        self,
        thread: str | None = None,
        *,
        graph: str | None = None,
        python: FilePath | None = None,
        recovered: bool = False,
        **selectors: Unpack[Selectors],
    ) -> list[records.Finding]:
        """What went wrong, in every thread or in one, gravest first.

        `graph`, such as "agent.py:graph", settles what the rows leave open. No node runs.
        """
        from inspector.api.checks import doctor

        source, selector = self._now(), selector_of(**selectors)
        if graph is None and python is None:
            return doctor(source, thread, None, selector, recovered).run().records()
        from inspector.api.examined_graph import ExaminedGraph

        with closing(ExaminedGraph(source, thread, graph, _text(python), _log)) as code:
            found = doctor(source, thread, code, selector, recovered).run().records()
        for warning in code.warnings:
            warnings.warn(warning, stacklevel=3)
        return found

    @_then_releases
    def patterns(
        self, by: str | Sequence[str], *, recovered: bool = False, **selectors: Unpack[Selectors]
    ) -> list[dict[str, Any]]:
        """Each kind of `doctor`'s findings, counted by "node", "day" or metadata keys."""
        from inspector.api.checks import doctor
        from inspector.api.patterns import Patterns, keys_of

        keys = keys_of(source := self._now(), by)
        return Patterns(source, doctor(source, None, None, selector_of(**selectors), recovered).run(), keys).records()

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
        from inspector.api.checks import budget_check

        budgets = {"max_checkpoint": max_checkpoint, "max_channel": max_channel, "max_thread": max_thread}
        findings = budget_check(self._now(), budgets).run().findings
        for finding in findings:
            if finding.severity != "error":
                warnings.warn(f"{finding.message} {finding.fix}", stacklevel=3)
        if exceeded := [finding.message for finding in findings if finding.severity == "error"]:
            raise AssertionError("\n".join(exceeded))

    @_then_releases
    def export(
        self,
        thread: str | None,
        out: FilePath,
        *,
        redact: bool = False,
        redact_paths: str | Sequence[str] = (),
        redact_text: str | Sequence[str] = (),
        force: bool = False,
        **selectors: Unpack[Selectors],
    ) -> records.Export:
        """Write one thread to a new .sqlite, .json or .html file, or with None, them all to a .sqlite one."""
        from inspector.api.export import export, export_source, one_to_export
        from inspector.render.page import page

        source, selector, path = self._now(), selector_of(**selectors), os.fspath(out)
        paths, texts = _several(redact_paths), _several(redact_text)
        if (thread := one_to_export(source, thread, selector, path)) is None:
            return export_source(source, path, redact, paths, force, redact_text=texts, selector=selector)
        return export(source.thread(thread), path, page, redact, paths, force, redact_text=texts)

    @_then_releases
    def compact(
        self,
        out: FilePath | None = None,
        *,
        keep_last: int | None = None,
        older_than: str | timedelta | None = None,
        threads: str | Sequence[str] = (),
        dry_run: bool = False,
        force: bool = False,
    ) -> records.Compaction:
        """Write a smaller copy without old checkpoints. The source is never changed."""
        from inspector.api.compact import compact

        return compact(self._now(), _text(out), keep_last, older_than, _several(threads), dry_run, force)

    @_then_releases
    def prune(
        self,
        *,
        keep_last: int | None = None,
        older_than: str | timedelta | None = None,
        threads: str | Sequence[str] = (),
        apply: bool = False,
        backup: FilePath | None = None,
        no_backup: bool = False,
        **selectors: Unpack[Selectors],
    ) -> records.Pruning:
        """Say what `compact` would drop, and with `apply`, delete that from the source itself."""
        from inspector.api.prune import prune

        chosen = _several(threads), selector_of(**selectors)
        return prune(self._now(), keep_last, older_than, *chosen, apply, _text(backup), no_backup)

    @_then_releases
    def undo_prune(self, backup: FilePath, *, force: bool = False) -> records.Restoration:
        """Put a backup's rows back into the source."""
        from inspector.api.prune import undo_prune

        return undo_prune(self._now(), os.fspath(backup), force)

    @_then_releases
    def graph(
        self,
        thread: str,
        step: int | str = LATEST,
        *,
        graph: str | None = None,
        python: FilePath | None = None,
        ns: str = "",
    ) -> records.Graph:
        """The nodes, edges and reducers of `graph`, such as "agent.py:graph", with the path that a thread took.

        The code is loaded in a process of its own, and no node runs. With no `graph`, it is a recording's own, or
        else has the edges that were seen.
        """
        from inspector.api.graph import AttachedGraph, graph_to_draw

        found = self._now().step(thread, step, ns)
        is_named = graph is not None or python is not None
        return graph_to_draw(found, is_named, lambda: AttachedGraph(found, graph, _text(python), _log)).record()

    @_then_releases
    def replay(
        self,
        thread: str,
        step: int | str | None = None,
        *,
        graph: str | None = None,
        python: FilePath | None = None,
        ns: str = "",
        set: Mapping[str, Any] | None = None,
        update: Mapping[str, Any] | None = None,
        resume: Any = None,
        then_resume: Sequence[Any] = (),
        to: str | None = None,
        steps: int | None = None,
        until: str | None = None,
        until_change: str | None = None,
        context: Any = None,
        config: Mapping[str, Any] | None = None,
        input: Any = None,
        reroute: bool = False,
        is_async: bool | None = None,
        offline: bool = False,
        loose: bool = False,
        live: str | Sequence[str] = (),
        stub: Mapping[str, Any] | None = None,
        same_answers: bool = False,
        out: FilePath | None = None,
        force: bool = False,
        dry_run: bool = False,
    ) -> records.Replay:
        """Run on from a step, in a new file. Nodes really run, in a process of their own, unless it is a `dry_run`.

        `set` maps a path to its value afterwards, and `update` a channel to what its reducer is sent. `resume`
        answers an interrupt, and `then_resume` those that follow. `input` starts the graph again from the step,
        and a text is a user's message. Values are whatever JSON can hold.

        With `offline`, models and tools are answered from the past, but for those in `live` and `stub`. The run
        stops at the first request that differs, which the result's `mismatch` describes.
        """
        from inspector.api.replay import OfflineRequest, PreparedReplay, ReplayRequest, as_typed, starting_step
        from inspector.render.safe import safe
        from inspector.support.terminal import Terminal, has_terminal

        stubs = [(name, as_typed(value, name)) for name, value in (stub or {}).items()]
        answers = [resume, *_several(then_resume)] if resume is not None else _several(then_resume)
        request = ReplayRequest(
            graph,
            _text(python),
            [(path, as_typed(value, path)) for path, value in (set or {}).items()],
            [(path, as_typed(value, path)) for path, value in (update or {}).items()],
            [as_typed(answer, "resume") for answer in answers],
            to,
            steps,
            until,
            until_change,
            None if context is None else as_typed(context, "context"),
            None if config is None else as_typed(dict(config), "config"),
            input=None if input is None else as_typed(input, "input"),
            reroute=reroute,
            is_async=is_async,
            offline=OfflineRequest(offline, loose, _several(live), stubs, same_answers),
        )
        start = starting_step(self._now().thread(thread), step, ns, request)
        with closing(PreparedReplay(start, request, _log, _text(out), force=force)) as replay:
            plan = replay.plan()
            if dry_run:
                return plan
            replay.debug_at(terminal := Terminal(safe), has_terminal())
            replay.keep()
            with terminal, replay.finish() as finished:
                for warning in finished.outcome.warnings:
                    warnings.warn(warning, stacklevel=3)
                return finished.record(plan)

    @_then_releases
    def check(
        self,
        thread: str | None = None,
        *,
        graph: str | None = None,
        python: FilePath | None = None,
        replay: bool = False,
        loose: bool = False,
        stub: Mapping[str, Any] | None = None,
        ignore: str | Sequence[str] = (),
        context: Any = None,
        config: Mapping[str, Any] | None = None,
        timeout: float = 60,
        **selectors: Unpack[Selectors],
    ) -> list[records.Finding]:
        """The waiting and unfinished threads that `graph` would strand, gravest first. No node runs.

        With `replay`, every thread is also replayed offline, and its first divergence is a finding.
        """
        from inspector.api.deploy_check import CheckRequest, CodeCheck
        from inspector.api.replay import as_typed

        settings = {"context": context, "config": None if config is None else dict(config)}
        given_context, given_config = (None if v is None else as_typed(v, name) for name, v in settings.items())
        stubs = [(name, as_typed(value, name)) for name, value in (stub or {}).items()]
        request = CheckRequest(
            graph, _text(python), replay, given_context, given_config, loose, stubs, _several(ignore), timeout
        )
        check = CodeCheck(self._now(), thread, request, _log, selector_of(**selectors)).run()
        _warn(check.caveats)
        return check.records()

    def close(self) -> None:
        """A saver stays open."""
        self._source.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        self.close()

    def _now(self) -> Source:
        return self._source.afresh()

    def _released_after(self, results: Iterable[R]) -> Iterator[R]:
        try:
            yield from results
        finally:
            self._source.release()


def _warn(messages: Iterable[str]) -> None:
    """At the line that called a method of `Inspector`."""
    for message in messages:
        warnings.warn(message, stacklevel=4)


def _log(text: str) -> None:
    """What a graph prints goes where a notebook shows it."""
    print(text, file=sys.stderr)


def _text(path: FilePath | None) -> str | None:
    return None if path is None else os.fspath(path)


def _several(given: Sequence[Any]) -> Sequence[Any]:
    """One text is not a sequence of letters."""
    return [given] if isinstance(given, str) else given

"""Runs, failures, tokens, cost and time over many threads, by model, node, tool, day or metadata."""

import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import repeat
from typing import Any, NamedTuple

from inspector.analysis.prices.price_list import PriceList
from inspector.analysis.totals.groups import Group, GroupKey, Groups
from inspector.analysis.totals.quick import quick_work
from inspector.analysis.totals.work import Kind, Work
from inspector.api.scope import Scope, scope_of
from inspector.api.selection import EVERY_THREAD, Selector, refuse_unknown_keys
from inspector.api.source import Source
from inspector.history.metadata import ABSENT, LANGGRAPHS_KEYS, metadata_key, spelled, thread_metadata, value_at
from inspector.history.thread import Thread
from inspector.history.unreadable import Skipped, unreadable_rows
from inspector.store.protocol import ThreadRow
from inspector.support.cancel import stop_if_cancelled
from inspector.support.errors import InspectorError, did_you_mean, listing
from inspector.support.keys import Key
from inspector.support.pacing import Progress, unwatched
from inspector.support.units import count

__all__ = ["Kind", "Totals", "totals"]

_OF_WORK = ("node", "tool", "model", "day")
_OWN_KEYS = (*_OF_WORK, "thread")
_SYNONYMS = {"thread_id": "thread"}
_FIGURES = (
    "threads", "runs", "failures", "input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens", "cost",
    "known_cost", "unpriced_calls", "median_seconds", "p95_seconds", "timed_runs",
)  # fmt: skip
_META = "meta."
_BATCH = 150


class Totals(NamedTuple):
    keys: list[str]
    # What `runs` counts.
    kind: Kind
    # Each has its keys, and then the figures.
    rows: list[dict[str, Any]]
    threads: int
    # False if times are those of steps.
    is_measured: bool
    # Why some costs are unknown.
    unknown_costs: list[str]
    # What was skipped.
    warnings: list[str]

    @property
    def zone(self) -> str:
        return time.strftime("%Z")


def totals(
    source: Source,
    by: str | Iterable[str] = (),
    thread: str | None = None,
    selector: Selector = EVERY_THREAD,
    config: str | None = None,
    progress: Progress = unwatched,
) -> Totals:
    """Costliest first or, by day, oldest first. `config` is a file with `[tool.lgi.prices]`."""
    keys, prices = _keys(by), PriceList(config)
    scope = scope_of(source, thread, selector, progress)
    _refuse_unknown(source, scope, [key for key in keys if key not in _OWN_KEYS], progress)
    groups, skipped = Groups(keys, prices), Skipped()
    of_threads = [key for key in keys if key not in _OF_WORK]
    values: dict[tuple[str, str], Any] = {}
    for thread_id, metadata, works in _work_in(source, scope, groups.kind, keys, skipped, progress):
        own: list[str | None] = []
        for key in of_threads:
            value = thread_id if key == "thread" else value_at(metadata, metadata_key(key))
            own.append(text := None if value is ABSENT or value is None else spelled(value))
            if text is not None and text is not value:
                values.setdefault((key, text), value)
        groups.add(tuple(own), works)
    rows = [_row(keys, of_threads, key, group, values) for key, group in groups.groups.items()]
    rows.sort(key=lambda row: (-row["known_cost"], -row["input_tokens"], -row["runs"], [str(row[k]) for k in keys]))
    if keys[:1] == ["day"]:
        rows.sort(key=lambda row: row["day"] or "")
    is_measured = source.database.store.recording is not None
    return Totals(keys, groups.kind, rows, scope.size, is_measured, _unknown(groups, prices), skipped.sentences())


def _keys(by: str | Iterable[str]) -> list[str]:
    """A metadata key that has the name of one of ours, or of a figure, is written `meta.NAME`."""
    keys = []
    for typed in [by] if isinstance(by, str) else by:
        if not (names := [name.strip() for name in str(typed).split(",") if name.strip()]):
            raise InspectorError(f"There is no key to group by. Name a metadata key, or one of {listing(_OWN_KEYS)}.")
        for name in names:
            own = _SYNONYMS.get(name.lower(), name.lower())
            if own not in _OWN_KEYS and name in LANGGRAPHS_KEYS:
                raise InspectorError(
                    f"'{name}' describes one checkpoint, and not a thread. Group by a key of your own metadata, or by "
                    f"one of {listing(_OWN_KEYS)}."
                )
            keys.append(own if own in _OWN_KEYS else _META + name if name in _FIGURES else name)
    return list(dict.fromkeys(keys))


def _refuse_unknown(source: Source, scope: Scope, keys: list[str], progress: Progress) -> None:
    newest = list(thread_metadata(source.database.store, scope.rows[:_BATCH])) if keys else []
    for key in keys:
        if any(value_at(metadata, metadata_key(key)) is not ABSENT for metadata in newest):
            continue
        try:
            refuse_unknown_keys(source, [metadata_key(key)], progress)
        except InspectorError as error:
            near = did_you_mean(key, _OWN_KEYS) if "Did you mean" not in str(error) else ""
            raise InspectorError(f"{error}{near or f' You can also group by {listing(_OWN_KEYS)}.'}") from None


def _work_in(
    source: Source, scope: Scope, kind: Kind, keys: list[str], skipped: Skipped, progress: Progress
) -> Iterator[tuple[str, dict[str, Any], Iterable[Work]]]:
    store, needs = source.database.store, frozenset(keys)
    recording, decrypt = store.recording, store.cipher.decrypt
    rows = sorted(scope.rows)  # as they are stored
    for start in range(0, len(rows), _BATCH):
        stop_if_cancelled()
        progress("threads", start, len(rows))
        batch = rows[start : start + _BATCH]
        logs = [None] * len(batch) if recording else store.logs([row.thread_id for row in batch])
        heads = store.headers([Key(r.thread_id, r.ns, r.head_id) for r in batch]) if any(logs) else [None] * len(batch)
        described = thread_metadata(store, batch) if needs.difference(_OWN_KEYS) else repeat({})
        left: list[tuple[ThreadRow, dict[str, Any]]] = []
        for row, log, head, metadata in zip(batch, logs, heads, described, strict=False):
            works = quick_work(log, head, kind, needs, decrypt) if log and head else None
            if works is None:
                left.append((row, metadata))
            else:
                yield row.thread_id, metadata, works
        del logs
        threads = source.database.threads_in_turn(row.thread_id for row, _ in left)
        for done, ((row, metadata), thread) in enumerate(zip(left, threads, strict=True), len(batch) - len(left)):
            progress("threads", start + done, len(rows))
            if thread:
                yield row.thread_id, metadata, _read(source, row.thread_id, thread, kind)
                skipped.add(unreadable_rows(thread))
    yield from ((thread_id, {}, _read(source, thread_id, None, kind)) for thread_id in scope.unsaved)


def _read(source: Source, thread_id: str, thread: Thread | None, kind: Kind) -> Iterator[Work]:
    from inspector.analysis.totals.reading import ThreadWork

    return ThreadWork(thread_id, thread, source.database.store.recording).work(kind)


def _row(
    keys: list[str], of_threads: Sequence[str], place: GroupKey, group: Group, values: dict[tuple[str, str], Any]
) -> dict[str, Any]:
    found: dict[str, Any] = dict(zip(_OF_WORK, place[1:], strict=True))
    for key, text in zip(of_threads, place[0], strict=True):
        found[key] = text if key == "thread" or text is None else _shown(key, values.get((key, text), text))
    is_known = not group.unpriced_calls and (group.priced_calls or not group.model_calls)
    cost = round(group.priced_cost, 10)
    figures = (
        *(group.threads, group.runs, group.failures, group.input_tokens, group.output_tokens),
        *(group.cache_read_tokens, group.cache_write_tokens, cost if is_known else None, cost, group.unpriced_calls),
        *(None if seconds is None else round(seconds, 6) for seconds in group.percentiles()),
        len(group.seconds),
    )
    return {key: found[key] for key in keys} | dict(zip(_FIGURES, figures, strict=True))


def _shown(key: str, value: Any) -> Any:
    from inspector.analysis.secrets.masking import without_credentials

    return without_credentials(value, tuple(key.split(".")))


def _unknown(groups: Groups, prices: PriceList) -> list[str]:
    def of(calls: Counter[str | None]) -> str:
        return f"{count(calls.total(), 'call')} to {listing([name or '' for name, _ in calls.most_common()])}"

    named = Counter[str | None]({name: calls for name, calls in groups.unpriced.items() if name})
    reasons = [f"No price is known for {of(named)}. {prices.advice}"] if named else []
    if nameless := groups.unpriced[None]:
        reasons.append(f"The replies to {count(nameless, 'call')} name no model, so they have no price.")
    if groups.unmetered:
        advice = "A streamed reply may need stream_usage=True."
        reasons.append(f"The replies to {of(groups.unmetered)} report no tokens. {advice}")
    return reasons

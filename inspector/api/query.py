"""SQL over a source's decoded threads, steps, tasks, messages, calls and findings."""

import os
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from typing import TYPE_CHECKING, Any, NamedTuple

from msgspec.structs import asdict

from inspector.analysis.prices.price_list import PriceList
from inspector.api.scope import Scope, scope_of
from inspector.api.selection import EVERY_THREAD, Selector
from inspector.api.source import Source
from inspector.api.tables.schema import SCHEMA, bigint, timestamp
from inspector.export.query.rows import column_names, format_of, plain_rows, write_rows
from inspector.history.summary import summarise
from inspector.history.unreadable import Skipped, unreadable_rows
from inspector.store.protocol import refuse_source
from inspector.support.errors import InspectorError, listing
from inspector.support.extras import how_to_install
from inspector.support.new_file import new_file
from inspector.support.pacing import Progress, counting, unwatched
from inspector.support.scratch import scratch_folder
from inspector.support.units import count, format_size, parse_size

if TYPE_CHECKING:
    from inspector.export.query.engine import Engine

__all__ = ["MEMORY", "Answer", "answering"]

MEMORY = "1GB"
_LEAST_MEMORY = 200_000_000
_BATCH = 300
_OF_A_THREAD = ("steps", "tasks", "messages", "calls")


class Answer(NamedTuple):
    columns: list[str]
    # Worked out as they are taken. There are none if they went to a file.
    rows: Iterator[list[Any]]
    warnings: list[str]
    # How many went to the file.
    written: int | None = None

    def records(self) -> Iterator[dict[str, Any]]:
        return (dict(zip(self.columns, row, strict=True)) for row in self.rows)


@contextmanager
def answering(
    source: Source,
    query: str,
    out: str | None = None,
    force: bool = False,
    selector: Selector = EVERY_THREAD,
    memory: str | int = MEMORY,
    config: str | None = None,
    progress: Progress = unwatched,
) -> Iterator[Answer]:
    """Only the tables that the query reads are built. `out` is there once the block has ended."""
    try:
        from inspector.export.query.engine import Engine
    except ImportError:
        raise InspectorError(f"SQL needs DuckDB. {how_to_install('sql', 'duckdb')}") from None
    limit, kind = _memory(memory), None if out is None else format_of(out)
    with ExitStack() as stack:
        partial = None
        if out is not None:
            refuse_source(source.database.store, os.path.expanduser(out))
            partial = stack.enter_context(new_file(out, force, "Choose another name, or add --force."))
        folder = stack.enter_context(scratch_folder(tempfile.gettempdir(), "lgi-sql-")).path
        engine = stack.enter_context(closing(Engine(folder, SCHEMA, limit, partial)))
        warnings = _build(source, engine, engine.needs(query), selector, config, progress)
        result = engine.run(query)
        with engine.explaining():
            if partial and kind:
                yield Answer(column_names(result), iter(()), warnings, write_rows(result, kind, partial))
            else:
                yield Answer(column_names(result), plain_rows(result), warnings)


def _memory(given: str | int) -> int:
    if (limit := parse_size(str(given))) < _LEAST_MEMORY:
        raise InspectorError(f"DuckDB cannot work in {format_size(limit)}. Give {format_size(_LEAST_MEMORY)} or more.")
    return min(limit, 2**60)


def _build(
    source: Source,
    engine: "Engine",
    needed: dict[str, set[str]],
    selector: Selector,
    config: str | None,
    progress: Progress,
) -> list[str]:
    """Gives what was skipped, or is not known."""
    if not needed:
        return []
    prices = PriceList(config) if "cost" in needed.get("calls", ()) else None
    scope = scope_of(source, None, selector, progress)
    warnings = [selector.nothing_found] if selector and not scope.size else []
    if "threads" in needed:
        engine.add("threads", _threads(source, scope, progress))
    if not needed.keys().isdisjoint(_OF_A_THREAD):
        warnings += _add_each_thread(source, engine, needed, scope, prices, progress)
    if "findings" in needed and scope.size:
        engine.add("findings", _findings(source, selector, progress))
    return warnings


def _threads(source: Source, scope: Scope, progress: Progress) -> Iterator[dict[str, Any]]:
    from inspector.api.threads import records_of

    for start in range(0, len(scope.rows), _BATCH):
        progress("threads", start, len(scope.rows))
        summaries = list(summarise(source.database.store, scope.rows[start : start + _BATCH], previews=False))
        for info in records_of(source, summaries):
            yield asdict(info) | {"created_at": timestamp(info.created_at), "updated_at": timestamp(info.updated_at)}
    for thread_id in scope.unsaved:
        yield {"thread_id": thread_id, "status": "unknown", "next": [], "checkpoints": 0, "metadata": {}}


def _add_each_thread(
    source: Source,
    engine: "Engine",
    needed: dict[str, set[str]],
    scope: Scope,
    prices: PriceList | None,
    progress: Progress,
) -> list[str]:
    from inspector.api.tables.of_thread import ThreadTables

    database, skipped, unpriced = source.database, Skipped(), Counter[str]()
    ids = sorted([*(row.thread_id for row in scope.rows), *scope.unsaved])
    threads = zip(ids, database.threads_in_turn(ids), strict=True)
    for thread_id, thread in counting(threads, len(ids), "decoding threads", progress):
        tables = ThreadTables(thread_id, thread, database.store.recording, prices, unpriced)
        for name in _OF_A_THREAD:
            if name in needed:
                engine.add(name, getattr(tables, name)(needed[name]))
        skipped.add(unreadable_rows(thread) if thread else ())
    warnings = skipped.sentences()
    if prices and unpriced:
        calls = f"{count(unpriced.total(), 'call')} to {listing([name for name, _ in unpriced.most_common()])}"
        warnings.append(f"The cost of {calls} is unknown, so it is NULL, and a sum leaves it out. {prices.advice}")
    return warnings


def _findings(source: Source, selector: Selector, progress: Progress) -> Iterator[dict[str, Any]]:
    from inspector.api.checks import doctor, finding_record

    check = doctor(source, selector=selector, progress=progress)
    for share in check.scan():
        progress("examining, per cent", int(100 * share), 100)
    for finding in check.each:
        yield asdict(finding_record(finding, check.command(finding))) | {"step": bigint(finding.step)}

"""Writing one thread as a database, as JSON or as a page, and a whole source as a database."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from inspector.analysis.finding import Finding
from inspector.api.records import Export
from inspector.api.selection import EVERY_THREAD, Selector, chosen_rows, select_threads
from inspector.api.source import Source
from inspector.api.views import ThreadView
from inspector.export.exporting import export_thread
from inspector.export.whole import export_threads
from inspector.history.database import Database
from inspector.history.thread import Thread
from inspector.store.opening import pass_on_trust
from inspector.support.errors import InspectorError
from inspector.support.pacing import Progress, unwatched
from inspector.support.paths import parse_path
from inspector.support.units import count

if TYPE_CHECKING:
    from inspector.export.placeholders import Placeholders

_DATABASES = (".sqlite", ".sqlite3", ".db")


class Report(NamedTuple):
    """What a page or a JSON document is made of. If `is_redacted`, the thread is a masked copy."""

    thread: ThreadView
    findings: list[Finding]
    is_redacted: bool
    progress: Progress


Format = Callable[[Report], Iterator[bytes]]


def one_to_export(
    source: Source, thread: str | None, selector: Selector, out: str, progress: Progress = unwatched
) -> str | None:
    """The THREAD, or the only one that is selected for a page or a document. None if it takes `export_source`."""
    if thread is None and (not selector or os.path.splitext(out)[1].lower() in _DATABASES):
        return None
    if (rows := chosen_rows(source, thread, selector, progress)) is None:
        return thread
    if len(rows) == 1:
        return rows[0].thread_id
    several = f"{count(len(rows), 'thread')} are selected, and many can only go to a database. End {out} with .sqlite."
    raise InspectorError(several if rows else f"{selector.nothing_found} Nothing was written.")


def export_source(
    source: Source,
    out: str,
    redact: bool = False,
    redact_paths: Sequence[str] = (),
    force: bool = False,
    progress: Progress = unwatched,
    redact_text: Sequence[str] = (),
    selector: Selector = EVERY_THREAD,
) -> Export:
    if os.path.splitext(out)[1].lower() not in _DATABASES:
        raise InspectorError(f"Many threads can only go to a database. Name one thread, or end {out} with .sqlite.")
    database, paths = source.database, [parse_path(path) for path in redact_paths]
    ids = sorted(row.thread_id for row in select_threads(source, selector, progress=progress))
    if selector and not ids:
        raise InspectorError(f"{selector.nothing_found} Nothing was written.")
    counts = export_threads(
        database,
        ids,
        out,
        paths if redact or paths or redact_text else None,
        force,
        progress,
        _placeholders(redact_text),
        with_memory=not selector,  # the Store is everybody's, so it does not go with one tenant's threads
    )
    pass_on_trust(database.store, out)
    return Export(out, *counts)


def export(
    thread: ThreadView,
    out: str,
    page: Format,
    redact: bool = False,
    redact_paths: Sequence[str] = (),
    force: bool = False,
    progress: Progress = unwatched,
    redact_text: Sequence[str] = (),
) -> Export:
    """The end of `out` chooses the format. A page is drawn by `render`, which is above this, so it is passed in."""
    from inspector.api.thread_document import thread_document

    formats: dict[str, Format] = {".json": thread_document, ".html": page, ".htm": page}
    paths = [parse_path(path) for path in redact_paths]
    extension = os.path.splitext(out)[1].lower()
    if extension not in (*formats, *_DATABASES):
        raise InspectorError(f"lgi cannot tell a format from the name {out}. End it with .sqlite, .json or .html.")
    is_redacted = redact or bool(paths or redact_text)

    def report(database: Database, history: Thread, findings: list[Finding]) -> Iterable[bytes]:
        return formats[extension](Report(ThreadView(database, history), findings, is_redacted, progress))

    masked, drawn = paths if is_redacted else None, report if extension in formats else None
    counts = export_thread(
        thread.database, thread.history, out, drawn, masked, force, progress, _placeholders(redact_text)
    )
    if drawn is None:
        pass_on_trust(thread.database.store, out)
    return Export(out, *counts)


def kinds_left_in(redact_text: Sequence[str]) -> list[str]:
    """The kinds of personal data that lgi can mask, and was not asked to."""
    from inspector.export.placeholders import Placeholders

    return Placeholders(redact_text).other_kinds


def _placeholders(patterns: Sequence[str]) -> "Placeholders | None":
    if not patterns:
        return None
    from inspector.export.placeholders import Placeholders

    return Placeholders(patterns)

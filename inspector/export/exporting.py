"""Writing one thread to a file, whole or not at all, with its secrets masked if that is asked."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from typing import NamedTuple

from inspector.analysis.doctor.run import Doctor
from inspector.analysis.finding import Finding
from inspector.analysis.provenance.recorded import RecordedValues
from inspector.analysis.secrets.detection import secrets_in
from inspector.export.redaction import Redaction
from inspector.export.thread_copy import copy_thread
from inspector.history.database import Database
from inspector.history.reported import copy_warnings
from inspector.history.thread import Thread
from inspector.store.opening import open_copy
from inspector.store.protocol import refuse_source
from inspector.store.recorded import skipped_warning
from inspector.support.new_file import new_file
from inspector.support.pacing import Progress
from inspector.support.paths import Path

# Makes a document of a thread and its findings.
Document = Callable[[Database, Thread, list[Finding]], Iterable[bytes]]


class Exported(NamedTuple):
    secrets: int
    masked: int
    warnings: list[str]
    store_items: int = 0


def export_thread(
    database: Database,
    thread: Thread,
    out: str,
    document: Document | None,
    redact: Sequence[Path] | None,
    replace: bool,
    progress: Progress,
) -> Exported:
    """With no `document`, it is a database. `redact` is None to mask nothing, or else the paths to mask as well."""
    refuse_source(database.store, out)
    with new_file(out, replace, advice="Choose another name, or add --force to replace it.") as partial:
        recorded = RecordedValues.of(database.store.recording, thread)
        secrets = list(secrets_in(thread, recorded))
        redaction = None if redact is None else Redaction(thread, recorded, secrets, redact, strict=document is None)
        rows, skipped = (recorded.rows, recorded.skipped) if recorded else (None, 0)
        if document is None:
            skipped = copy_thread(database.store, thread, partial, redaction, progress, rows)
        elif redaction is None:
            _write(partial, document(database, thread, _findings(database, thread)))
        else:
            # The report is made from a redacted copy, so that no preview or word diff can hold part of a secret.
            skipped = copy_thread(database.store, thread, f"{partial}.sqlite", redaction, progress, rows)
            found = [finding for finding in _findings(database, thread) if finding.rule == "secret"] if secrets else []
            with closing(open_copy(f"{partial}.sqlite", database.store)) as store:
                masked = Database(store)
                copy = masked.thread(thread.id)
                _write(partial, document(masked, copy, [*found, *_findings(masked, copy)]))
    distinct = len({secret.text for secret in secrets})
    rebuilt = [] if document or database.store.capabilities.stored_rows else copy_warnings(thread)
    return Exported(distinct, redaction.count if redaction else 0, [*skipped_warning(skipped), *rebuilt])


def _write(path: str, chunks: Iterable[bytes]) -> None:
    with open(path, "wb") as file:
        file.writelines(chunks)


def _findings(database: Database, thread: Thread) -> list[Finding]:
    return Doctor(database, thread.id).run().findings

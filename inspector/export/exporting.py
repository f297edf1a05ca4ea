"""Writing one thread to a file, whole or not at all, with its secrets masked if that is asked."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from typing import TYPE_CHECKING, NamedTuple

from msgspec import structs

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
from inspector.store.renaming import rename_threads
from inspector.support.errors import listing
from inspector.support.new_file import new_file
from inspector.support.pacing import Progress
from inspector.support.paths import Path
from inspector.support.units import count

if TYPE_CHECKING:
    from inspector.export.placeholders import Placeholders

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
    placeholders: "Placeholders | None" = None,
) -> Exported:
    """With no `document`, it is a database. `redact` is None to mask nothing, or else the paths to mask as well."""
    refuse_source(database.store, out)
    with new_file(out, replace, advice="Choose another name, or add --force to replace it.") as partial:
        recorded = RecordedValues.of(database.store.recording, thread)
        secrets = list(secrets_in(thread, recorded))
        redaction = (
            None
            if redact is None
            else Redaction(thread, recorded, secrets, redact, strict=document is None, placeholders=placeholders)
        )
        rows, skipped = (recorded.rows, recorded.skipped) if recorded else (None, 0)
        renamed: dict[str, str] = {}
        if document is None:
            skipped = copy_thread(database.store, thread, partial, redaction, progress, rows)
            renamed = mask_thread_ids(partial, placeholders)
        elif redaction is None:
            _write(partial, document(database, thread, _findings(database, thread)))
        else:
            # The report is made from a redacted copy, so that no preview or word diff can hold part of a secret.
            skipped = copy_thread(database.store, thread, f"{partial}.sqlite", redaction, progress, rows)
            found = [finding for finding in _findings(database, thread) if finding.rule == "secret"] if secrets else []
            renamed = mask_thread_ids(f"{partial}.sqlite", placeholders)
            found = [_masked(finding, placeholders) for finding in found] if placeholders else found
            with closing(open_copy(f"{partial}.sqlite", database.store)) as store:
                masked = Database(store)
                copy = masked.thread(renamed.get(thread.id, thread.id))
                _write(partial, document(masked, copy, [*found, *_findings(masked, copy)]))
    distinct = len({secret.text for secret in secrets})
    rebuilt = [] if document or database.store.capabilities.stored_rows else copy_warnings(thread)
    exported = Exported(distinct, redaction.count if redaction else 0, [*skipped_warning(skipped), *rebuilt])
    return with_placeholders(exported, placeholders, renamed)


def mask_thread_ids(path: str, placeholders: "Placeholders | None") -> dict[str, str]:
    """A thread is often named after a phone number or an address."""
    return rename_threads(path, placeholders.name) if placeholders else {}


def with_placeholders(exported: Exported, placeholders: "Placeholders | None", renamed: dict[str, str]) -> Exported:
    if placeholders is None:
        return exported
    warnings = [*exported.warnings, *placeholders.warnings()]
    if renamed:
        warnings.append(f"{count(len(renamed), 'thread id')} matched too, and became {listing([*renamed.values()])}.")
    return exported._replace(masked=exported.masked + placeholders.count, warnings=warnings)


def _masked(finding: Finding, placeholders: "Placeholders") -> Finding:
    """One about a secret is of the original thread."""
    path = tuple(placeholders.name(part) if isinstance(part, str) else part for part in finding.path)
    thread_id = placeholders.name(finding.thread_id or "")
    key = finding.key and finding.key._replace(thread_id=thread_id)
    # A key that was cut short no longer matches.
    message = "This step holds what looks like a credential." if "…" in finding.message else finding.message
    message = placeholders.name(message)
    return structs.replace(finding, message=message, thread_id=thread_id, key=key, path=path, cause=None)


def _write(path: str, chunks: Iterable[bytes]) -> None:
    with open(path, "wb") as file:
        file.writelines(chunks)


def _findings(database: Database, thread: Thread) -> list[Finding]:
    return Doctor(database, thread.id).run().findings

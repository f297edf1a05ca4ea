"""Choosing the format, and writing the file whole or not at all."""

import os
from collections.abc import Sequence
from contextlib import closing
from typing import NamedTuple

from inspector.analysis.doctor.run import Doctor
from inspector.analysis.finding import Finding
from inspector.analysis.secrets.detection import secrets_in
from inspector.export.json_report import write_json
from inspector.export.page import write_page
from inspector.export.redaction import Redaction
from inspector.export.thread_copy import copy_thread
from inspector.history.database import Database
from inspector.history.thread import Thread
from inspector.store.opening import open_copy
from inspector.store.protocol import refuse_source
from inspector.support.errors import InspectorError
from inspector.support.new_file import new_file
from inspector.support.pacing import Progress
from inspector.support.paths import Path

_REPORTS = {".json": write_json, ".html": write_page, ".htm": write_page}
_DATABASES = (".sqlite", ".sqlite3", ".db")


class Exported(NamedTuple):
    secrets: int
    masked: int


def export_thread(
    database: Database, thread: Thread, out: str, redact: Sequence[Path] | None, replace: bool, progress: Progress
) -> Exported:
    """`redact` is None to mask nothing, and otherwise the paths to mask as well as the secrets."""
    extension = os.path.splitext(out)[1].lower()
    if extension not in (*_REPORTS, *_DATABASES):
        raise InspectorError(f"lgi cannot tell a format from the name {out}. End it with .sqlite, .json or .html.")
    refuse_source(database.store, out)
    with new_file(out, replace, advice="Choose another name, or add --force to replace it.") as partial:
        secrets = list(secrets_in(thread))
        redaction = None if redact is None else Redaction(thread, secrets, redact, strict=extension in _DATABASES)
        if extension in _DATABASES:
            copy_thread(database.store, thread, partial, redaction.rewrite if redaction else None, progress)
        elif redaction is None:
            _REPORTS[extension](partial, thread, _findings(database, thread), False, progress)
        else:
            # The report is made from a redacted copy, so that no preview or word diff can hold part of a secret.
            copy_thread(database.store, thread, f"{partial}.sqlite", redaction.rewrite, progress)
            found = [finding for finding in _findings(database, thread) if finding.rule == "secret"] if secrets else []
            with closing(open_copy(f"{partial}.sqlite", database.store)) as store:
                masked = Database(store)
                copy = masked.thread(thread.id)
                _REPORTS[extension](partial, copy, [*found, *_findings(masked, copy)], True, progress)
    return Exported(len({secret.text for secret in secrets}), redaction.count if redaction else 0)


def _findings(database: Database, thread: Thread) -> list[Finding]:
    return Doctor(database, thread.id).run().findings

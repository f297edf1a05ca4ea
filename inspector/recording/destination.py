"""Where a new recording goes, and which old ones make room for it."""

import os
import re
import sqlite3
import time
from collections.abc import Sequence
from contextlib import closing, suppress
from datetime import UTC, datetime
from pathlib import Path

from inspector.inprocess.recording.file import RecordingFile, create
from inspector.inprocess.recording.format import INCOMPLETE_SUFFIX
from inspector.inprocess.recording.masking import Masker
from inspector.store import trust
from inspector.store.opening import open_store
from inspector.store.recordings_folder import entries_in, recordings_folder
from inspector.store.sqlite.copy import fold_log
from inspector.support.errors import InspectorError

KEPT = 20
_SIDE_FILES = ("-wal", "-shm", "-journal")
# One that still has a log, and was written to this recently, is taken to be in use.
_IN_USE_SECONDS = 24 * 3600


class Destination:
    """With no `out`, it is a file in the project's `.lgi` that is named after `title`. Nothing is written yet."""

    def __init__(self, out: str | None, title: str) -> None:
        self.is_named = out is not None
        self._folder = recordings_folder()
        self._title = re.sub(r"[^A-Za-z0-9_]+", "-", title).strip("-")[:60]
        self.path = self._own_path("sqlite") if out is None else os.path.abspath(os.path.expanduser(out))
        self.typed = out if out is not None else os.path.relpath(self.path)
        if out is not None and (os.path.isdir(self.path) or not os.path.basename(out)):
            raise InspectorError(f"'{out}' is not a file name. Give the name of a new file.")

    def create(self, command: Sequence[str], may_exist: bool = False, is_last: bool = True) -> None:
        """With `may_exist`, a recording that is already there is added to. `is_last` makes a named one `@last`."""
        try:
            if not self.is_named:
                self._make_folder()
            if may_exist and (started_at := self._started_at()) is not None:
                is_ours = trust.is_made_here(self.path, started_at)  # adding to another's does not make it ours
                RecordingFile(self.path).mark_resumed()
            else:
                self._refuse_what_is_there()
                started_at, is_ours = create(self.path, Masker().command(command)), True
        except (OSError, sqlite3.Error) as error:
            cause = error.strerror if isinstance(error, OSError) else error
            raise InspectorError(f"Cannot record into {self.typed}: {cause}. Name a file in another folder.") from None
        trust.note_start(self.path, started_at) if is_ours else trust.forget(self.path)
        # So that @last is never an older one. A project with no such folder is not given one for this.
        if is_last and self.is_named and self._folder.is_dir():
            with suppress(OSError):
                Path(self._own_path("link")).write_bytes(os.fsencode(self.path))

    def end(self, exit_status: int | None) -> None:
        with closing(RecordingFile(self.path)) as file:
            file.mark_ended(exit_status)
        fold_log(self.path)  # or whoever closes it last would change it
        trust.note_end(self.path)

    def discard(self) -> None:
        """Never a file that the user named."""
        if not self.is_named:
            _remove(self.path)

    def make_room(self) -> None:
        entries = entries_in(self._folder)
        for suffix in (".sqlite", ".link"):
            for old in [entry for entry in entries if entry.suffix == suffix][KEPT:]:
                with suppress(OSError):
                    log = f"{old}-wal"
                    if not os.path.exists(log) or os.path.getmtime(log) < time.time() - _IN_USE_SECONDS:
                        _remove(str(old))

    def _own_path(self, suffix: str) -> str:
        return str(self._folder / f"{datetime.now(UTC):%Y%m%d-%H%M%S-%f}Z-{self._title}.{suffix}")

    def _make_folder(self) -> None:
        self._folder.mkdir(0o700, exist_ok=True)
        self._folder.chmod(0o700)
        with suppress(FileExistsError), open(self._folder / ".gitignore", "x") as ignored:
            ignored.write("*\n")

    def _started_at(self) -> float | None:
        """None if there is no recording there."""
        if not os.path.isfile(self.path):
            return None
        try:
            with closing(open_store(self.path)) as store:
                return store.recording.info().started_at if store.recording else None
        except InspectorError:
            return None

    def _refuse_what_is_there(self) -> None:
        if os.path.lexists(self.path):
            raise InspectorError(f"{self.typed} already exists. Choose another name, or remove it first.")
        for suffix in _SIDE_FILES:  # SQLite would apply another database's log to the new file
            if os.path.isfile(self.path + suffix) and os.path.getsize(self.path + suffix):
                raise InspectorError(f"{self.typed}{suffix} is in the way. Choose another name, or remove it first.")
        with suppress(FileNotFoundError):
            os.remove(self.path + INCOMPLETE_SUFFIX)


def _remove(path: str) -> None:
    trust.forget(path)
    for suffix in ("", *_SIDE_FILES, INCOMPLETE_SUFFIX):
        with suppress(OSError):
            os.remove(path + suffix)

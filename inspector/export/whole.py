"""Writing a source to one file for LangGraph's SQLite saver and Store, with its secrets masked if that is asked."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from inspector.analysis.provenance.recorded import RecordedValues
from inspector.analysis.secrets.detection import secrets_in
from inspector.export.exporting import Exported, mask_thread_ids, with_placeholders
from inspector.export.long_term import MemoryCopy
from inspector.export.redaction import CannotRedact, Redaction
from inspector.history.database import Database
from inspector.history.reported import CopyLimits
from inspector.history.thread import Thread
from inspector.store.protocol import Store, refuse_source
from inspector.store.recorded import RecordedRows, skipped_warning
from inspector.store.sqlite.recording_copy import RecordingCopy
from inspector.store.writer import SqliteWriter
from inspector.support.errors import InspectorError, listing
from inspector.support.keys import Key
from inspector.support.new_file import new_file
from inspector.support.pacing import Progress, counting
from inspector.support.paths import Path, format_path
from inspector.support.units import count

if TYPE_CHECKING:
    from inspector.export.placeholders import Placeholders

_BATCH_BYTES = 32_000_000
_BATCH_ROWS = 2000


def export_threads(
    database: Database,
    ids: Sequence[str],
    out: str,
    redact: Sequence[Path] | None,
    replace: bool,
    progress: Progress,
    placeholders: "Placeholders | None" = None,
    with_memory: bool = True,
) -> Exported:
    """`redact` is None to mask nothing, or else the paths to mask as well. A bad row costs only itself."""
    refuse_source(database.store, out)
    with new_file(out, replace, advice="Choose another name, or add --force to replace it.") as partial:
        copy = _Copying(database.store, partial, redact, bool(ids), placeholders)
        if with_memory:
            copy.open_memory(progress)
        for thread in counting(database.threads_in_turn(ids), len(ids), "threads", progress):
            if thread:
                copy.add(thread)
            database.forget()
        return copy.finish()


class _Copying:
    """It stands for the masks of whichever thread is being copied."""

    def __init__(
        self,
        store: Store,
        path: str,
        redact: Sequence[Path] | None,
        has_threads: bool,
        placeholders: "Placeholders | None",
    ) -> None:
        self._store, self._path, self._paths, self._placeholders = store, path, redact, placeholders
        rewrite = None if redact is None else self.rewrite
        # A source may have long-term memory, and no table of checkpoints to copy the layout of.
        self._copy = store.copy_to(path, False, rewrite) if has_threads else SqliteWriter(store, path, None)
        self._tables: RecordingCopy | None = None
        self._redaction: Redaction | None = None
        self._unseen = set(redact or ())
        self._waiting: list[Key] = []
        self._weight = self._copied = self._masked = 0
        self._secrets: set[str] = set()
        self._limits = None if store.capabilities.stored_rows else CopyLimits()
        self._lost: dict[Key, str] = {}
        self._refused: dict[str, str] = {}
        self._memory: MemoryCopy | None = None
        self._memory_failure = ""

    def open_memory(self, progress: Progress) -> None:
        try:
            if (memory := self._store.long_term_memory) and memory.holds():
                self._memory = MemoryCopy(memory, progress, self._placeholders)
        except InspectorError as error:
            self._memory_failure = f"The Store is left out: {error}"
        if self._memory and self._paths is not None:
            self._memory.look_for_secrets()

    def add(self, thread: Thread) -> None:
        recorded = RecordedValues.of(self._store.recording, thread)
        secrets = list(secrets_in(thread, recorded))
        self._secrets.update(secret.text for secret in secrets)
        if self._limits:
            self._limits.add(thread)
        if self._paths is None:
            self._take(thread, recorded.rows if recorded else None)
            return
        own, of_items = {secret.text for secret in secrets}, self._memory.first_secrets if self._memory else {}
        shared = [secret for text, secret in of_items.items() if text not in own]
        secrets += shared
        self._redaction = Redaction(
            thread, recorded, secrets, self._paths, strict=True, may_lack_paths=True, placeholders=self._placeholders
        )
        self._unseen &= set(self._redaction.unseen)
        self._masked += self._redaction.count - len(shared)
        try:
            self._take(thread, recorded.rows if recorded else None)
            self._flush()
        except CannotRedact as refusal:
            self._refused[thread.id] = str(refusal)

    def finish(self) -> Exported:
        self._flush()
        if self._unseen:
            raise InspectorError(f"No thread has {format_path(min(self._unseen, key=str))}. Check the path.")
        warnings = skipped_warning(self._tables.skipped if self._tables else 0)
        for thread_id, why in list(self._refused.items())[:1]:
            left_out = f"{count(len(self._refused), 'thread')} left out, in whole or in part"
            warnings.append(f"{left_out}: {listing(list(self._refused))}. In '{thread_id}': {why}")
        for key, why in list(self._lost.items())[:1]:
            threads = listing(list(dict.fromkeys(each.thread_id for each in self._lost)))
            warnings.append(
                f"{count(len(self._lost), 'checkpoint')} of {threads} could not be copied, so do not resume there. "
                f"One is {key.checkpoint_id}: {why}."
            )
        warnings += self._limits.warnings() if self._limits and self._copied else ()
        self._copy.finish()
        renamed = mask_thread_ids(self._path, self._placeholders)
        items = self._add_memory(warnings)
        if not self._copied and (not items or self._lost or self._refused):
            raise InspectorError(" ".join([*(warnings or ["There is no thread to copy."]), "Nothing was written."]))
        return with_placeholders(
            Exported(len(self._secrets), self._masked, warnings, items), self._placeholders, renamed
        )

    def _add_memory(self, warnings: list[str]) -> int:
        warnings += filter(None, [self._memory_failure])
        if (copy := self._memory) is None:
            return 0
        if self._paths is not None and (unshared := len(copy.secrets) - len(copy.first_secrets)):
            warnings.append(f"{count(unshared, 'secret')} of the Store's may stand unmasked in a thread's prose.")
        if self._paths:
            warnings.append("The Store is left out, since a path names a channel, and not what to mask in an item.")
            return 0
        items = copy.write(self._path, None if self._paths is None else self._secrets)
        self._masked += 0 if self._paths is None else len(copy.secrets - self._secrets)
        self._secrets |= copy.secrets
        warnings += copy.warnings()
        return items

    def rewrite(self, column: str, tag: str | None, blob: bytes) -> bytes:
        return self._masks.rewrite(column, tag, blob)

    def text(self, text: str, name: str | None) -> str:
        return self._masks.text(text, name)

    def recorded(self, use: str, tag: str | None, blob: bytes) -> bytes:
        return self._masks.recorded(use, tag, blob)

    @property
    def _masks(self) -> Redaction:
        assert self._redaction is not None
        return self._redaction

    def _take(self, thread: Thread, rows: RecordedRows | None) -> None:
        written = thread.write_sizes()
        for key in sorted({*thread.oldest_first(), *written}):
            self._waiting.append(key)
            self._weight += written.get(key, 0) + (thread.link(key).size if key in thread else 0)
            if self._weight > _BATCH_BYTES or len(self._waiting) == _BATCH_ROWS:
                self._flush()
        if recording := self._store.recording:
            masks = None if self._paths is None else self
            cipher = self._store.cipher
            self._tables = self._tables or RecordingCopy(recording.info(), recording.reach(), cipher, self._path, masks)
            self._tables.add(rows or recording.rows(thread.id))

    def _flush(self) -> None:
        keys, self._waiting, self._weight = self._waiting, [], 0
        lost = self._copy.add(keys) if keys else {}
        self._lost |= lost
        self._copied += len(keys) - len(lost)

"""Part of a thread as a test's fixture: with no secret, no folder of this machine, and no word of how it was run."""

from collections.abc import Collection, Sequence

import msgspec
from msgspec.structs import replace

from inspector.analysis.provenance.recorded import RecordedValues
from inspector.analysis.secrets.detection import secrets_in
from inspector.codec.blobs import encrypt_with_environment_key, read_blob
from inspector.codec.plain import to_plain
from inspector.codec.value import Value
from inspector.export.machine_paths import PathSwap
from inspector.export.redaction import Redaction
from inspector.history.thread import Thread
from inspector.store.protocol import Store
from inspector.store.recorded import RecordedRows
from inspector.store.sqlite.own_files import shrink
from inspector.store.sqlite.recording_copy import RecordingCopy
from inspector.support.errors import InspectorError
from inspector.support.keys import Key
from inspector.support.pacing import Progress
from inspector.support.paths import Path

_KEYS_AT_ONCE = 50
_TRACEBACK = ("traceback", "frames")


def write_fixture(
    store: Store, thread: Thread, keys: Collection[Key], path: str, redact: Sequence[Path], swap: PathSwap,
    progress: Progress,
) -> int:  # fmt: skip
    """Gives how many values were masked. Secrets are looked for in the whole thread, which may show what one is."""
    recorded = RecordedValues.of(store.recording, thread)
    redaction = Redaction(thread, recorded, list(secrets_in(thread, recorded)), redact, strict=True)
    rows = _rows_of(recorded.rows, keys) if recorded else None
    _copy(store, sorted(keys), path, _Masks(redaction, swap), rows, progress)
    shrink(path)
    return redaction.count


def write_local_copy(store: Store, thread: Thread, path: str, swap: PathSwap) -> None:
    """Of a fixture, with this machine's folders in it."""
    rows = store.recording.rows(thread.id) if store.recording else None
    _copy(store, thread.oldest_first(), path, swap, rows, lambda *_: None)


def _copy(
    store: Store, keys: list[Key], path: str, masks: "_Masks | PathSwap", rows: RecordedRows | None, progress: Progress
) -> None:
    copy = store.copy_to(path, other_tables=False, rewrite=masks.rewrite)
    for start in range(0, len(keys), _KEYS_AT_ONCE):
        progress("copying", start, len(keys))
        for key, why in copy.add(keys[start : start + _KEYS_AT_ONCE]).items():
            raise InspectorError(f"The checkpoint {key.checkpoint_id} cannot be copied: {why}. Choose a later step.")
    if (recording := store.recording) and rows:
        info = replace(recording.info(), command=None, problem=None)
        RecordingCopy(info, recording.reach(), store.cipher, path, masks).add(rows)
    copy.finish()


def _rows_of(rows: RecordedRows, keys: Collection[Key]) -> RecordedRows:
    attempts = [each for each in rows.attempts if Key(each.thread_id, each.checkpoint_ns, each.checkpoint_id) in keys]
    attempt_ids, invocation_ids = ({getattr(a, name) for a in attempts} for name in ("attempt_id", "invocation_id"))
    ids = {key.checkpoint_id for key in keys}
    invocations = [
        replace(each, process_value=None, graph_value=None)
        for each in rows.invocations
        if each.invocation_id in invocation_ids or each.last_checkpoint_id in ids
    ]
    threads = [replace(each, saver=None) for each in rows.threads]
    calls = [each for each in rows.calls if each.attempt_id in attempt_ids]
    return RecordedRows(rows.thread_id, threads, invocations, attempts, calls)


class _Masks:
    def __init__(self, redaction: Redaction, swap: PathSwap) -> None:
        self._redaction, self._swap = redaction, swap

    def text(self, text: str, name: str | None) -> str:
        return self._redaction.text(text, name)

    def rewrite(self, column: str, tag: str | None, blob: bytes) -> bytes:
        return self._swap.rewrite(column, tag, self._redaction.rewrite(column, tag, blob))

    def recorded(self, use: str, tag: str | None, blob: bytes) -> bytes:
        masked = self._redaction.recorded(use, tag, blob)
        if use == "error":
            masked = msgspec.json.encode(_without_traceback(read_blob(tag, masked)))
            masked = encrypt_with_environment_key(masked) if tag and "+" in tag else masked
        return self._swap.rewrite(use, tag, masked)


def _without_traceback(error: Value) -> dict[str, object]:
    return {name: to_plain(field) for name, field in error.fields.items() if name not in _TRACEBACK}

"""One thread as a database of its own."""

from contextlib import closing
from typing import TYPE_CHECKING

from inspector.history.thread import Thread
from inspector.store.opening import open_copy
from inspector.store.protocol import Store
from inspector.store.recorded import RecordedRows
from inspector.store.sqlite.recording_copy import RecordingCopy
from inspector.support.errors import InspectorError
from inspector.support.pacing import Progress

if TYPE_CHECKING:
    from inspector.export.redaction import Redaction

_BATCH_BYTES = 32_000_000


def copy_thread(
    store: Store,
    thread: Thread,
    path: str,
    redaction: "Redaction | None",
    progress: Progress,
    recorded: RecordedRows | None = None,
) -> int:
    """Orphaned writes come too, since they are evidence. Gives how many of a recording's rows were skipped.

    `recorded` is the rows that `redaction` was made for: a running program may have added others since.
    """
    keys = sorted({*thread.oldest_first(), *thread.write_sizes()})
    largest = max(link.size for tree in thread.trees.values() for link in tree.links.values())
    batch = max(min(_BATCH_BYTES // (largest + 1), 1000), 1)
    copy = store.copy_to(path, other_tables=False, rewrite=redaction.rewrite if redaction else None)
    for start in range(0, len(keys), batch):
        progress("copying", start, len(keys))
        if lost := copy.add(keys[start : start + batch]):
            key, why = next(iter(lost.items()))
            raise InspectorError(
                f"The thread cannot be copied whole, because of the checkpoint {key.checkpoint_id}: {why}. "
                "An export to .json or .html labels what cannot be read, and `lgi compact` leaves it out."
            )
    skipped = 0
    if recording := store.recording:
        tables = RecordingCopy(recording.info(), recording.reach(), store.cipher, path, redaction)
        tables.add(recorded or recording.rows(thread.id))
        skipped = tables.skipped
    copy.finish()
    with closing(open_copy(path, store)) as new:
        if len(new.links(thread.id)) < sum(len(tree.ids) for tree in thread.trees.values()):
            raise InspectorError(
                f"Checkpoints of the thread '{thread.id}' were deleted while it was copied. Try again."
            )
    return skipped

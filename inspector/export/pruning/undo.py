"""Putting a backup's rows back, into threads that may have moved on or been deleted since."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from inspector.export.heads import exact_fingerprint
from inspector.export.pruning.plan import MOST_BYTES, Left
from inspector.history.database import Database
from inspector.store.backup import Backup, Part, SavedPart
from inspector.store.editing import Contended, Editor, Rows
from inspector.support.cancel import stop_if_cancelled
from inspector.support.errors import InspectorError
from inspector.support.pacing import Progress

_MOST_PARTS = 50


@dataclass
class Restored:
    threads: set[str] = field(default_factory=set)
    checkpoints: int = 0
    rows: int = 0
    # Those that were there already.
    rows_present: int = 0
    left: dict[str, Left] = field(default_factory=dict)
    # Parts that hold a recording's values, and cannot be read.
    damaged_values: int = 0


class _Refused(Exception):
    """Rolls a transaction back for one thread's sake."""

    def __init__(self, part_id: int, left: Left) -> None:
        self.part_id, self.left = part_id, left


def belongs_to(backup: Backup, editor: Editor) -> bool:
    """To that database, to a copy of it, or to it under another name. One that has no rows belongs anywhere."""
    places = [place for _, place in backup.origins()]
    return backup.kind == editor.kind and (
        not places or editor.place() in places or bool(editor.present(backup.witnesses()))
    )


def origin_of(backup: Backup) -> str:
    return next((source for source, _ in reversed(backup.origins())), f"a {backup.kind} database")


def restore(backup: Backup, parts: Sequence[SavedPart], editor: Editor, progress: Progress) -> Restored:
    """`parts` are in the reverse order of their deletion, so that a thread is whole after each."""
    report, done = Restored(), 0
    for batch in _batches(parts):
        stop_if_cancelled()
        progress("restoring", done, len(parts))
        done += len(batch)
        loaded = []
        for saved in batch:
            thread_id = saved.part.thread_id
            if thread_id in report.left:  # its older rows may need those that did not go back
                continue
            if (tables := backup.rows(saved)) is not None:
                loaded.append((saved, tables))
            elif thread_id is None:
                report.damaged_values += 1
            else:
                report.left[thread_id] = Left("damaged")
        waiting = deque([loaded])
        while waiting:
            waiting += _put_back(waiting.popleft(), editor, report)
    return report


_Loaded = list[tuple[SavedPart, list[Rows]]]


def _put_back(loaded: _Loaded, editor: Editor, report: Restored) -> list[_Loaded]:
    """In one transaction. Gives what is to be tried again."""
    if not loaded:
        return []
    left: dict[str, Left] = {}
    try:
        with editor.transaction() as store:
            ids = [saved.part.thread_id for saved, _ in loaded if saved.part.thread_id is not None]
            stamps = editor.stamps(ids)
            anchored = editor.present([saved.part.head for saved, _ in loaded if saved.part.head])
            taken, watched = [], []
            for saved, tables in loaded:
                part = saved.part
                if part.head and part.head not in anchored:
                    verdict = _judge(part, tables, Database(store), editor)
                    if isinstance(verdict, Left):
                        left[part.head.thread_id] = verdict
                        continue
                    watched += [(saved, verdict)] if verdict else []
                taken += tables
            gained = editor.insert(taken)
            for saved, before in watched:
                if exact_fingerprint(Database(store).thread(saved.part.thread_id or "")) != before:
                    raise _Refused(saved.part_id, Left("restarted"))
            changed = {thread_id for thread_id, stamp in editor.stamps(ids).items() if stamp != stamps.get(thread_id)}
    except _Refused as refusal:
        refused = next(saved for saved, _ in loaded if saved.part_id == refusal.part_id)
        report.left[refused.part.thread_id or ""] = refusal.left
        return [[each for each in loaded if each[0] is not refused]]
    except Contended:
        if len(loaded) > 1:
            return [[each] for each in loaded]
        if loaded[0][0].part.thread_id is None:
            raise InspectorError("The database is busy. Try again.") from None
        report.left[loaded[0][0].part.thread_id] = Left("moved")
        return []
    report.left |= left
    report.threads |= changed
    report.checkpoints += gained.get("checkpoints", 0)
    report.rows += sum(gained.values())
    report.rows_present += sum(len(rows.rows) for rows in taken) - sum(gained.values())
    return []


def _judge(part: Part, tables: list[Rows], database: Database, editor: Editor) -> Left | bytes | None:
    """Of a thread that no longer has the head that it had. Bytes are a fingerprint that the rows must not change."""
    assert part.head is not None
    thread = database.thread_if_present(part.head.thread_id)
    if thread is None:
        # Old steps alone would be taken for the thread, and its deletion may have been a user's wish.
        return None if part.is_last else Left("deleted")
    first = thread.key(thread.top, thread.trees[thread.top].ids[0])
    if thread.head().checkpoint_id < part.head.checkpoint_id:
        return None if part.is_last else Left("deleted")  # only older steps are there, as after an earlier undo
    if thread.link(first).parent_id or first.checkpoint_id < part.head.checkpoint_id:
        return None  # the same history, which a later prune has cut
    if not part.is_last:
        return Left("deleted")
    return Left("restarted") if editor.would_clash(tables) else exact_fingerprint(thread)


def _batches(parts: Sequence[SavedPart]) -> Iterator[list[SavedPart]]:
    """No thread comes twice in one, since a part is judged by what the one before has put back."""
    batch: dict[str | None, SavedPart] = {}
    size = 0
    for saved in parts:
        if batch and (saved.part.thread_id in batch or size + saved.bytes > MOST_BYTES or len(batch) == _MOST_PARTS):
            yield list(batch.values())
            batch, size = {}, 0
        batch[saved.part.thread_id] = saved
        size += saved.bytes
    if batch:
        yield list(batch.values())

"""Deleting old checkpoints from the source itself, and putting them back. No other use case changes a source."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from datetime import timedelta
from fnmatch import fnmatchcase

from inspector.api.records import Pruning, RecordingKept, Restoration, SkippedThread
from inspector.api.selection import EVERY_THREAD, Selector, select_threads
from inspector.api.source import Source
from inspector.export.pruning import run
from inspector.export.pruning.plan import Left
from inspector.export.pruning.undo import belongs_to, origin_of, restore
from inspector.export.retention import Policy, how_many_to_keep
from inspector.store.backup import Backup
from inspector.store.editing import Editor
from inspector.store.protocol import Store, ThreadRow
from inspector.support.ages import cutoff_of
from inspector.support.errors import InspectorError, did_you_mean, listing
from inspector.support.keys import Key
from inspector.support.pacing import Progress, unwatched
from inspector.support.shell import shell_line
from inspector.support.times import iso_time
from inspector.support.units import count

_WITNESSES = 100
_BARE_M = re.compile(r"([\d.]+)\s*([mM])(?![A-Za-z])")
_WHY = {
    "running": "that may be running, with work left and a fresh checkpoint",
    "moved": "that the application wrote to meanwhile",
    "unreadable": "that cannot be read",
    "unverified": "whose last step would not have read the same",
    "deleted": "that were deleted after the prune, or dropped by a later one whose backup must be undone first",
    "restarted": "that have started again under the same id, and that the old rows would change",
    "damaged": "whose rows in the backup are damaged",
}


def prune(
    source: Source,
    keep_last: int | None = None,
    older_than: str | timedelta | None = None,
    threads: Sequence[str] = (),
    selector: Selector = EVERY_THREAD,
    apply: bool = False,
    backup: str | None = None,
    no_backup: bool = False,
    progress: Progress = unwatched,
) -> Pruning:
    """Each of `threads` is a whole id or a glob: the start of a thread that has gone may be the start of another."""
    store = source.database.store
    with closing(store.editor()) as editor, ExitStack() as stack:
        policy, doubts = _policy(keep_last, older_than, bool(threads or selector))
        _check_backup_choice(store, apply, backup, no_backup)
        chosen = _chosen(source, threads, selector, progress)
        file_bytes, recorded = store.size(), _recording_counts(store)
        work = run.Pruning(source.database, editor, policy, chosen, apply, progress)
        advice, kept = editor.space_advice(), None
        if apply:
            editor.open()
        if apply and backup is not None:
            kept = stack.enter_context(closing(_backup_for(source, editor, backup)))
        with _saying_how_it_stands(apply, "Every thread is whole, and the same command goes on from there."):
            report = work.run(kept)
    found, taken, dropped = report.found, report.taken, report.recorded
    return Pruning(
        threads=found["threads"],
        threads_kept=found["threads"] - taken["threads"],
        checkpoints=found["checkpoints"],
        checkpoints_kept=found["checkpoints"] - taken["checkpoints"],
        checkpoints_needed=report.checkpoints_needed,
        row_bytes=found["row_bytes"],
        row_bytes_kept=found["row_bytes"] - taken["row_bytes"],
        file_bytes=file_bytes,
        out_bytes=store.size() if apply else None,
        cutoff=iso_time(policy.keep_after),
        applied=apply,
        backup=backup if apply else None,
        undo_command=shell_line(["lgi", "prune", *store.address, "--undo", backup]) if apply and backup else None,
        skipped=_skipped(report.left),
        space=advice,
        warnings=[*doubts, *([selector.nothing_found] if selector and not chosen else []), *_warnings(report, apply)],
        recording=RecordingKept(*(n for name, total in recorded.items() for n in (total, total - dropped[name])))
        if recorded
        else None,
    )


def undo_prune(source: Source, backup: str, force: bool = False, progress: Progress = unwatched) -> Restoration:
    """With `force`, the database need not show that the backup is its own."""
    _refuse_the_source(source.database.store, backup)
    with closing(source.database.store.editor()) as editor, closing(Backup(backup)) as kept:
        if kept.kind != editor.kind:
            raise InspectorError(f"{backup} is a backup of {origin_of(kept)}, whose rows do not fit {editor.kind}.")
        editor.open()
        if not force and not belongs_to(kept, editor):
            raise InspectorError(
                f"{backup} is a backup of {origin_of(kept)}, and {source.name} has none of the checkpoints that it "
                "left there. Check both names. If this is that database, add --force."
            )
        with _saying_how_it_stands(True, "What is back stays, and the same command puts back the rest."):
            report = restore(kept, kept.parts(), editor, progress)
    warnings = _left_warnings(report.left, "Did not restore")
    if report.damaged_values:
        warnings.append("Some of the recording's values are damaged in the backup, and did not go back.")
    counts = len(report.threads), report.checkpoints, report.rows, report.rows_present
    return Restoration(True, *counts, _skipped(report.left), warnings)


def _policy(keep_last: int | None, older_than: str | timedelta | None, is_narrowed: bool) -> tuple[Policy, list[str]]:
    kept = how_many_to_keep(keep_last, older_than, is_narrowed, "--older-than, --thread or a selector")
    doubts = []
    for match in _BARE_M.finditer(older_than if isinstance(older_than, str) else ""):
        if match[2] == "M":
            raise InspectorError(f"'{match[0]}' could be minutes or months. Write {match[1]}min or {match[1]}mo.")
        doubts.append(f"'{match[0]}' is minutes. For months, write {match[1]}mo.")
    moment = None if older_than is None else cutoff_of(older_than).moment
    return Policy(kept, moment), doubts


def _check_backup_choice(store: Store, apply: bool, backup: str | None, no_backup: bool) -> None:
    if backup is not None and no_backup:
        raise InspectorError("Give either --backup FILE or --no-backup, not both.")
    if apply and backup is None and not no_backup:
        raise InspectorError("--apply deletes rows. Add --backup FILE to be able to undo that, or --no-backup.")
    if backup is not None:
        _refuse_the_source(store, backup)


def _refuse_the_source(store: Store, backup: str) -> None:
    if store.is_stored_at(backup):
        raise InspectorError(f"{backup} is the database itself. A backup is a file of its own.")


def _chosen(
    source: Source, threads: Sequence[str], selector: Selector, progress: Progress
) -> dict[str, ThreadRow | None]:
    store = source.database.store
    rows: dict[str, ThreadRow | None] = {row.thread_id: row for row in select_threads(source, selector, None, progress)}
    if not selector:  # which has nothing to go by in a thread with no checkpoint
        recorded = store.recording.thread_ids() if store.recording else []
        rows = dict.fromkeys([*(orphans.thread_id for orphans in store.orphans()), *recorded]) | rows
    named: set[str] = set()
    for typed in threads:
        known = rows.keys() if not selector else {row.thread_id for row in store.threads()}
        if not (matches := [typed] if typed in known else [each for each in known if fnmatchcase(each, typed)]):
            advice = did_you_mean(typed, known) or " `lgi threads` lists them."
            raise InspectorError(f"No thread is '{typed}'. Give a whole id, or a glob such as 'user-*'.{advice}")
        named.update(matches)
    return {thread_id: rows[thread_id] for thread_id in sorted(rows.keys() & named if threads else rows)}


def _backup_for(source: Source, editor: Editor, path: str) -> Backup:
    """One that exists is added to, so that a prune which was killed can be run again as it was typed."""
    is_new = not os.path.lexists(os.path.expanduser(path))
    with ExitStack() as on_failure:
        backup = on_failure.enter_context(closing(Backup.create(path, editor.kind) if is_new else Backup(path)))
        if not belongs_to(backup, editor):
            raise InspectorError(f"{path} is a backup of another database, {origin_of(backup)}. Name a new file.")
        newest = source.database.threads(_WITNESSES)
        backup.begin(source.name, editor.place(), [Key(row.thread_id, row.ns, row.head_id) for row in newest[::-1]])
        on_failure.pop_all()
    return backup


@contextmanager
def _saying_how_it_stands(is_changing: bool, sentence: str) -> Iterator[None]:
    try:
        yield
    except InspectorError as error:
        raise InspectorError(f"{error} {sentence}") if is_changing else error from None


def _recording_counts(store: Store) -> dict[str, int]:
    if (recording := store.recording) is None:
        return {}
    rows, sizes = recording.row_counts(), store.other_tables()
    return {"calls": rows["lgi_calls"], "rows": sum(rows.values()), "bytes": sum(sizes.get(name, 0) for name in rows)}


def _skipped(left: Mapping[str, Left]) -> list[SkippedThread]:
    return [SkippedThread(thread_id, *why) for thread_id, why in sorted(left.items())]


def _left_warnings(left: Mapping[str, Left], verb: str) -> list[str]:
    warnings = []
    for reason, why in _WHY.items():
        if ids := sorted(thread_id for thread_id, each in left.items() if each.reason == reason):
            detail = left[ids[0]].detail
            why = why.replace("that were", "that was").replace("that have", "that has") if len(ids) == 1 else why
            example = f" In '{ids[0]}': {detail.rstrip('.')}." if detail else ""
            warnings.append(f"{verb} {count(len(ids), 'thread')} {why}: {listing(ids)}.{example}")
    return warnings


def _warnings(report: run.Report, is_applied: bool) -> list[str]:
    warnings = _left_warnings(report.left, "Skipped" if is_applied else "Would skip")
    if report.waiting:
        warnings.append(
            f"{'Dropped' if is_applied else 'Would drop'} {count(len(report.waiting), 'thread')} still waiting for an "
            f"answer: {listing(report.waiting)}. With --status done, such threads stay."
        )
    if report.incomplete_ancestors:
        warnings.append(
            f"A DeltaChannel is incomplete in {count(report.incomplete_ancestors, 'ancestor')} kept only to rebuild "
            "later checkpoints, which are whole. Do not resume or fork from such an ancestor."
        )
    for is_restored, outcome in ((True, "so the rows were put back"), (False, "and may lack part of its state")):
        if ids := [thread_id for thread_id, restored in report.overtaken.items() if restored == is_restored]:
            warnings.append(f"In {listing(ids, 20)}, a run went on from a checkpoint as it was deleted, {outcome}.")
    return warnings

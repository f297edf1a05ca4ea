"""Writing a smaller copy of a database, and checking it before it takes its name."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

from inspector.export.heads import fingerprint
from inspector.export.recorded_retention import RecordingCompaction
from inspector.export.retention import (
    Kept,
    Policy,
    incomplete_channels,
    kept_checkpoints,
    kept_orphans,
)
from inspector.history.database import Database
from inspector.history.thread import Thread
from inspector.store.opening import open_copy
from inspector.store.protocol import refuse_source
from inspector.store.recorded import skipped_warning
from inspector.store.sqlite.recording_copy import RecordingCopy
from inspector.support.errors import InspectorError, listing
from inspector.support.keys import Key
from inspector.support.new_file import new_file
from inspector.support.pacing import Progress
from inspector.support.units import count

_BATCH_BYTES = 32_000_000
_BATCH_ROWS = 2000


@dataclass
class Report:
    threads: int = 0
    threads_kept: int = 0
    checkpoints: int = 0
    checkpoints_kept: int = 0
    # Of those kept, how many only because a later one is rebuilt from them.
    checkpoints_needed: int = 0
    # Checkpoints, metadata and writes.
    row_bytes: int = 0
    row_bytes_kept: int = 0
    file_bytes: int = 0
    out_bytes: int | None = None
    warnings: list[str] = field(default_factory=list)
    # The counts for a recording's own tables.
    recording: dict[str, int] | None = None


class Compaction:
    """With `only`, the threads it does not name are copied whole. Each of its texts is an id, its start or a glob."""

    def __init__(self, database: Database, policy: Policy, only: Sequence[str], progress: Progress) -> None:
        self._database = database
        self._store = database.store
        self._policy = policy
        self._progress = progress
        self._mark = self._store.mark()
        recording = self._store.recording
        self._recorded = recording and RecordingCompaction(recording, policy)
        self._saved = {row.thread_id for row in self._store.threads()} | {o.thread_id for o in self._store.orphans()}
        self._ids = sorted(self._saved.union(recording.thread_ids() if recording else ()))
        self._selected = {thread_id for typed in only for thread_id in self._matching(typed)} if only else None
        self._fingerprints: dict[str, bytes] = {}
        self._doubts: list[str] = []
        self._deleted: list[str] = []
        self._incomplete = 0
        self._incomplete_example = ""
        self.report = Report(file_bytes=self._store.size())

    def dry_run(self, out: str | None = None) -> Report:
        if out is not None:
            refuse_source(self._store, out)
        for _ in self._batches(is_copying=False):
            pass
        return self._finished()

    def write(self, out: str, replace: bool) -> Report:
        refuse_source(self._store, out)
        with new_file(out, replace, advice="Choose another name, or add --force to replace it.") as partial:
            copy = self._store.copy_to(partial, other_tables=True)
            if recorded := self._recorded:
                recorded.copy = RecordingCopy(
                    recorded.recording.info(), recorded.reach, self._store.cipher, partial, None
                )
            lost = {key: why for batch in self._batches(is_copying=True) for key, why in copy.add(batch).items()}
            copy.finish()
            excused = {key.thread_id for key in lost}
            if lost:
                key, why = next(iter(lost.items()))
                example = f"such as {key.checkpoint_id} in the thread '{key.thread_id}': {why}."
                if len(lost) >= self.report.checkpoints_kept:
                    raise InspectorError(f"No checkpoint could be copied, {example} Nothing was written.")
                self.report.checkpoints_kept -= len(lost)
                self.report.warnings.append(
                    f"{count(len(lost), 'checkpoint')} could not be copied, {example} Such threads were not verified."
                )
            self.report.warnings += filter(None, [self._store.advice.copy_caveat])
            self._verify(partial, excused)
        return self._finished()

    def _finished(self) -> Report:
        if self._recorded:
            self.report.recording = self._recorded.counts(self._store.other_tables())
            self.report.warnings += skipped_warning(self._recorded.skipped)
        if self._deleted:
            self.report.warnings.append(
                f"{count(len(self._deleted), 'thread')} deleted from the source meanwhile, and left out of the copy "
                f"in whole or in part: {listing(self._deleted)}."
            )
        return self.report

    def _matching(self, typed: str) -> list[str]:
        if typed in self._ids:
            return [typed]
        if not any(sign in typed for sign in "*?["):
            return [self._database.find_thread_id(typed)]
        matches = [thread_id for thread_id in self._ids if fnmatchcase(thread_id, typed)]
        if not matches:
            raise InspectorError(f"No thread matches '{typed}'. `lgi threads` lists them.")
        return matches

    def _batches(self, is_copying: bool) -> Iterator[list[Key]]:
        batch: list[Key] = []
        weight = 0
        threads = self._database.threads_in_turn(self._ids)
        for done, (thread_id, thread) in enumerate(zip(self._ids, threads, strict=True)):
            self._progress("copying" if is_copying else "planning", done, len(self._ids))
            for key, size in self._plan(thread_id, thread, is_copying):
                batch.append(key)
                weight += size
                if weight > _BATCH_BYTES or len(batch) >= _BATCH_ROWS:
                    yield batch
                    batch, weight = [], 0
        yield batch
        if self._doubts:
            self.report.warnings.append(
                f"{count(len(self._doubts), 'thread')} kept whole, since what a checkpoint needs cannot be told "
                f"when it cannot be read: {self._doubts[0]}."
            )
        if self._incomplete:
            self.report.warnings.append(
                f"The checkpoints you asked to keep are whole. A DeltaChannel is incomplete in "
                f"{count(self._incomplete, 'ancestor')} kept only to rebuild them, such as {self._incomplete_example}. "
                "Do not resume or fork from such an ancestor."
            )

    def _plan(self, thread_id: str, thread: Thread | None, is_copying: bool) -> list[tuple[Key, int]]:
        sizes = thread.write_sizes() if thread else self._store.write_sizes(thread_id)
        orphans = [key for key in sizes if thread is None or key not in thread]
        keys = thread.oldest_first() if thread else []
        shared = 0
        for link in map(thread.link, keys) if thread else ():
            shared += link.shared_size
            key = Key(thread_id, link.ns, link.checkpoint_id)
            sizes[key] = sizes.get(key, 0) + link.size + link.metadata_size
        is_selected = self._selected is None or thread_id in self._selected
        if is_selected:
            kept = kept_checkpoints(thread, self._policy) if thread else Kept(set(), set())
            orphans = kept_orphans(thread, orphans, kept, self._policy)
        else:
            kept = Kept(set(keys), set())
        if self._recorded:
            self._recorded.add(thread_id, thread, kept.chosen | kept.needed if is_selected else None)
        if thread is None and not orphans and not sizes and thread_id in self._saved:
            if "\N{REPLACEMENT CHARACTER}" in thread_id:  # its rows are there, but cannot be asked for
                raise InspectorError(
                    f"The id of the thread '{thread_id}' is not valid text, so it cannot be copied. "
                    "Rename or delete that thread in a copy of the database."
                )
            self._deleted.append(thread_id)
        if is_copying and thread and kept.chosen:
            self._fingerprints[thread_id] = self._fingerprint(thread)
        self._doubts += filter(None, [kept.doubt])
        if thread and (incomplete := incomplete_channels(thread, kept)):
            key, names = next(iter(incomplete.items()))
            self._incomplete += len(incomplete)
            self._incomplete_example = f"'{names[0]}' at {thread.step_name(key)} of the thread '{thread_id}'"
        planned = [(key, sizes[key]) for key in sorted([*kept.chosen, *kept.needed, *orphans])]
        self._database.forget()
        report = self.report
        report.threads += thread is not None
        report.threads_kept += bool(kept.chosen)
        report.checkpoints += len(keys)
        report.checkpoints_kept += len(kept.chosen) + len(kept.needed)
        report.checkpoints_needed += len(kept.needed)
        report.row_bytes += sum(sizes.values()) - shared
        report.row_bytes_kept += sum(size for _, size in planned)
        return planned

    def _verify(self, partial: str, excused: set[str]) -> None:
        busy = self._store.changes_since(self._mark)
        if busy is not None:
            self.report.warnings.append(
                "The source was written to meanwhile, so its newest rows may not be in the copy. "
                "Stop the application and compact again before you swap the files."
            )
        with closing(open_copy(partial, self._store)) as store:
            copy, dropped = Database(store), []
            for done, (thread_id, expected) in enumerate(self._fingerprints.items()):
                self._progress("verifying", done, len(self._fingerprints))
                thread = copy.thread_if_present(thread_id)
                is_sound = thread is not None and (self._fingerprint(thread) == expected or thread_id in (busy or ()))
                copy.forget()
                if is_sound:
                    continue
                if thread_id in excused:
                    dropped += [thread_id] if thread is None else []
                elif not self._store.links(thread_id):
                    self._deleted.append(thread_id)
                    self.report.threads_kept -= thread is None
                else:
                    raise InspectorError(
                        f"In the copy, the last step of the thread '{thread_id}' would not read the same, so nothing "
                        "was written. Use --thread to compact only the others."
                    )
            self.report.out_bytes = store.size()
        if dropped:
            self.report.threads_kept -= len(dropped)
            self.report.warnings.append(
                f"Nothing of {count(len(dropped), 'thread')} is in the copy: {listing(dropped)}."
            )

    def _fingerprint(self, thread: Thread) -> bytes:
        # A copy of a server's thread leaves out the results of the last step's tasks.
        return fingerprint(thread, with_results=self._store.capabilities.stored_rows)

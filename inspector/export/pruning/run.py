"""Pruning a database a batch of threads at a time, or saying what that would do."""

import time
from collections import Counter, deque
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from inspector.export.pruning.cutting import Cutter, Work
from inspector.export.pruning.plan import Cut, Left, Plan, Planner, in_cuts
from inspector.export.pruning.undo import restore
from inspector.export.retention import Policy
from inspector.history.database import Database
from inspector.store.backup import Backup
from inspector.store.editing import Editor, HeldBlob
from inspector.store.protocol import ThreadRow
from inspector.store.recorded import Row, text_bytes
from inspector.support.keys import Key
from inspector.support.pacing import Progress, unwatched

_BATCH_THREADS = 200
_BATCH_CHECKPOINTS = 5000
# For a run that had just read its checkpoint to save the next.
_GRACE_SECONDS = 0.3


@dataclass
class Report:
    # `threads`, `checkpoints` and `row_bytes`: what there was, and what goes.
    found: Counter[str] = field(default_factory=Counter)
    taken: Counter[str] = field(default_factory=Counter)
    # `calls`, `rows` and `bytes` that go from a recording's own tables.
    recorded: Counter[str] = field(default_factory=Counter)
    checkpoints_needed: int = 0
    incomplete_ancestors: int = 0
    left: dict[str, Left] = field(default_factory=dict)
    # Threads that go whole, and were waiting for an answer.
    waiting: list[str] = field(default_factory=list)
    # Threads in which a run went on from a checkpoint as it was deleted, and whether their rows were put back.
    overtaken: dict[str, bool] = field(default_factory=dict)


class _Pruned(NamedTuple):
    """What it takes to look at a thread again."""

    stamp: Hashable
    newest_id: str
    # Those that it had before.
    orphans: tuple[Key, ...]
    taken: Counter[str]


class Pruning:
    """`threads` has the row of each as it was listed, or None for one with no checkpoint."""

    def __init__(
        self,
        database: Database,
        editor: Editor,
        policy: Policy,
        threads: Mapping[str, ThreadRow | None],
        is_applied: bool,
        progress: Progress,
    ) -> None:
        self._database, self._editor, self._threads, self._progress = database, editor, threads, progress
        self._is_applied = is_applied
        self._was_in_use = database.store.is_in_use()
        self._planner = Planner(database.store, policy._replace(sends_stay_apart=editor.joins_sends), is_applied)
        self._pruned: dict[str, _Pruned] = {}
        self._recorded: set[Row] = set()
        self._last_cut = 0.0
        self._total = sum(row.checkpoints for row in threads.values() if row)
        self._done = 0
        self.report = Report()

    def run(self, backup: Backup | None) -> Report:
        cutter, before = Cutter(self._editor, backup, self._count_cut), list[str]()
        for batch in self._batches():
            passed, work = self._done, self._planned(batch)
            if self._is_applied:
                cutter.carry_out(work)
                self._look_again(before, backup)
            for plan, cuts in work:
                while cuts and not plan.left:
                    self._count_cut(plan, cuts.popleft())
                self._count_outcome(plan)
            self._done, before = passed + sum(plan.checkpoints for plan, _ in work), batch
        if self._pruned and self._is_applied:
            time.sleep(max(self._last_cut + _GRACE_SECONDS - time.monotonic(), 0) if self._was_in_use else 0)
            for batch in self._batches():
                self._look_again(batch, backup)
        self._drop_values(cutter)
        return self.report

    def _batches(self) -> Iterator[list[str]]:
        batch: list[str] = []
        weight = 0
        for thread_id, row in self._threads.items():
            batch.append(thread_id)
            weight += row.checkpoints if row else 0
            if len(batch) == _BATCH_THREADS or weight >= _BATCH_CHECKPOINTS:
                yield batch
                batch, weight = [], 0
        if batch:
            yield batch

    def _planned(self, batch: list[str]) -> list[Work]:
        # First, so that no change after the plan's first read can be missed.
        stamps = self._editor.stamps(batch) if self._is_applied else {}
        plans = []
        for thread_id, thread in zip(batch, self._database.threads_in_turn(batch), strict=True):
            self._show_progress()
            plans.append(plan := self._planner.plan(thread_id, thread))
            self._database.forget()
            plan.stamp, listed = stamps.get(thread_id), self._threads[thread_id]
            # It was chosen for what it was then, such as idle for a month.
            if (plan.going or plan.recorded) and plan.newest_id != (listed.newest_id if listed else ""):
                plan.left = plan.left or Left("moved")
            self.report.found.update(threads=int(bool(thread)), checkpoints=plan.checkpoints, row_bytes=plan.row_bytes)
        going = [plan for plan in plans if not plan.left]
        first = self._blobs([key for plan in going for key in plan.first_keys])
        last = self._blobs([key for plan in going for key in plan.last_keys])
        return [
            (plan, deque(() if plan.left else plan.cuts(first.get(plan.thread_id, ()), last.get(plan.thread_id, ()))))
            for plan in plans
        ]

    def _blobs(self, keys: list[Key]) -> dict[str, list[HeldBlob]]:
        found: dict[str, list[HeldBlob]] = {}
        for blob in self._editor.blobs(keys):
            found.setdefault(blob.holder.thread_id, []).append(blob)
        return found

    def _look_again(self, thread_ids: Sequence[str], backup: Backup | None) -> None:
        """A saver takes no lock between reading a checkpoint and saving its child, so no transaction can see that."""
        pruned = [thread_id for thread_id in thread_ids if thread_id in self._pruned]
        stamps = self._editor.stamps(pruned) if pruned else {}
        for thread_id in pruned:
            was = self._pruned[thread_id]
            if stamps.get(thread_id) == was.stamp or not self._is_overtaken(thread_id, was):
                continue
            del self._pruned[thread_id]
            self.report.overtaken[thread_id] = False
            if backup:
                parts = [each for each in backup.parts(of_this_prune=True) if each.part.thread_id == thread_id]
                if not restore(backup, parts, self._editor, unwatched).left:
                    self.report.overtaken[thread_id] = True
                    self.report.left[thread_id] = Left("moved")
                    self.report.taken.subtract(was.taken)

    def _is_overtaken(self, thread_id: str, was: _Pruned) -> bool:
        """Whether a new checkpoint or write follows from one that was there, and is gone."""
        store = self._database.store
        written = store.write_sizes(thread_id).keys() - was.orphans
        links = store.links(thread_id)
        parents = {
            Key(thread_id, link.ns, link.parent_id)
            for link in links
            if link.parent_id and link.checkpoint_id > was.newest_id
        }
        missing = (written | parents) - {Key(thread_id, link.ns, link.checkpoint_id) for link in links}
        return any(key.checkpoint_id <= was.newest_id for key in missing)

    def _drop_values(self, cutter: Cutter) -> None:
        """Last, since threads share a recording's values."""
        values = self._editor.unused_values(set() if self._is_applied else self._recorded)
        self.report.recorded.update(rows=len(values), bytes=sum(values.values()))
        for batch in in_cuts(list(values), values) if self._is_applied else ():
            cutter.drop_values(batch)

    def _count_cut(self, plan: Plan, cut: Cut) -> None:
        is_gone = cut.is_last and plan.head is not None
        taken = Counter(threads=int(is_gone), checkpoints=cut.checkpoints, row_bytes=cut.freed_bytes)
        self.report.taken.update(taken)
        if recorded := cut.removal.recorded:
            rows = [row for table in recorded.tables.values() for row in table]
            self.report.recorded.update(calls=len(recorded.calls), rows=len(rows), bytes=sum(map(text_bytes, rows)))
            self._recorded.update(() if self._is_applied else rows)
        if self._is_applied:
            taken.update(self._pruned[plan.thread_id].taken if plan.thread_id in self._pruned else {})
            orphans = tuple(plan.orphans)
            self._pruned[plan.thread_id] = _Pruned(plan.stamp, plan.newest_id, orphans, taken)
        self._last_cut, self._done = time.monotonic(), self._done + cut.checkpoints
        self._show_progress()

    def _count_outcome(self, plan: Plan) -> None:
        if plan.left:
            self.report.left[plan.thread_id] = plan.left
            return
        self.report.checkpoints_needed += plan.needed
        self.report.incomplete_ancestors += plan.incomplete
        self.report.waiting += [plan.thread_id] * plan.is_waiting

    def _show_progress(self) -> None:
        self._progress("pruning" if self._is_applied else "planning", self._done, self._total)

"""Carrying plans out: the backup first, and then a transaction that deletes and checks."""

from collections import deque
from collections.abc import Callable, Hashable, Sequence

from inspector.export.heads import exact_fingerprint
from inspector.export.pruning.plan import Cut, Left, Plan
from inspector.history.checkpoint_cache import CheckpointCache
from inspector.history.database import Database
from inspector.history.thread import Thread
from inspector.store.backup import Backup, Part
from inspector.store.editing import Contended, Editor, Removal
from inspector.store.protocol import Store
from inspector.support.cancel import stop_if_cancelled

# A plan, and those of its cuts that are still to make.
Work = tuple[Plan, deque[Cut]]


class _Unverified(Exception):
    """Rolls a transaction back."""

    def __init__(self, plans: list[Plan]) -> None:
        self.plans = plans


class Cutter:
    """A plan that cannot be carried out gets its `left`. Rows go only under the stamp that they were read at."""

    def __init__(self, editor: Editor, backup: Backup | None, on_cut: Callable[[Plan, Cut], None]) -> None:
        self._editor, self._backup, self._on_cut = editor, backup, on_cut

    def carry_out(self, work: Sequence[Work]) -> None:
        waiting = deque(each for each in work if each[1])
        while waiting:
            stop_if_cancelled()
            group = [waiting.popleft()]
            cost = group[0][1][0].cost
            while waiting and (cost := cost + waiting[0][1][0].cost) <= 1:
                group.append(waiting.popleft())
            self._cut_next(group)
            waiting.extendleft((plan, cuts) for plan, cuts in reversed(group) if cuts and not plan.left)

    def drop_values(self, value_ids: list[int]) -> None:
        """Of a recording, which `Editor.transaction` finds to be still at rest."""
        removal = Removal(value_ids=value_ids)
        if self._backup:
            if (tables := self._editor.read([removal])[0]) is None:
                return
            self._backup.save([(Part(None, None, False), tables)])
        with self._editor.transaction():
            self._editor.delete([removal])

    def _cut_next(self, group: list[Work]) -> None:
        saved = self._back_up(group)
        attempts = deque([group])
        while attempts:
            if not (trying := [each for each in attempts.popleft() if not each[0].left]):
                continue
            try:
                made = self._transact(trying)
            except (Contended, _Unverified) as failure:
                blamed = failure.plans if isinstance(failure, _Unverified) else []
                for plan in blamed or ([trying[0][0]] if len(trying) == 1 else []):
                    plan.left = Left("unverified" if isinstance(failure, _Unverified) else "moved")
                attempts += [trying] if blamed else [[each] for each in trying]
                continue
            for plan, cuts in trying:
                if not plan.left:
                    plan.stamp = made.get(plan.thread_id)
                    self._on_cut(plan, cuts.popleft())
        if self._backup:
            self._backup.withdraw([part_id for plan, part_id in saved if plan.left])

    def _back_up(self, group: list[Work]) -> list[tuple[Plan, int]]:
        if self._backup is None:
            return []
        plans, parts = [], []
        for (plan, cuts), tables in zip(group, self._editor.read([cuts[0].removal for _, cuts in group]), strict=True):
            if tables is None:
                plan.left = Left("unreadable", "a row holds text that is not UTF-8, which a backup would not keep")
            else:
                plans.append(plan)
                parts.append((Part(plan.thread_id, plan.head, cuts[0].is_last), tables))
        return list(zip(plans, self._backup.save(parts), strict=True))

    def _transact(self, group: list[Work]) -> dict[str, Hashable]:
        """Gives the threads' stamps afterwards."""
        with self._editor.transaction() as store:
            stamps = self._editor.stamps([plan.thread_id for plan, _ in group])
            for plan, _ in group:
                if stamps.get(plan.thread_id) != plan.stamp:
                    plan.left = Left("moved")
            still = [(plan, cuts) for plan, cuts in group if not plan.left]
            if self._editor.delete([cuts[0].removal for _, cuts in still]) != sum(c[0].checkpoints for _, c in still):
                raise _Unverified([])
            if spoiled := _spoiled(store, still):
                raise _Unverified(spoiled)
            return self._editor.stamps([plan.thread_id for plan, _ in still])


def _spoiled(store: Store, group: list[Work]) -> list[Plan]:
    """Those whose head no longer reads as it did."""
    ended = [plan for plan, cuts in group if len(cuts) == 1]
    threads = list(zip(ended, Database(store).threads_in_turn(plan.thread_id for plan in ended), strict=True))
    # Listing a long thread after every cut would take quadratic time, so until its last, only what stays is read.
    threads += [
        (plan, Thread(plan.thread_id, list(plan.staying.values()), store, CheckpointCache(store)))
        for plan, cuts in group
        if len(cuts) > 1 and plan.staying
    ]
    gone = {plan.thread_id for plan in ended if plan.goes_whole}
    return [
        plan
        for plan, thread in threads
        if (thread and exact_fingerprint(thread)) != (None if plan.thread_id in gone else plan.fingerprint)
    ]

"""Write rows whose checkpoint is gone."""

from collections import Counter

from inspector.analysis.audit.rule import Rule
from inspector.analysis.finding import Finding
from inspector.history.orphans import settled_orphans
from inspector.store.protocol import Store
from inspector.store.usage import Orphans
from inspector.support.keys import Key
from inspector.support.units import count, format_size

_WARNING_BYTES = 1_000_000


class OrphanedWrites(Rule):
    name = "orphaned-writes"
    fix = "If a script of yours prunes checkpoints, have it delete their writes too."

    def check_database(self, store: Store) -> Finding | None:
        sizes: Counter[str] = Counter()
        rows = checkpoints = 0
        worst: Orphans | None = None
        for orphans in settled_orphans(store):
            sizes[orphans.thread_id] += orphans.bytes
            rows, checkpoints = rows + orphans.rows, checkpoints + 1
            worst = orphans if worst is None or orphans.bytes > worst.bytes else worst
        if worst is None:
            return None
        return Finding(
            self.name,
            "warning" if sizes.total() >= _WARNING_BYTES else "info",
            f"{count(rows, 'write row')} in {count(len(sizes), 'thread')} ({format_size(sizes.total())}) belong to "
            f"{count(checkpoints, 'checkpoint')} that the database does not hold. LangGraph never reads them.",
            f"{store.advice.orphaned_writes} {self.fix}",
            worst.thread_id,
            Key(worst.thread_id, worst.ns, worst.checkpoint_id),
            saving=sizes.total(),
        )

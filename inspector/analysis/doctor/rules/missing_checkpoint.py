"""Write rows whose checkpoint is not in the database."""

from collections.abc import Iterator, Sequence

from inspector.analysis.doctor.clues import Clues
from inspector.analysis.doctor.context import RuleContext
from inspector.analysis.doctor.rule import Rule
from inspector.analysis.finding import Evidence, Finding
from inspector.store.usage import Orphans
from inspector.support.keys import Key
from inspector.support.units import count

# It counts such rows, which are at no step that could be shown.
_EVIDENCE = Evidence("audit")


class MissingCheckpoint(Rule):
    name = "missing-checkpoint"
    severity = "error"
    rests_on_absence = True
    fix = "See the application's log for the error. Keep clients and other live objects out of the state."

    def screen(self, clues: Clues) -> bool:
        return bool(clues.orphans)

    def check(self, context: RuleContext) -> Iterator[Finding]:
        """Writes that are older than every checkpoint were more likely left by pruning."""
        orphans, trees = context.clues.orphans, context.thread.trees
        lost = [entry for entry in orphans if entry.ns not in trees or entry.checkpoint_id >= trees[entry.ns].ids[0]]
        if lost:
            yield self._lost(lost)
        else:
            key, what = _described(orphans)
            message = f"{what} older than any that the database holds, so pruning probably left them."
            yield Finding(
                self.name,
                "info",
                message,
                context.advice.orphaned_writes,
                key.thread_id,
                key,
                cause="pruned",
                is_inferred=True,
                evidence=_EVIDENCE,
            )

    def check_absent(self, clues: Clues) -> Iterator[Finding]:
        if clues.orphans:
            yield self._lost(clues.orphans)

    def _lost(self, orphans: Sequence[Orphans]) -> Finding:
        key, what = _described(orphans)
        message = (
            f"{what} that the database does not hold, the first being {key.checkpoint_id}. Tasks ran, but the "
            "checkpoint was never saved, or was deleted since. A value that cannot be serialized does this, and "
            "leaves no error."
        )
        return Finding(self.name, self.severity, message, self.fix, key.thread_id, key, evidence=_EVIDENCE)


def _described(orphans: Sequence[Orphans]) -> tuple[Key, str]:
    first = min(orphans, key=lambda entry: entry.checkpoint_id)
    rows = count(sum(entry.rows for entry in orphans), "write row")
    return Key(
        first.thread_id, first.ns, first.checkpoint_id
    ), f"{rows} started from {count(len(orphans), 'checkpoint')}"

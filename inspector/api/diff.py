"""What changed from one step to another, and who changed it."""

from inspector.analysis.diff import values
from inspector.analysis.diff.comparison import Comparison
from inspector.api.records import Change, Diff, Difference
from inspector.api.views import StepView
from inspector.codec.plain import to_plain
from inspector.support.paths import format_path


class DiffView:
    """`step` against `base`, which may be in another thread, or else against its parent.

    A channel is decoded when its changes are asked for, and only if its bytes differ.
    """

    def __init__(self, step: StepView, base: StepView | None = None) -> None:
        self.step = step
        self.base = base or step.parent
        self.comparison = Comparison(*step.located, base and base.located)

    @property
    def parent_is_missing(self) -> bool:
        return self.comparison.parent_is_missing

    def record(self) -> Diff:
        comparison = self.comparison
        changes = [
            Change(
                format_path(change.path),
                change.op,
                change.before and to_plain(change.before),
                change.after and to_plain(change.after),
                comparison.writers(change),
                None if change.moved_from is None else format_path((*change.path[:-1], change.moved_from)),
            )
            for change in comparison.changes()
        ]
        inferred = {name: str(how) for name, how in (comparison.before.inferred | comparison.after.inferred).items()}
        base = comparison.base and comparison.base[1].checkpoint_id
        return Diff(base, comparison.key.checkpoint_id, changes, inferred or None)


def diff(step: StepView, against: int | str | None = None) -> DiffView:
    """`against` names a step of the same graph."""
    return DiffView(step, None if against is None else step.thread.step(against, step.key.ns))


def difference(change: values.Change) -> Difference:
    before, after = change.before and to_plain(change.before), change.after and to_plain(change.after)
    return Difference(format_path(change.path), change.op, before, after)

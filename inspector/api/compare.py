"""Finding where two threads, or two branches of one, first differ."""

from inspector.analysis.diff import divergence
from inspector.api.diff import difference
from inspector.api.records import Comparison, Side, StepPair
from inspector.api.source import Source
from inspector.api.views import StepView
from inspector.history.lookup import LATEST
from inspector.support.errors import InspectorError
from inspector.support.pacing import Progress, counting, unwatched


class NoOtherBranch(InspectorError):
    """Each front has its own way to name a second thread."""


class ComparisonView:
    """Of the branches that end at two steps. With no `left`, that is the thread's other branch."""

    def __init__(self, left: StepView | None, right: StepView, progress: Progress = unwatched) -> None:
        try:
            self.left = left or right.thread.at(divergence.other_branch(*right.located))
        except InspectorError as error:
            raise NoOtherBranch(str(error)) from None
        self.right = right
        steps = divergence.pairings(self.left.located, right.located)
        self.pairings = list(counting(steps, len(right.thread.history.oldest_first()), "steps", progress))

    def record(self) -> Comparison:
        steps = [
            StepPair(_side(pair.left), _side(pair.right), pair.differs, list(map(difference, pair.changes)))
            for pair in self.pairings
        ]
        return Comparison(next((place for place, step in enumerate(steps) if step.differs), None), steps)


def _side(side: divergence.Side | None) -> Side | None:
    return Side(*side.key, side.step, side.ran) if side else None


def compare(
    source: Source,
    thread: str,
    other: str | None = None,
    left: int | str | None = None,
    right: int | str = LATEST,
    ns: str = "",
    progress: Progress = unwatched,
) -> ComparisonView:
    second = source.step(thread if other is None else other, right, ns)
    is_named = other is not None or left is not None
    first = source.step(thread, LATEST if left in (None, "") else left, ns) if is_named else None
    return ComparisonView(first, second, progress)


def compare_branches(left: StepView | None, right: StepView) -> ComparisonView:
    """The whole branches that pass through two steps."""
    return ComparisonView(left and _branch_end(left), _branch_end(right))


def _branch_end(step: StepView) -> StepView:
    return step.thread.at(step.thread.history.branch_end(step.key))

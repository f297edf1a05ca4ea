"""A thread's story: what each step did, and what each turn took. Steps are read as they are asked about."""

from collections.abc import Iterator
from functools import cached_property
from itertools import chain, islice
from typing import TYPE_CHECKING, NamedTuple

from inspector.analysis.story.events import Event, input_events, step_events
from inspector.analysis.story.kinds import TURN_STARTS, StepKind, kind_of
from inspector.analysis.story.spending import Spending, Spent
from inspector.api.views import ThreadView
from inspector.history.snapshot import Status, Step
from inspector.support.cancel import stop_if_cancelled
from inspector.support.errors import InspectorError
from inspector.support.keys import Key

if TYPE_CHECKING:
    from inspector.analysis.calls.nesting import Nesting
    from inspector.analysis.prices.price_list import PriceList
    from inspector.codec.billing import Billed

# So much can be read beside the rows in view without a wait.
_NEARBY_STEPS = 200
_NEARBY_BYTES = 2_000_000


class Turn(NamedTuple):
    """From an input to the next, with its subgraphs and its side branches."""

    steps: int
    # Without the waits for an answer or a retry. None if no step has a time.
    seconds: float | None
    input_tokens: int
    output_tokens: int
    # An estimate. None if any reply's price is unknown.
    cost: float | None
    # How the run stands, if it is this turn's.
    status: Status | None


class Story:
    def __init__(self, thread: ThreadView, earlier: "Story | None" = None) -> None:
        """`earlier` is of the same thread before a write, and lends what it has learnt."""
        self.thread = thread
        self._history = thread.history
        self.kinds: dict[Key, StepKind] = dict(earlier.kinds) if earlier else {}
        # Grows with each step that is found to need grouping.
        self.groupable: int = earlier.groupable if earlier else 0
        # Why there are no costs, if the configuration is at fault.
        self.price_problem: str | None = earlier.price_problem if earlier else None
        self._price_list: PriceList | None = earlier._price_list if earlier else None
        self._spent: dict[Key, Spent] = dict(earlier._spent) if earlier else {}

    def kind(self, key: Key) -> StepKind:
        if key not in self.kinds:
            stop_if_cancelled()
            self._learn(key, self._history.step(key))
        return self.kinds[key]

    def read_around(self, key: Key) -> None:
        """Learn the kinds of a step's neighbours, as far as that is quick."""
        history, ids = self._history, self._history.trees[key.ns].ids
        later = islice(self._onward(key), _NEARBY_STEPS // 2)
        earlier = (history.key(key.ns, each) for each in history.trees[key.ns].lineage(key.checkpoint_id))
        everything = (history.key(key.ns, each) for each in ids) if len(ids) <= _NEARBY_STEPS else ()
        room = _NEARBY_BYTES
        for near in chain(later, islice(earlier, _NEARBY_STEPS), everything):
            if near not in self.kinds:
                room -= history.link(near).size
                if room < 0:
                    return
                self.kind(near)

    def step(self, key: Key, with_spending: bool = False) -> tuple[Step, list[Event]]:
        """`with_spending` is for a pass that will ask about the turns, which then need no second one."""
        step = self._history.step(key)
        if key not in self.kinds:
            self._learn(key, step)
        is_input = step.outline.source == "input"
        events = (input_events if is_input else step_events)(self._history, step)
        if with_spending and self._history.children(key):
            self._spent[key] = self._spending.of(step, events)
        return step, events

    def turn(self, start: Key) -> Turn:
        """Reads every step of the turn."""
        history, steps, bills = self._history, self._steps_of_turn(start), {}
        for key in steps:
            for inner in self._nesting.within(key) if len(history.trees) > 1 else (key,):
                spent = self._spent_in(inner)
                bills.update({mark: (billed, spent.time) for mark, billed in spent.bills.items()})
        # A recording also knows the time of a step that failed, or was not saved. It does not hold a replay's.
        runs = self.thread.recorded.run_seconds if self.thread.recorded else {}
        seconds = max(
            sum(self._seconds(key) or 0 for key in steps), sum(runs.get(key.checkpoint_id, 0) for key in steps)
        )
        return Turn(
            len(steps),
            seconds or None,
            sum(billed.input_tokens for billed, _ in bills.values()),
            sum(billed.output_tokens for billed, _ in bills.values()),
            self._cost(list(bills.values())),
            self.thread.status if steps[-1] == history.head() else None,
        )

    def start_of_turn(self, key: Key) -> Key | None:
        """None if that is not yet known."""
        at: Key | None = key
        while at and self.kinds.get(at) in ("plain", "minor"):
            at = self._history.parent(at)
        return at if at in self.kinds else None

    def _learn(self, key: Key, step: Step) -> None:
        kind = self.kinds[key] = kind_of(step)
        self.groupable += kind != "plain"

    def _onward(self, key: Key) -> Iterator[Key]:
        while children := self._history.children(key):
            yield (key := children[-1])

    def _steps_of_turn(self, start: Key) -> list[Key]:
        """Oldest first."""
        steps = [start]
        for key in steps:  # grows
            for child in self._history.children(key):
                if self.kind(child) not in TURN_STARTS:
                    steps.append(child)
                    self._spent_in(child)  # while its rows are at hand
        return sorted(steps)

    def _spent_in(self, key: Key) -> Spent:
        spent = self._spent.get(key)
        if spent is None:
            stop_if_cancelled()
            spent = self._spending.of(self._history.step(key))
            if self._history.children(key):  # a last step's tasks may yet write
                self._spent[key] = spent
        return spent

    def _seconds(self, key: Key) -> float | None:
        """A step that waited, or never ended, still has the time of its slowest subgraph."""
        history, seconds = self._history, self._spent_in(key).seconds
        if len(history.trees) == 1:
            return seconds
        parent = history.parent(key) if seconds is None else None
        for start in filter(None, (parent, None if history.children(key) else key)):
            runs = history.runs.get((start.ns, start.checkpoint_id), ())
            times = [sum(self._seconds(history.key(run.ns, each)) or 0 for each in run.checkpoint_ids) for run in runs]
            seconds = (seconds or 0) + max(times) if times else seconds
        return seconds

    def _cost(self, bills: list[tuple["Billed", float | None]]) -> float | None:
        # The price list is slow to load, and of no use without a model's name.
        if not bills or any(billed.model is None for billed, _ in bills) or self.price_problem:
            return None
        from inspector.analysis.prices.price_list import PriceList

        try:
            prices = self._price_list = self._price_list or PriceList()
        except InspectorError as error:
            self.price_problem = f"Costs are left out. {error}"
            return None
        costs = [prices.cost(*bill) for bill in bills]
        return None if None in costs else sum(filter(None, costs))

    @cached_property
    def _spending(self) -> Spending:
        return Spending(self._history, self.thread.recorded)

    @cached_property
    def _nesting(self) -> "Nesting":
        from inspector.analysis.calls.nesting import Nesting

        return Nesting(self._history)

"""Adding work up by its keys."""

from array import array
from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import date
from functools import lru_cache
from math import ceil

from inspector.analysis.prices.price_list import PriceList
from inspector.analysis.totals.work import Kind, Work

# Every zone's offset is a multiple of this.
_QUARTER_HOUR = 900
# A thread's own values, and then the node, tool, model and day. What is not grouped by is None.
GroupKey = tuple[tuple[str | None, ...], str | None, str | None, str | None, str | None]


class Group:
    __slots__ = (
        "cache_read_tokens", "cache_write_tokens", "failures", "input_tokens", "last_thread", "model_calls",
        "output_tokens", "priced_calls", "priced_cost", "runs", "seconds", "threads", "unpriced_calls",
    )  # fmt: skip

    def __init__(self) -> None:
        self.threads = self.runs = self.failures = self.model_calls = self.priced_calls = self.unpriced_calls = 0
        self.input_tokens = self.output_tokens = self.cache_read_tokens = self.cache_write_tokens = 0
        self.priced_cost = 0.0
        self.seconds = array("d")
        self.last_thread = -1

    def percentiles(self) -> tuple[float | None, float | None]:
        """The median, and the time that 95 in 100 were within."""
        if not (times := sorted(self.seconds)):
            return None, None
        return (times[len(times) // 2] + times[(len(times) - 1) // 2]) / 2, times[ceil(0.95 * len(times)) - 1]


def kind_counted(keys: Sequence[str]) -> Kind:
    """The finest that the keys name."""
    return "model" if "model" in keys else "tool" if "tool" in keys else "task" if "node" in keys else "run"


class Groups:
    def __init__(self, keys: Sequence[str], prices: PriceList) -> None:
        self.kind = kind_counted(keys)
        self.groups: dict[GroupKey, Group] = {}
        # Calls by model: those whose price is unknown, and those that report no tokens.
        self.unpriced: Counter[str | None] = Counter()
        self.unmetered: Counter[str | None] = Counter()
        self._prices = prices
        self._wanted = [name in keys for name in ("node", "tool", "model", "day")]
        self._threads = 0

    def add(self, own: tuple[str | None, ...], works: Iterable[Work]) -> None:
        """One thread's."""
        by_node, by_tool, by_model, by_day = self._wanted
        self._threads += 1
        for work in works:
            key = (
                own,
                work.node if by_node else None,
                work.tool if by_tool else None,
                work.model if by_model else None,
                _day(work.time // _QUARTER_HOUR) if by_day and work.time is not None else None,
            )
            group = self.groups.get(key) or self.groups.setdefault(key, Group())
            if group.last_thread != self._threads:
                group.last_thread = self._threads
                group.threads += 1
            if work.kind == self.kind:
                group.runs += 1
                group.failures += work.failed
                if work.seconds is not None:
                    group.seconds.append(work.seconds)
            if work.kind == "model" and not work.failed:
                self._charge(group, work)

    def _charge(self, group: Group, work: Work) -> None:
        group.model_calls += 1
        if (billed := work.billed) is None:
            if work.model:  # with no name either, it may be a message that the node wrote itself
                self.unmetered[work.model] += 1
                group.unpriced_calls += 1
            return
        group.input_tokens += billed.input_tokens
        group.output_tokens += billed.output_tokens
        group.cache_read_tokens += billed.cache_read_tokens
        group.cache_write_tokens += billed.cache_write_tokens
        if (cost := self._prices.cost(billed, work.time)) is None:
            self.unpriced[billed.model] += 1
            group.unpriced_calls += 1
        else:
            group.priced_cost += cost
            group.priced_calls += 1


@lru_cache(maxsize=4096)
def _day(quarter: float) -> str | None:
    try:
        return date.fromtimestamp(quarter * _QUARTER_HOUR).isoformat()
    except (ValueError, OverflowError, OSError):
        return None

"""From a model's name and its usage to a cost."""

from collections.abc import Callable
from fnmatch import fnmatchcase
from functools import cached_property

from inspector.analysis.prices.configured import configured_rates
from inspector.analysis.prices.rates import Rates
from inspector.codec.billing import Billed
from inspector.support.extras import how_to_install


class PriceList:
    """The user's prices, and then the list prices. Raises InspectorError if the configuration is wrong."""

    def __init__(self, config: str | None = None) -> None:
        self._own = configured_rates(config)
        # The longest is the most exact.
        self._patterns = sorted((name for name in self._own if "*" in name), key=len, reverse=True)

    def cost(self, billed: Billed, time: float | None = None) -> float | None:
        """Estimated US dollars, at the prices of `time`. None, and never 0, if the price is unknown.

        The first list price takes a third of a second to load.
        """
        if billed.model is None:
            return None
        rates = (self._own and self._own_rates(billed.model.lower())) or (self._list and self._list(billed, time))
        return rates.cost(billed) if rates else None

    @property
    def advice(self) -> str:
        """What to do about an unknown price."""
        if self._list is None:
            return f"List prices need genai-prices. {how_to_install('prices', 'genai-prices')}"
        return "Give a price under [tool.lgi.prices] in pyproject.toml."

    def _own_rates(self, name: str) -> Rates | None:
        matching = (pattern for pattern in self._patterns if fnmatchcase(name, pattern.replace("[", "[[]")))
        return self._own.get(name) or next(map(self._own.get, matching), None)

    @cached_property
    def _list(self) -> Callable[[Billed, float | None], Rates | None] | None:
        try:
            from inspector.analysis.prices.bundled import list_rates
        except ImportError:
            return None
        return list_rates

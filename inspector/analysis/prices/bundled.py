"""The list prices that come inside genai-prices. Nothing is downloaded, even if the process updates its own copy."""

from datetime import UTC, datetime
from functools import lru_cache
from time import time as now

from genai_prices import data
from genai_prices.data_snapshot import DataSnapshot
from genai_prices.types import ModelInfo, TieredPrices

from inspector.analysis.prices.rates import Rates
from inspector.codec.billing import Billed

_LONGEST_NAME = 300
# Prices change at midnight, or for off-peak hours on the half hour.
_PERIOD_SECONDS = 1800
_snapshot = DataSnapshot(providers=data.providers, from_auto_update=False)


def list_rates(billed: Billed, time: float | None) -> Rates | None:
    """As they stood at `time`. The library's own sum takes a sixth of a millisecond, too long for every message."""
    if billed.model is None or len(billed.model) > _LONGEST_NAME:
        return None
    period = int((time if time and 0 < time < 1e11 else now()) // _PERIOD_SECONDS)
    tiers, has_output_price = _tiers(billed.model, billed.provider, billed.service_tier, period)
    if has_output_price or not billed.output_tokens:
        for above, rates in tiers:
            if billed.input_tokens > above:
                return rates
    return None


@lru_cache(maxsize=1000)
def _tiers(name: str, provider: str | None, tier: str | None, period: int) -> tuple[list[tuple[int, Rates]], bool]:
    """The rates for a prompt longer than each number of tokens, longest first, and whether output has a price."""
    model = _model(name, provider)
    moment = datetime.fromtimestamp(period * _PERIOD_SECONDS, UTC)
    prices = vars(model.get_prices(moment, {"service_tier": tier} if tier else None)) if model else {}
    if prices.get("input_mtok") is None:
        # The data has no price both for what is free and for what is sold in other ways.
        return [(-1, Rates(0, 0))] if model and name.endswith(":free") else [], True

    def rates(above: int) -> Rates:
        def rate(key: str) -> float | None:
            price = prices.get(key)
            if isinstance(price, TieredPrices):
                price = next((each.price for each in reversed(price.tiers) if above >= each.start), price.base)
            return None if price is None else float(price)

        plain = rate("input_mtok") or 0, rate("output_mtok") or 0
        cached = rate("cache_read_mtok"), rate("cache_write_mtok"), rate("cache_write_1h_mtok")
        return Rates(*plain, *cached, (rate("requests_kcount") or 0) / 1000)

    starts = {each.start for price in prices.values() if isinstance(price, TieredPrices) for each in price.tiers}
    tiers = [(above, rates(above)) for above in sorted({-1, *starts}, reverse=True)]
    return tiers, prices.get("output_mtok") is not None


@lru_cache(maxsize=1000)
def _model(name: str, provider: str | None) -> ModelInfo | None:
    name = name.removeprefix("models/")
    tries = [(name, provider)]
    # OpenAI's client is also how other providers are called. Any other is taken at its word: Ollama's models are not
    # priced as their makers' are.
    if provider in (None, "openai", "litellm"):
        maker, _, rest = name.partition("/")
        tries += [(rest, maker), (name, "openrouter")] if rest else [(name, None), (name, "aws")]
    for model, by in tries:
        try:
            return _snapshot.find_provider_model(model, None, by, None)[1]
        except LookupError:
            continue
    return None

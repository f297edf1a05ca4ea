"""The list prices that come inside genai-prices. Nothing is downloaded, even if the process updates its own copy."""

from datetime import UTC, datetime
from functools import lru_cache

from genai_prices import data
from genai_prices.data_snapshot import DataSnapshot
from genai_prices.types import ModelInfo, TieredPrices

from inspector.analysis.prices.rates import Rates
from inspector.codec.billing import Billed

_LONGEST_NAME = 300
_snapshot = DataSnapshot(providers=data.providers, from_auto_update=False)


def list_rates(billed: Billed, time: float | None) -> Rates | None:
    """As they stood at `time`. The library's own sum takes a sixth of a millisecond, too long for every message."""
    name = billed.model or ""
    model = _model(name, billed.provider) if len(name) < _LONGEST_NAME else None
    if model is None:
        return None
    moment = datetime.fromtimestamp(time, UTC) if time and 0 < time < 1e11 else datetime.now(UTC)
    tier = {"service_tier": billed.service_tier} if billed.service_tier and model.price_variants else None
    prices = vars(model.get_prices(moment, tier))

    def rate(key: str) -> float | None:
        price = prices.get(key)
        if isinstance(price, TieredPrices):
            price = next((t.price for t in reversed(price.tiers) if billed.input_tokens > t.start), price.base)
        return None if price is None else float(price)

    read, written = rate("input_mtok"), rate("output_mtok")
    if read is None or (written is None and billed.output_tokens):
        # The data has no price both for what is free and for what is sold in other ways.
        return Rates(0, 0) if name.endswith(":free") else None
    cached = rate("cache_read_mtok"), rate("cache_write_mtok"), rate("cache_write_1h_mtok")
    return Rates(read, written or 0, *cached, (rate("requests_kcount") or 0) / 1000)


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

"""The user's own prices, in `[tool.lgi.prices]`."""

import math
import re
from collections.abc import Iterator
from typing import Any

from inspector.analysis.prices.rates import Rates
from inspector.support.config import lgi_table
from inspector.support.errors import InspectorError, did_you_mean

_KEYS = ("input", "output", "cache-read", "cache-write", "cache-write-1h")
_EXAMPLE = 'Write dollars for a million tokens, such as "my-model" = { input = 0.5, output = 1.5 }.'


def configured_rates(config: str | None = None) -> dict[str, Rates]:
    """By a model's name in lower case, in which `*` stands for any text."""
    path, table = lgi_table(config)
    prices: Any = next((v for k, v in table.items() if k.lower() == "prices"), {}) if isinstance(table, dict) else {}
    where = f"[tool.lgi.prices] in {path}"
    if not isinstance(prices, dict):
        raise InspectorError(f"{where} must be a table of models. {_EXAMPLE}")
    return {name.strip().lower(): _rates(given, f"{where}, '{name}'") for name, given in _models(prices)}


def _models(table: dict[str, Any], start: str = "") -> Iterator[tuple[str, Any]]:
    """TOML reads an unquoted gpt-4.1 as a table inside a table."""
    for name, given in table.items():
        inner = {k: v for k, v in given.items() if isinstance(v, dict)} if isinstance(given, dict) else {}
        if not inner or len(inner) < len(given):
            yield start + name, {k: v for k, v in given.items() if k not in inner} if inner else given
        yield from _models(inner, f"{start}{name}.")


def _rates(given: Any, where: str) -> Rates:
    if not isinstance(given, dict):
        raise InspectorError(f"{where} is not a table of prices. {_EXAMPLE}")
    spelled = {key.strip().lower().replace("_", "-"): value for key, value in given.items()}
    for key in spelled:
        if key not in _KEYS:
            advice = did_you_mean(key, _KEYS) or f" The keys are {', '.join(_KEYS)}."
            raise InspectorError(f"{where} has the unknown key '{key}'.{advice}")
    for key in ("input", "output"):
        if key not in spelled:
            raise InspectorError(f"{where} has no {key} price. {_EXAMPLE}")
    return Rates(**{key.replace("-", "_"): _dollars(value, f"{where}, {key}") for key, value in spelled.items()})


def _dollars(value: Any, where: str) -> float:
    if isinstance(value, str) and re.fullmatch(r"\s*\$?\s*(\d{1,12}\.?\d*|\.\d+)\s*", value):
        return float(value.replace("$", ""))
    if type(value) in (int, float) and 0 <= value < 1e12 and math.isfinite(value):
        return float(value)
    raise InspectorError(f"{where}: {value!r:.60} is not a price. {_EXAMPLE}")

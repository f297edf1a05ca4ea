import sys
from datetime import UTC, datetime

import genai_prices
import pytest
from langchain_core.messages import AIMessage

from inspector.api.prices import Billed, PriceList, billed_for
from inspector.support.errors import InspectorError
from inspector.support.units import format_cost
from tests.helpers import stored
from tests.releases import IS_CURRENT

THEN = datetime(2026, 3, 1, 12, tzinfo=UTC)


@pytest.fixture(autouse=True)
def configure(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda text: (tmp_path / "pyproject.toml").write_text(f"[tool.lgi.prices]\n{text}")


@pytest.mark.parametrize("total", [9_000, 900_000])
def test_every_price_agrees_with_the_library(total):
    prices, compared = PriceList(), 0
    cached = {"cache_read_tokens": 3000, "cache_write_tokens": 2000, "cache_write_1h_tokens": 500}
    usage = genai_prices.Usage(input_tokens=total, output_tokens=700, **cached)
    for provider in genai_prices.data_snapshot.get_snapshot().providers:
        for model in provider.models[:60]:
            billed = Billed(model.id, total, 700, **cached, provider=provider.id, service_tier="flex")
            cost = prices.cost(billed, THEN.timestamp())
            if cost is not None and model.is_match(model.id):
                context = {"genai_request_timestamp": THEN, "price_context": {"service_tier": "flex"}}
                theirs = genai_prices.calc_price(usage, model.id, provider_id=provider.id, **context)
                assert cost == pytest.approx(float(theirs.total_price)), model.id
                assert cost > 0 or theirs.model_price.input_mtok == 0 or model.id.endswith(":free")
                compared += 1
    assert compared > 500


@pytest.mark.parametrize(
    ("model", "provider", "dollars"),
    [
        ("gpt-4o-2024-08-06", "openai", 12.5),
        ("GPT-4o", None, 12.5),
        ("openai/gpt-4o", "openai", 12.5),
        ("claude-3-5-haiku-20241022", "anthropic", 4.8),
        ("models/gemini-2.0-flash", "google_genai", 0.5),
        ("deepseek-r1", "ollama", None),
        ("gpt-4o", "github-copilot", None),
        ("scripted", None, None),
        (None, None, None),
    ],
)
def test_names_as_clients_report_them(model, provider, dollars):
    assert PriceList().cost(Billed(model, 10**6, 10**6, provider=provider), THEN.timestamp()) == pytest.approx(dollars)


@pytest.mark.skipif(not IS_CURRENT, reason="needs the providers' clients")
def test_cached_tokens_as_the_real_clients_report_them():
    from anthropic.types import Usage
    from langchain_anthropic.chat_models import _create_usage_metadata as from_anthropic
    from langchain_openai.chat_models.base import _create_usage_metadata as from_openai

    def billed(**fields):
        return billed_for(stored(AIMessage("", **fields)), "m")

    own = {"input_tokens": 10, "output_tokens": 5, "cache_read_input_tokens": 100, "cache_creation_input_tokens": 50}
    own["cache_creation"] = {"ephemeral_5m_input_tokens": 30, "ephemeral_1h_input_tokens": 20}
    assert billed(usage_metadata=from_anthropic(Usage(**own))) == Billed("m", 160, 5, 100, 50, 20)
    assert billed(response_metadata={"usage": own}) == Billed("m", 160, 5, 100, 50, 20)
    own = {"prompt_tokens": 160, "completion_tokens": 5, "prompt_tokens_details": {"cached_tokens": 100}}
    assert billed(usage_metadata=from_openai(own, "flex")) == Billed("m", 160, 5, 100)
    assert billed(response_metadata={"token_usage": own}) == Billed("m", 160, 5, 100)
    assert billed() is None


def test_own_prices_come_first_and_need_no_extra(configure, monkeypatch):
    configure("""
        gpt-4.1 = { Input = "$1.00", output = 2, cache_read = 0.5 }
        "llama*" = { input = 0, output = 0 }
        "llama*big" = { input = 3, output = 3 }
    """)
    monkeypatch.setitem(sys.modules, "inspector.analysis.prices.bundled", None)
    prices = PriceList()
    costs = [prices.cost(Billed(name, 10**6, 10**6, 500_000)) for name in ("gpt-4.1", "llama3", "Llama-big", "gpt-4o")]
    assert costs == [2.75, 0, 6, None]
    assert "pip install '.[prices]'" in prices.advice


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("m = 3", "not a table of prices"),
        ("m = { input = 1 }", "no output price"),
        ("m = { input = 1, output = 1, cached = 1 }", "Did you mean 'cache-read'"),
        ("m = { input = -1, output = 1 }", "-1 is not a price"),
        ("m = { input = nan, output = 1 }", "nan is not a price"),
        ("m = { input = '1,5', output = 1 }", "'1,5' is not a price"),
    ],
)
def test_a_wrong_price_is_named(configure, text, said):
    configure(text)
    with pytest.raises(InspectorError, match=said):
        PriceList()


def test_prices_stand_beside_budgets(configure, demo, lgi):
    configure("m = { input = 1, output = 1 }")
    assert lgi("audit", demo).status == 0


def test_a_small_cost_is_not_shown_as_nothing():
    costs = [0, 1e-7, 0.00042, 0.004, 0.05, 0.0512, 0.5, 1234.5]
    shown = ["$0.00", "<$0.0001", "$0.00042", "$0.004", "$0.05", "$0.051", "$0.50", "$1,234.50"]
    assert list(map(format_cost, costs)) == shown

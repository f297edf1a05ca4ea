"""The rules about messages, on what the real OpenAI and Anthropic clients make of a bad reply or a refusal."""

import json
import re
from contextlib import suppress

import anthropic
import openai
import pytest
from langchain.agents import create_agent
from langchain_core.tools import tool

from tests import providers
from tests.agents import ask, deep, shop
from tests.analysis.doctor.chats import of_rule
from tests.analysis.doctor.helpers import findings
from tests.helpers import on, saver_at


@tool
def lookup(order_id: str, note: str) -> str:
    """Look up an order."""
    return "shipped"


def turn(db, provider, *asked, **options):
    with providers.provider_server() as server, saver_at(db) as saver:
        agent = create_agent(providers.chat_model(provider, server.url, **options), [lookup], checkpointer=saver)
        for text in asked:
            with suppress(openai.APIError, anthropic.APIError):
                agent.invoke({"messages": [text]}, on("t"))
    return findings(db)


@pytest.mark.parametrize("streaming", [False, True])
@pytest.mark.parametrize("provider", ["openai", "anthropic"])
def test_a_call_that_was_cut_off(db, monkeypatch, provider, streaming):
    reply = getattr(providers, f"{provider}_reply")
    key, usual, stop = (
        ("finish_reason", "tool_calls", "length") if provider == "openai" else ("stop_reason", "tool_use", "max_tokens")
    )

    def cut(*arguments):
        text = json.dumps(reply(*arguments))
        for quote in ('"', '\\"'):
            text = text.replace(f"{key}{quote}: {quote}{usual}", f"{key}{quote}: {quote}{stop}")
        return json.loads(re.sub(r'A1\\+"}', "A", text))

    monkeypatch.setattr(providers, f"{provider}_reply", cut)
    (found,) = turn(db, provider, "Where is A1?", streaming=streaming)
    assert (found.rule, found.severity, found.path) == ("invalid-tool-call", "warning", "messages[1]")
    assert f"call to 'lookup' (stop reason {stop})" in found.message


@pytest.mark.parametrize(
    ("provider", "said"),
    [
        (
            "openai",
            "This model's maximum context length is 8192 tokens. However, your messages resulted in 9000 tokens.",
        ),
        ("anthropic", "prompt is too long: 9000 tokens > 8192 maximum"),
    ],
)
def test_a_refusal_as_the_client_raises_it(db, monkeypatch, provider, said):
    monkeypatch.setattr(providers, "REFUSAL", said)
    (found,) = of_rule(turn(db, provider, "word " * 7000 + providers.REFUSED), "suspect-message")
    assert (found.severity, found.path, "that the input added" in found.message) == ("error", "messages[0]", True)


@pytest.mark.parametrize(("build", "asked"), [(shop, ["order", "chat a", "chat b"]), (deep, ["two big", "long"])])
def test_healthy_agents_are_quiet(db, build, asked):
    assert findings(ask(db, build, *asked)) == []

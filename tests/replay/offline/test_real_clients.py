"""Offline runs of a program that talks to a provider. The server counts requests, and the trace tool bodies."""

import json
import subprocess
from pathlib import Path

import pytest

from inspector import Inspector
from tests.providers import ANSWER, KEY, REFUSED, provider_server
from tests.recording.programs import LGI, lgi_run, state_of

SHOP = Path(__file__).with_name("shop.py")
MODELS = {"openai": "openai:gpt-4.1", "anthropic": "anthropic:claude-sonnet-4-5"}


@pytest.fixture
def server(monkeypatch):
    with provider_server() as running:
        monkeypatch.setenv("PROVIDER_URL", running.url)
        yield running


@pytest.fixture
def record(server, db, monkeypatch):
    """Afterwards there is no key."""

    def recording(graph="agent", provider="openai", mode="values", asked="Where is A1?"):
        monkeypatch.setenv("MODEL", MODELS[provider])
        with monkeypatch.context() as keyed:
            keyed.setenv(f"{provider.upper()}_API_KEY", KEY)
            lgi_run("--out", db, SHOP, graph, asked, mode)
        assert server.requests
        server.requests.clear()

    return recording


@pytest.fixture
def replay(db, out):
    def replaying(step=0, **options):
        with Inspector(db) as opened:
            return opened.replay("run-1", step, out=out, force=True, offline=True, **options)

    return replaying


def contents(path):
    return [message["content"] for message in state_of(path)["messages"]]


def counts(result):
    return result.calls.reused, result.calls.live, result.calls.stubbed


@pytest.mark.parametrize(("graph", "mode"), [("agent", "messages"), ("by_hand", "values")])
@pytest.mark.parametrize("provider", MODELS)
def test_no_request_is_sent_and_no_key_is_needed(provider, graph, mode, record, replay, server, trace, db, out):
    record(graph, provider, mode)
    result = replay()
    assert (result.status, result.mismatch, counts(result)) == ("done", None, (3, 0, 0))
    assert contents(out) == contents(db)
    assert (server.requests, trace()) == ([], ["get_order"])
    assert any("other I/O" in warning for warning in result.warnings)


def test_a_refusal_is_raised_again_at_each_try(record, replay, server):
    record(asked=REFUSED)
    result = replay()
    assert (result.status, counts(result), server.requests) == ("failed", (2, 0, 0), [])
    assert "Error" in result.error.partition(":")[0]
    assert "Too long" in result.error


def test_a_changed_prompt_stops_the_run_and_shows_the_line(record, replay, server, db, out, monkeypatch):
    record()
    monkeypatch.setenv("RULE", "Be thorough.")
    command = [*LGI, "replay", db, "run-1", "0", "--offline", "--out", out, "--force"]
    shown = subprocess.run(command, capture_output=True, text=True)
    assert shown.returncode == 1
    assert all(words in shown.stdout for words in ("messages[0].content", "brief", "thorough"))
    assert "--loose" in shown.stderr
    assert "Traceback" not in shown.stderr
    printed = subprocess.run([*command, "--json"], capture_output=True, text=True)
    mismatch = json.loads(printed.stdout)["mismatch"]
    assert (printed.returncode, mismatch["kind"], mismatch["name"], mismatch["node"]) == (
        1,
        "model",
        "gpt-4.1",
        "model",
    )
    (change,) = mismatch["changes"]
    assert change["before"].replace("brief", "thorough") == change["after"]

    with pytest.warns(UserWarning, match="2 of the reused replies"):
        result = replay(loose=True)
    assert (result.status, counts(result), contents(out)[-1]) == ("done", (3, 0, 0), ANSWER)
    assert server.requests == []


def test_a_changed_argument_stops_the_run_unless_the_tool_is_live_or_stubbed(record, replay, trace, out, monkeypatch):
    record("by_hand")
    monkeypatch.setenv("PREFIX", "#")
    mismatch = replay().mismatch
    assert (mismatch.kind, mismatch.name, mismatch.node) == ("tool", "get_order", "extract")
    assert [(each.path, each.before, each.after) for each in mismatch.changes] == [("order_id", "A1", "#A1")]
    assert counts(replay(stub={"get_order": "Lost. "})) == (2, 0, 1)
    assert (contents(out)[-1], trace()) == (f"Lost. {ANSWER}", ["get_order"])
    result = replay(live="get_order")
    assert (counts(result), trace()) == ((2, 1, 0), ["get_order"] * 2)
    assert result.live_tools == ["get_order"]


def test_a_live_model_is_asked_and_its_tools_are_still_reused(record, replay, server, trace, monkeypatch):
    record()
    monkeypatch.setenv("RULE", "Be thorough.")
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    result = replay(live="model")
    assert (result.status, counts(result), len(server.requests), trace()) == ("done", (1, 2, 0), 2, ["get_order"])


def test_a_stubbed_model_leaves_calls_unmade_and_a_misspelled_name_is_noticed(record, replay, out):
    record()
    with pytest.warns(UserWarning, match=r"Did you mean 'get_order'|not in this run: get_order") as caught:
        result = replay(stub={"model": "No."}, live="get_ordr")
    assert (counts(result), contents(out)[-1], len(caught)) == ((0, 0, 1), "No.", 2)


def test_a_live_run_names_its_tools_first_and_counts_its_calls(record, lgi, db, out, server, monkeypatch):
    record()
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    result = lgi("replay", db, "run-1", 0, "--out", out, "--json")
    assert result.err.index("may really run again: get_order.") < result.err.index("Running in")
    assert (result.json["calls"], len(server.requests)) == ({"reused": 0, "live": 3, "stubbed": 0}, 2)


def test_another_message_has_no_past_and_is_never_sent(record, replay, server):
    record()
    result = replay("latest", input="And B2?")
    assert (result.mismatch.kind, counts(result), server.requests) == ("model", (0, 0, 0), [])
    assert "And B2?" in str(result.mismatch.changes)


@pytest.mark.parametrize("check", ["os.environ[NAME] = getpass.getpass()", "sys.exit('Set the key.')"])
def test_a_program_that_insists_on_its_key_loads(check, record, lgi, db, tmp_path, server):
    record()
    start = f"import getpass, os, sys\nNAME = 'OPENAI_API_KEY'\nif not os.getenv(NAME):\n    {check}\n"
    (tmp_path / "keyed.py").write_text(start + SHOP.read_text())
    result = lgi("replay", db, "run-1", 0, "--offline", "--graph", f"{tmp_path}/keyed.py:agent", "--json")
    assert (result.json["status"], server.requests, "Password" in result.err) == ("done", [], False)

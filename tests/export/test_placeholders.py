"""`--redact-text`: what is matched, and that no copy of it is left in any format."""

import json
import operator
import re
from typing import Annotated, TypedDict

import pytest
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage
from langchain_core.tools import tool
from langgraph.graph import MessagesState
from langgraph.types import Command, interrupt
from make_corpus import chain

import inspector
from inspector import Inspector, InspectorError
from inspector.export import placeholders
from inspector.export.placeholders import Placeholders
from tests.helpers import on, run_values, saver_at, write_values

ALL = ["email,phone,card"]
EMAIL, PHONE, CARD, KEY = "ann.lee@example.org", "+44 20 7946 0958", "4111 1111 1111 1111", "sk-proj-" + "a1B2c3D4" * 6
TRACES = re.compile(rb"ann\.lee|example\.org|7946 ?0958|4111 ?1111|CUST-77|a1B2c3D4")


def masked(text, patterns=ALL):
    return Placeholders(patterns).masked(text) or text


@pytest.mark.parametrize(
    ("label", "values"),
    [
        ("EMAIL", "ann@example.org|Ann.Lee+tag@mail.example.co.uk|o'brien@example.ie|josé@exämple.de|иван@пример.рф"),
        ("EMAIL", "a_b-c@sub-domain.example.museum|ann%40example.org|4155550132@sms.example.com"),
        ("PHONE", "+14155550132|+1 (415) 555-0132|(415) 555-0132|415-555-0132|415.555.0132|4155550132|1-800-555-0199"),
        ("PHONE", "+44 (0)20 7946 0958|020 7946 0958|07700 900123|06 12 34 56 78|06.12.34.56.78|030/12345678"),
        ("PHONE", "+49 30 901820|(02) 9876 5432|+91 98765 43210|138 0013 8000|13800138000|0044 20 7946 0958"),
        ("CARD", "4111111111111111|4111 1111 1111 1111|5555-5555-5555-4444|3782 822463 10005|378282246310005"),
        ("CARD", "6221260000000000001|4111 1111 1111 1112|4222222222222"),
    ],
)
@pytest.mark.parametrize("around", ["{}", "Use {}.", "<{}>, then", "'{}'", "请用{}联系", "a\\n{}\\nb", "to={}&x=1"])
def test_ordinary_spellings_are_found_whole(label, values, around):
    for value in values.split("|"):
        assert masked(around.format(value)) == around.format(f"[{label}#1]"), value


@pytest.mark.parametrize(
    "text",
    [
        "2026-03-01T14:30:00.123456+00:00 2026-03-01 14:30:00 01/03/2026 14:30 01.03.2026 03/01/26 14:30:59",
        "1f0a2b3c-4155-6550-8132-041555501320 12345678-0123-4567-8901-234567890123 call_4155550132abc",
        "192.168.100.200 10.0.0.1:5432 v1.22.333 0.4155550132 3.141592653589793 1772375400 1772375400123",
        "4111111111111112 $1,234,567.89 order 123456 +100 +1.5 [100, 200, 3000]",
        "@ann user@localhost pkg@1.2.3 a @ b.c",
        "00000000000000000000000000000002.0.4155550132415555",
    ],
)
def test_look_alikes_stay(text):
    assert masked(text) == text


def test_a_value_has_one_placeholder_however_it_is_spelled():
    text = "Ann@X.org bo@x.org ann@x.org; (415) 555-0132 +1 415 555 0132; 4111-1111-1111-1111 4111111111111111"
    assert masked(text) == "[EMAIL#1] [EMAIL#2] [EMAIL#1]; [PHONE#1] [PHONE#1]; [CARD#1] [CARD#1]"
    assert masked("Zoë " + repr(json.dumps("a\nZoë")), [r"\bZoë"]) == r"""[TEXT#1] '"a\\n[TEXT#1]"'"""
    assert masked(r"CORP\tom", [r"CORP\\\w+"]) == "[TEXT#1]"


def test_a_secret_and_a_match_do_not_cut_each_other_up():
    both = Placeholders(ALL)
    assert both.masked("key-4155550132-tail", ["key-4155550132-tail"]) == "[REDACTED]"
    assert both.masked("ann.smith@x.org, smith", ["smith"]) == "[EMAIL#1], [REDACTED]"
    assert both.masked("pass:word@x.org", ["pass:word"]) == "[REDACTED][EMAIL#2]"


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    @tool
    def charge(card: str) -> str:
        """Charges a card."""
        return f"Charged {card} for CUST-77"

    def agent(state):
        reply = AIMessage(
            f"I will call {PHONE}.", usage_metadata={"input_tokens": 1, "output_tokens": 1, "total_tokens": 2}
        )
        said = GenericFakeChatModel(messages=iter([reply])).invoke([("system", f"User: {EMAIL}"), *state["messages"]])
        return {"messages": [said, ("ai", charge.invoke({"card": CARD}))]}

    def notify(_):
        raise ValueError(f"Bounced:\n{EMAIL}, at https://api.test/?to={EMAIL.replace('@', '%40')}&key={KEY}")

    path = tmp_path_factory.mktemp("personal") / "recording.sqlite"
    with inspector.record(path), saver_at(":memory:") as saver, pytest.raises(ValueError, match="Bounced"):
        chain(MessagesState, agent=agent, notify=notify).compile(checkpointer=saver).invoke(
            {"messages": [("user", f"I am {EMAIL}, on {PHONE}, card {CARD}")]},
            {**on(EMAIL, customer="CUST-77"), "metadata": {"phone": 2079460958, EMAIL: {"api_key": KEY}}},
        )
    return path


@pytest.mark.parametrize("name", ["out.sqlite", "out.json", "out.html", "all.sqlite"])
def test_no_copy_is_left_in_any_format(recording, lgi, tmp_path, name):
    out, thread = tmp_path / name, [] if name == "all.sqlite" else [EMAIL]
    assert len(set(TRACES.findall(recording.read_bytes()))) >= 5
    result = lgi("export", recording, *thread, "--out", out, "--redact-text", ALL[0], "--redact-text", r"CUST-\d+")
    assert (result.status, "became '[EMAIL#1]'" in result.err) == (0, True)
    assert TRACES.findall(out.read_bytes()) == []
    assert re.search(rb"I am \[EMAIL#1\], on \[PHONE#\d\], card \[CARD#1\]", out.read_bytes())
    if name.endswith(".sqlite"):
        with Inspector(out) as copy:
            model, charge = copy.calls("[EMAIL#1]")
            assert model.request["messages"][0]["content"] == "User: [EMAIL#1]"
            assert (charge.request, charge.response) == ({"card": "[CARD#1]"}, "Charged [CARD#1] for [TEXT#1]")
            assert "Bounced:\n[EMAIL#1]" in copy.show("[EMAIL#1]").tasks[0].traceback


@pytest.mark.parametrize("key", [EMAIL, "x" * 190 + " " + EMAIL])
def test_a_finding_about_a_secret_does_not_give_away_where_it_was(db, tmp_path, key):
    write_values(db, {key: {"api_key": KEY}}, thread=EMAIL)
    Inspector(db).export(EMAIL, out := tmp_path / "out.json", redact_text="email")
    assert json.loads(out.read_text())["findings"][0]["rule"] == "secret"
    assert re.findall(rb"ann\.|a1B2", out.read_bytes()) == []


def test_placeholders_hold_across_threads_and_the_store(db, tmp_path):
    from langgraph.store.sqlite import SqliteStore

    with saver_at(db) as saver:
        run_values(saver, "bo@x.org", EMAIL, thread="a")
        run_values(saver, EMAIL, thread="b")
    with SqliteStore.from_conn_string(str(db)) as store:
        store.setup()
        store.put(("users",), EMAIL, {"friend": "bo@x.org", "phone": 4155550132, "age": 0})
    report = Inspector(db).export(None, out := tmp_path / "out.sqlite", redact_text=["email", "phone"])
    assert [Inspector(out).value(thread_id, "value") for thread_id in "ab"] == ["[EMAIL#2]"] * 2
    with SqliteStore.from_conn_string(str(out)) as store:
        assert store.get(("users",), "[EMAIL#2]").value == {"friend": "[EMAIL#1]", "phone": "[PHONE#1]", "age": 0}
    assert (report.masked, TRACES.findall(out.read_bytes())) == (3, [])


def test_langgraph_resumes_the_copy_and_nothing_merges(db, tmp_path):
    class State(TypedDict):
        log: Annotated[list, operator.add]

    usage = {"input_tokens": 12345, "output_tokens": 1, "total_tokens": 12346}
    spellings = {EMAIL: 1, EMAIL.upper(): 2}
    given = [spellings, set(spellings), EMAIL.encode() + b"\xff", {"zip": 12345}, AIMessage("", usage_metadata=usage)]
    builder = chain(State, ask=lambda _: {"log": [interrupt(f"Write to {EMAIL}?")]})
    with saver_at(db) as saver:
        builder.compile(checkpointer=saver).invoke({"log": given}, on("t"))
    Inspector(db).export("t", out := tmp_path / "out.sqlite", redact_text=["email", r"^\d{5}$"])
    with saver_at(out) as saver:
        graph = builder.compile(checkpointer=saver)
        assert graph.get_state(on("t")).interrupts[0].value == "Write to [EMAIL#1]?"
        *log, message, answer = graph.invoke(Command(resume="yes"), on("t"))["log"]
    keys = {"[EMAIL#1]": 1, "[EMAIL#1~2]": 2}
    assert log == [keys, set(keys), b"[EMAIL#1]\xff", {"zip": "[TEXT#1]"}]
    assert (message.usage_metadata, answer) == (usage, "yes")


def test_a_bad_pattern_is_named_and_writes_nothing(db, lgi, tmp_path, monkeypatch):
    export = "export", write_values(db, "a" * 60 + "!"), "t", "--out", tmp_path / "out.json", "--redact-text"
    lgi(*export, "(").refused("not a regular expression")
    lgi(*export, "").refused("email, phone, card")
    monkeypatch.setattr(placeholders, "_PATIENCE_SECONDS", 0.05)
    with pytest.raises(InspectorError, match="takes too long"):
        Inspector(db).export("t", export[4], redact_text="(a|aa)+$")
    assert list(tmp_path.iterdir()) == [db]
    assert "Nothing matched 'emial'. Did you mean 'email'?" in lgi(*export, "emial").err

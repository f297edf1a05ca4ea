import json
import os
import shutil
import subprocess
from datetime import date
from html.parser import HTMLParser

import make_corpus
import pytest
from langchain_core.messages import AIMessage
from langgraph.checkpoint.serde.encrypted import EncryptedSerializer
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command, Send, interrupt
from make_corpus import chain

from inspector import Inspector
from inspector.render import page
from sample_graphs import research_team
from tests.helpers import CORPUS, Box, on, saver_at, sql, write_values
from tests.releases import needs_current

KEY = "sk-" + "proj-Ab3dEf6hIj9kLm2nOp5qRs8t"
ATTACK = "</script><script>document.title='ran'</script><img src=x onerror=\"document.title='ran'\"></pre></style>"
FORMATS = ["sqlite", "json", "html"]


def test_a_database_holds_that_thread_alone_and_langgraph_resumes_it(demo_copy, tmp_path, lgi):
    out = tmp_path / "one.sqlite"
    sql(demo_copy, "CREATE TABLE private (x)")
    assert lgi("export", demo_copy, "research-w", "--out", out).status == 0
    assert list(Inspector(out).history("research-waiting", values=True)) == list(
        Inspector(demo_copy).history("research-w", values=True)
    )
    assert [(thread.thread_id, thread.checkpoints) for thread in Inspector(out).threads()] == [("research-waiting", 8)]
    assert sql(out, "SELECT name FROM sqlite_master WHERE type = 'table'") == [("checkpoints",), ("writes",)]
    with saver_at(out) as saver:
        assert research_team.build(saver).invoke(Command(resume="yes"), on("research-waiting"))["approved"]


def test_json_holds_findings_steps_and_the_last_state(demo, tmp_path, lgi):
    lgi("export", demo, "research-f", "--out", tmp_path / "a.json")
    report = json.loads((tmp_path / "a.json").read_text())
    assert (report["status"], report["findings"][0]["rule"], len(report["steps"])) == ("failed", "failed", 5)
    assert report["head"]["values"]["topic"] == report["steps"][0]["input"]["topic"] == "heat pump patents"
    assert report["steps"][2]["changes"][0]["path"] == "sources"


class Tags(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text = set(), set(), ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes.update(name for name, _ in attributes)

    def handle_data(self, data):
        self.text += data


@pytest.fixture
def attacked(db, tmp_path, lgi):
    def fail(_):
        raise ValueError(ATTACK)

    nodes = {"<b>node": lambda _: {"value": {ATTACK: [AIMessage(ATTACK * 30)]}}, "fail": fail}
    with saver_at(db) as saver, pytest.raises(ValueError, match="script"):
        chain(Box, **nodes).compile(checkpointer=saver).invoke({"other": ATTACK}, on(ATTACK))
    assert lgi("export", db, "<", "--out", tmp_path / "a.html").status == 0
    return tmp_path / "a.html"


def test_the_page_is_self_contained_and_stored_text_stays_text(attacked):
    parsed = Tags(attacked.read_text())
    assert {"svg", "polyline", "details"} <= parsed.tags
    assert not parsed.tags & {"script", "img", "link"}
    assert not parsed.attributes & {"src", "onerror"}
    assert all(words in parsed.text for words in (ATTACK, "Findings", "Timeline", "<b>node"))


def test_the_page_in_chromium(attacked, tmp_path):
    browser = shutil.which("chromium")
    if browser is None:
        assert not os.environ.get("LGI_TESTS_NEED_CHROMIUM"), "chromium is not installed"
        pytest.skip("chromium is not on PATH")
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
    flags += " --disable-component-update --disable-sync"
    command = [browser, *flags.split(), *["--no-sandbox"] * (os.geteuid() == 0), f"--user-data-dir={tmp_path}/profile"]
    dom = subprocess.run(
        [*command, "--dump-dom", attacked.as_uri()], capture_output=True, text=True, timeout=120
    ).stdout
    parsed = Tags(dom)
    assert ("<title>ran" in dom, parsed.tags & {"script", "img"}) == (False, set())
    assert "State at the last step" in parsed.text


class Account(MessagesState):
    profile: dict
    notes: str


def leaky(saver):
    """The key and the profile reach the state, a longer text, a Send, a subgraph, an error, and a question."""

    def work(job):
        if job["n"]:
            return {"notes": interrupt({"to": job["profile"]["email"], "key": KEY})}
        raise ValueError(f"bad key {KEY} for {job['profile']['email']}")

    def reply(state):
        return {
            "messages": [
                AIMessage(f"{'word ' * 36}{KEY} belongs to {state['profile']['email']}, pay {state['profile']['pay']}")
            ]
        }

    builder = StateGraph(Account).add_node("inner", chain(Account, reply=reply).compile()).add_node(work)
    builder.add_edge(START, "inner").add_conditional_edges(
        "inner", lambda s: [Send("work", {**s, "n": n}) for n in (1, 0)]
    )
    graph = builder.compile(checkpointer=saver)
    profile = {"email": "kim@example.org", "pay": 91234, "born": date(1980, 2, 3), "town": "York"}
    with pytest.raises(ValueError, match="bad key"):
        graph.invoke({"messages": ["Hi"], "profile": profile, "notes": f"key: {KEY}"}, on("t", password="hunter22"))
    return graph


@pytest.mark.parametrize("extension", FORMATS)
def test_no_copy_of_a_redacted_value_is_in_the_outputs_bytes(db, tmp_path, lgi, extension):
    with saver_at(db) as saver:
        graph = leaky(saver)
    plain, masked = tmp_path / f"plain.{extension}", tmp_path / f"masked.{extension}"
    assert "--redact" in lgi("export", db, "t", "--out", plain).err
    paths = [argument for name in ("email", "pay", "born") for argument in ("--redact-path", f"profile.{name}")]
    assert lgi("export", db, "t", "--out", masked, "--redact", *paths).status == 0
    for hidden in (KEY[:12], "kim@", "91234"):
        assert hidden.encode() in plain.read_bytes()
    for hidden in (KEY[:7], KEY[-8:], "kim@", "91234", "hunter22", "1980-02"):
        assert hidden.encode() not in masked.read_bytes()
    assert b"York" in masked.read_bytes()
    assert sorted(os.listdir(tmp_path)) == sorted([db.name, plain.name, masked.name])
    if extension == "sqlite":
        with saver_at(masked) as saver:
            state = graph.copy(update={"checkpointer": saver}).get_state(on("t"))
        assert state.values["profile"] == {
            "email": "[REDACTED]",
            "pay": "[REDACTED]",
            "born": "[REDACTED]",
            "town": "York",
        }
        assert (state.next, state.values["messages"][1].type) == (("work", "work"), "ai")


@pytest.mark.parametrize("source", ["langgraph-0.1.19", "langgraph-1.3.6", "langgraphjs-1.7"])
def test_redacted_messages_are_still_messages_in_every_encoding(tmp_path, lgi, source):
    path, out = CORPUS / f"data/{source}.sqlite", tmp_path / "a.sqlite"
    assert lgi("export", path, "chat", "--out", out, "--redact-path", "messages[*].content").status == 0
    before, after = (Inspector(file).value("chat", "messages") for file in (path, out))
    assert after == [{**message, "content": message["content"] and "[REDACTED]"} for message in before]
    assert [step.ran for step in Inspector(out).history("chat")] == [
        step.ran for step in Inspector(path).history("chat")
    ]
    assert b"12" + "°C".encode() not in out.read_bytes()


@needs_current
def test_a_delta_channel_and_an_encrypted_file_are_redacted(db, tmp_path, lgi, monkeypatch):
    monkeypatch.setenv("LANGGRAPH_AES_KEY", "k" * 16)
    with saver_at(db, serde=EncryptedSerializer.from_pycryptodome_aes()) as saver:
        make_corpus.delta_chat(saver, on("t"))
    lgi("export", db, "t", "--out", out := tmp_path / "a.sqlite", "--redact-path", "messages[2].content")
    assert Inspector(out).value("t", "messages[2].content") == "[REDACTED]"
    assert lgi("search", out, "umbrella", "--json").json == []
    assert b"tomorrow" not in out.read_bytes()


def test_what_cannot_be_redacted_is_refused_and_nothing_is_left(db, tmp_path, lgi, monkeypatch):
    write_values(db, [complex(1, 2), KEY], serde=JsonPlusSerializer(pickle_fallback=True))
    out = tmp_path / "a.sqlite"
    lgi("export", db, "t", "--out", out, "--redact").refused("cannot be redacted", "pickle")
    lgi("export", db, "t", "--out", out, "--redact-path", "valeu").refused("nothing would be masked")
    lgi("export", db, "t", "--out", tmp_path / "a.txt").refused(".sqlite, .json or .html")
    lgi("export", db, "t", "--out", db, "--force").refused("is the source")

    def full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(page, "_chart", full)
    lgi("export", db, "t", "--out", tmp_path / "a.html").refused("No space left")
    assert os.listdir(tmp_path) == [db.name]
    assert lgi("export", db, "t", "--out", tmp_path / "a.json", "--redact").status == 0
    assert KEY not in (tmp_path / "a.json").read_text()
    lgi("export", db, "t", "--out", tmp_path / "a.json").refused("already exists")


@pytest.mark.parametrize("extension", ["json", "html"])
def test_a_partly_damaged_row_does_not_leak_into_a_redacted_report(db, tmp_path, lgi, extension):
    write_values(db, {"note": f"use {KEY}", "other": "DAMAGE"})
    for rowid, blob in sql(db, "SELECT rowid, checkpoint FROM checkpoints"):
        sql(db, "UPDATE checkpoints SET checkpoint = ? WHERE rowid = ?", blob.replace(b"DAMAGE", b"\xff" * 6), rowid)
    assert lgi("export", db, "t", "--out", tmp_path / f"a.{extension}", "--redact").status == 0
    assert KEY[:8] not in (tmp_path / f"a.{extension}").read_text()


@pytest.mark.parametrize("extension", FORMATS)
def test_redaction_reaches_any_field_name_key_and_spelling(db, tmp_path, lgi, extension):
    profile = {"id": "annquux", "status": "terminal", "kim@example.org": 1, "street": "12 Rue Zoé\nQuuxville"}
    message = AIMessage("", tool_calls=[{"id": "c1", "name": "look", "args": {"id": "patient-7781"}}])

    def fail(_):
        raise ValueError(str(profile))

    copy = chain(Account, copy=lambda _: {"notes": json.dumps(profile, ensure_ascii=False)}, fail=fail)
    with saver_at(db) as saver, pytest.raises(ValueError, match="annquux"):
        copy.compile(checkpointer=saver).invoke({"profile": profile, "messages": [message]}, on("t"))
    out = tmp_path / f"a.{extension}"
    assert lgi("export", db, "t", "--out", out, "--redact-path", "profile", "--redact-path", "messages").status == 0
    assert [
        word for word in (b"annquux", b"terminal", b"kim@", b"Quuxville", b"t-7781") if word in out.read_bytes()
    ] == []


def test_a_send_keeps_its_node_when_a_masked_value_has_that_name(db, tmp_path, lgi):
    builder = StateGraph(Box).add_node("billing", lambda job: {"other": job["value"]})
    builder.add_conditional_edges(START, lambda state: [Send("billing", state)])
    with saver_at(db) as saver:
        builder.compile(checkpointer=saver, interrupt_before=["billing"]).invoke({"value": "billing"}, on("t"))
    lgi("export", db, "t", "--out", out := tmp_path / "a.sqlite", "--redact-path", "value")
    with saver_at(out) as saver:
        assert builder.compile(checkpointer=saver).invoke(None, on("t"))["other"] == "[REDACTED]"

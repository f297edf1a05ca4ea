"""Export, redaction, compaction, search, sizes and the secret rule, over a recording's own tables."""

import json
import shutil
from contextlib import suppress
from typing import Any

import pytest
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, SystemMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.serde.encrypted import EncryptedSerializer
from langgraph.graph import START, MessagesState, StateGraph

import inspector
from inspector.store.sqlite.recorded_values import Reach
from tests.helpers import on, saver_at, sql
from tests.recording.programs import rows
from tests.tui.driver import opened

EMAIL, ACCOUNT, AES_KEY = 'ann"o@example.org', 73914028, "k" * 16
# One for each place, and none of them is ever in the state.
KEYS = {place: f"sk-proj-{place}Ab3dEf6hIj9kLm2nOp5q" for place in ("prompt", "reply", "arguments", "result", "tools")}
TABLES = ("threads", "invocations", "attempts", "calls", "values")
TURNS = 20


class State(MessagesState):
    user: dict[str, Any]


class Model(BaseChatModel):
    reply: str

    @property
    def _llm_type(self):
        return "scripted"

    def _generate(self, messages, stop=None, run_manager=None, **kwargs):
        return ChatResult(generations=[ChatGeneration(message=AIMessage(f"{self.reply} {len(messages)}"))])


@tool
def find(query: str, password: str) -> str:
    """Find a parcel."""
    if query.startswith("last"):
        raise LookupError(f"no parcel for {query!r}")  # only in the traceback
    return f"at the depot {KEYS['result'] * ('sk-' in query)}"


def shop(name, saver, keys):
    schema = {"name": "find", "description": f"Finds parcels {keys.get('tools')}"}
    schema["parameters"] = {"properties": {"password": {"type": "string"}, "postcode": {}}, "required": ["password"]}

    def answer(state):
        system = SystemMessage(f"You serve {name}'s shop, for {json.dumps(state['user'])}. {keys.get('prompt')}")
        cut = state["messages"][0].model_copy(update={"content": state["messages"][0].content[:14]})
        prompt = [system, SystemMessage("Be brief."), cut, *state["messages"][1:]]
        Model(reply=f"unsaved draft {keys.get('reply')}").invoke(prompt[:2])
        return {"messages": [Model(reply=f"{name} is told").invoke(prompt, tools=[schema], voice="baritone")]}

    def look(state):
        is_last = len(state["messages"]) > TURNS
        query = f"last {state['user']['email']}" if is_last and keys else f"parcel {keys.get('arguments')}"
        find.invoke({"query": query, "password": "none"})

    builder = StateGraph(State).add_node(answer).add_node(look).add_edge(START, "answer").add_edge("answer", "look")
    builder.add_conditional_edges("look", lambda state: "answer" if len(state["messages"]) <= TURNS else "__end__")
    return builder.compile(saver)


def record(path, saver):
    with inspector.record(path):
        for name, keys in (("bobby", {}), ("ann", KEYS)):
            user = {"email": EMAIL, "account": ACCOUNT} if keys else {"email": "bobby@example.org"}
            given = {"messages": [("user", f"Whereabouts of {name}'s parcel?")], "user": user}
            with suppress(LookupError):
                context = {"caller": user, "tenant": f"{name}-holdings"}
                shop(name, saver, keys).invoke(given, on(name, owner=user), context=context)
    sql(path, "UPDATE lgi_recording SET command = ?", json.dumps(["app.py", "--for", EMAIL]))
    return path


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    return record(tmp_path_factory.mktemp("tables") / "run.sqlite", InMemorySaver())


@pytest.fixture
def copy(recording, tmp_path):
    return shutil.copyfile(recording, tmp_path / "copy.sqlite")


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out.sqlite"


def counts(path):
    return {table: sql(path, f"SELECT count(*) FROM lgi_{table}")[0][0] for table in TABLES}


def unreached(path):
    """Values that no row leads to, and ids that lead to no value."""
    lists = {
        key: json.loads(ids) for key, ids in sql(path, "SELECT value_id, value FROM lgi_values WHERE type = 'list'")
    }
    reached = [
        value_id
        for table in TABLES[1:-1]
        for (column,) in sql(path, f"SELECT name FROM pragma_table_info('lgi_{table}') WHERE name GLOB '*_value'")
        for (value_id,) in sql(path, f"SELECT {column} FROM lgi_{table} WHERE {column} NOT NULL")
    ]
    for value_id in reached:
        reached += lists.pop(value_id, ())
    return set(reached) ^ {value_id for (value_id,) in sql(path, "SELECT value_id FROM lgi_values")}


def test_an_export_is_a_recording_of_that_thread_alone(recording, out, lgi):
    assert lgi("export", recording, "ann", "--out", out).status == 0
    for table in TABLES[:-1]:
        assert rows(out, table) == [row for row in rows(recording, table) if row["thread_id"] == "ann"]
    assert (b"bobby" in out.read_bytes(), unreached(out)) == (False, set())
    own = "SELECT sql FROM sqlite_master WHERE name GLOB 'lgi_*' ORDER BY name"
    assert (sql(out, own), rows(out, "recording")) == (sql(recording, own), rows(recording, "recording"))
    with saver_at(out) as saver:
        assert saver.get_tuple(on("ann")).checkpoint["channel_values"]["user"]["email"] == EMAIL


@pytest.mark.parametrize("ending", ["sqlite", "json", "html"])
def test_redaction_reaches_every_place(recording, tmp_path, lgi, ending):
    plain, masked = tmp_path / f"plain.{ending}", tmp_path / f"masked.{ending}"
    lgi("export", recording, "ann", "--out", plain)
    paths = ("--redact-path", "user", "--redact-path", "messages[*].content", "--redact-path", "context.tenant")
    assert lgi("export", recording, "ann", "--out", masked, *paths).status == 0
    hidden = [*KEYS.values(), "o@example.org", str(ACCOUNT), "Whereabouts", *["ann-holdings"] * (ending == "sqlite")]
    assert [text for text in hidden if text.encode() not in plain.read_bytes()] == []
    assert [text for text in hidden if text.encode() in masked.read_bytes()] == []
    assert all(text in masked.read_bytes() for text in (b"Be brief.", b"only in the traceback", b"baritone"))


def test_a_document_has_every_call_and_traceback_and_each_message_once(recording, tmp_path, lgi):
    lgi("export", recording, "ann", "--out", tmp_path / "out.json")
    document = json.loads((tmp_path / "out.json").read_text())
    assert json.dumps(document["calls"]).count("Whereabouts of") == 1
    calls = document["calls"]
    for request in (call["request"] for call in calls if call["kind"] == "model"):
        whole = []
        for message in request["messages"]:
            at = message.get("repeats")
            whole += calls[at["call"]]["request"]["messages"][at["start"] :][: at["count"]] if at else [message]
        request["messages"] = whole
    assert calls == lgi("calls", recording, "ann", "--json").json
    (failed,) = document["tracebacks"]
    assert (failed["node"], failed["call"]["name"], "in look" in failed["traceback"]) == ("look", "find", True)


def test_a_page_shows_a_recorded_text_as_text(copy, tmp_path, lgi):
    copy.write_bytes(copy.read_bytes().replace(b"Be brief.", b"<script>x"))
    sql(copy, "UPDATE lgi_calls SET name = '<script>'")
    sql(copy, "UPDATE lgi_attempts SET node = '<script>'")
    assert lgi("export", copy, "ann", "--out", tmp_path / "out.html").status == 0
    page = (tmp_path / "out.html").read_text()
    assert ("<script" in page, "&lt;script&gt;x" in page, page.count('<details id="c')) == (False, True, 3 * TURNS)


def test_a_redacted_recording_is_whole_and_has_no_digest(recording, out, lgi):
    lgi("export", recording, "ann", "--out", out, "--redact-path", "user", "--redact-path", "prompt[1].content")
    digests = [digest for (digest,) in sql(recording, "SELECT digest FROM lgi_values")]
    assert not any(digest in out.read_bytes() for digest in digests)
    assert (unreached(out), b"Be brief" in out.read_bytes()) == (set(), False)
    error = rows(out, "calls")[-1]["error"]
    assert (error["message"], type(error["frames"][-1]["line"])) == ("no parcel for 'last [REDACTED]'", int)
    assert "secret" not in {finding["rule"] for finding in lgi("doctor", out, "--json").json}


def test_an_encrypted_recording_stays_so_and_is_not_redacted_without_its_key(tmp_path, out, lgi, monkeypatch):
    serde = EncryptedSerializer.from_pycryptodome_aes(key=AES_KEY.encode())
    path = record(tmp_path / "run.sqlite", InMemorySaver(serde=serde))
    lgi("export", path, "ann", "--out", out, "--redact").refused("LANGGRAPH_AES_KEY")
    assert lgi("export", path, "ann", "--out", out).status == 0
    assert (unreached(out), lgi("search", path, "brief", "--json").json) == (set(), [])
    for report in (out.with_suffix(".json"), out.with_suffix(".html")):
        assert (lgi("export", path, "ann", "--out", report, "--redact").status, "brief" in report.read_text()) == (
            0,
            False,
        )
    with saver_at(path, serde=serde) as saver, inspector.Inspector(saver) as borrowed:
        borrowed.export("ann", out, redact=True, force=True)
    monkeypatch.setenv("LANGGRAPH_AES_KEY", AES_KEY)
    assert (len(lgi("search", out, "brief", "--json").json), lgi("search", out, "sk-proj", "--json").json) == (1, [])
    assert lgi("export", path, "ann", "--out", out, "--redact", "--force").status == 0
    assert b"Be brief" not in out.read_bytes()
    assert (len(lgi("search", out, "brief", "--json").json), lgi("search", out, "sk-proj", "--json").json) == (1, [])


def test_compaction_keeps_the_calls_of_the_steps_that_it_keeps(recording, out, lgi):
    dry = lgi("compact", recording, "--keep-last", "2", "--dry-run", "--json").json["recording"]
    assert lgi("compact", recording, "--keep-last", "2", "--out", out, "--json").json["recording"] == dry
    kept = [(call["thread_id"], call["kind"]) for call in rows(out, "calls")]
    assert kept == [
        *(("bobby", kind) for kind in ("model", "model", "tool")),
        *(("ann", kind) for kind in ("tool", "model", "model", "tool")),
    ]
    assert all(call in rows(recording, "calls") for call in rows(out, "calls"))
    assert (dry["calls_kept"], dry["rows_kept"], unreached(out)) == (len(kept), sum(counts(out).values()), set())
    assert (dry["calls"], dry["rows"]) == (counts(recording)["calls"], sum(counts(recording).values()))
    sizes = lgi("sizes", out, "--json").json["recording"]
    assert dry["bytes_kept"] == sum(row["bytes"] for row in sizes if row["table"] != "lgi_recording")


def test_a_dropped_thread_leaves_nothing_and_one_with_no_checkpoint_is_not_forgotten(copy, out, lgi):
    for table in ("checkpoints", "writes"):
        sql(copy, f"DELETE FROM {table} WHERE thread_id = 'ann'")
    assert [hit["thread_id"] for hit in lgi("search", copy, "You serve ann", "--json").json] == ["ann"]
    assert ("secret", "ann") in {(found["rule"], found["thread_id"]) for found in lgi("doctor", copy, "--json").json}
    assert lgi("compact", copy, "--keep-last", "0", "--thread", "bobby", "--out", out).status == 0
    assert (b"bobby" in out.read_bytes(), unreached(out)) == (False, set())
    assert rows(out, "calls") == [call for call in rows(copy, "calls") if call["thread_id"] == "ann"]


@pytest.mark.parametrize(
    ("text", "where", "path", "call", "node", "step"),
    [
        ("Be brief", "prompt", "prompt[1].content", "model", "answer", 1),
        ("Finds parcels", "tools", "tools[0].description", "model", "answer", 1),
        ("postcode", "tools", "tools[0].parameters.properties.postcode", "model", "answer", 1),
        ("baritone", "parameters", "parameters.voice", "model", "answer", 1),
        ("unsaved draft", "reply", "reply.content", "model", "answer", 1),
        ("parcel sk-", "arguments", "arguments.query", "tool", "look", 2),
        ("depot", "result", "result", "tool", "look", 2),
        ("only in the traceback", "traceback", "error.traceback", "tool", "look", 2 * TURNS - 1),
        ("is told 22", "state", "messages[20].content", "model", "answer", 2 * TURNS - 1),
    ],
)
def test_search_gives_one_hit_with_its_call_node_and_step(recording, lgi, text, where, path, call, node, step):
    (hit,) = lgi("search", recording, text, "--thread", "ann", "--json").json
    assert (hit["where"], hit["path"], hit["call"]["kind"]) == (where, path, call)
    assert (hit["nodes"], hit["step"]) == ([node], step)


def test_search_reads_each_value_once(recording, lgi, monkeypatch):
    read, stored = [], Reach.stored
    monkeypatch.setattr(Reach, "stored", lambda *given: (read.append(v.value_id) or v for v in stored(*given)))
    hits = lgi("search", recording, "no parcel for", "--json", "--thread", "ann").json
    assert [hit["where"] for hit in hits] == ["write", "error"]
    assert len(read) == len(set(read)) > TURNS


async def test_a_hit_in_a_prompt_leads_to_its_step(recording):
    async with opened(recording, "ann") as ui:
        await ui.press("2", "slash")
        await ui.type("brief")
        await ui.press("enter")
        assert "prompt[1].content" in ui.text("#results")
        await ui.press("enter")
        assert " 1 answer" in ui.cursor("#timeline")


def test_sizes_add_up_for_the_file_and_for_each_thread(recording, lgi):
    whole = lgi("sizes", recording, "--json").json
    assert (sum(whole["breakdown"].values()), whole["breakdown"]["other_tables"]) == (recording.stat().st_size, 0)
    assert sum(row["bytes"] for row in whole["recording"]) == whole["breakdown"]["recording"]
    ((values,),) = sql(recording, "SELECT sum(length(digest) + length(type) + length(value)) FROM lgi_values")
    assert sum(row["bytes"] for row in whole["recording"] if row["table"] == "lgi_values") == values
    own = []
    for thread in whole["threads"]:
        own.append(lgi("sizes", recording, thread["thread_id"], "--json").json["breakdown"])
        assert sum(own[-1].values()) == thread["bytes"]
    assert 0.5 < sum(each["recording"] for each in own) / whole["breakdown"]["recording"] < 1
    assert "tool schemas" in lgi("sizes", recording).out


def test_the_secret_rule_names_each_place_and_prints_none(recording, lgi):
    output = lgi("doctor", recording, "--json")
    found = [finding for finding in output.json if finding["rule"] == "secret"]
    assert {(finding["thread_id"], *finding["other_threads"]) for finding in found} == {("ann",)}
    assert sorted(finding["message"].split(" call '")[0] for finding in found) == [
        "An argument of the tool",
        "The list of tools of the model",
        "The prompt of the model",
        "The reply of the model",
        "The result of the tool",
    ]
    assert "sk-proj" not in output.out


def test_damaged_rows_cost_only_themselves_and_are_said_to_be_skipped(copy, out, lgi):
    first = "(SELECT min(call_id) FROM lgi_calls WHERE thread_id = 'ann')"
    sql(copy, f"UPDATE lgi_calls SET started_at = 'soon' WHERE call_id = {first} + 3")
    sql(copy, "UPDATE lgi_values SET value = substr(value, 1, length(value) - 9) WHERE instr(value, 'sk-proj-reply')")
    last = "(SELECT max(messages_value) FROM lgi_calls)"
    sql(copy, f"UPDATE lgi_values SET value = '[' || value_id || ', 99999]' WHERE value_id = {last}")
    for command in (
        ("search", "brief"),
        ("sizes",),
        ("doctor",),
        ("compact", "--keep-last", "99", "--out", out),
        ("export", "ann", "--out", out.with_suffix(".json")),
        ("export", "ann", "--out", out.with_suffix(".html"), "--redact-path", "prompt[-1].content"),
        ("export", "ann", "--out", out, "--force", "--redact"),
    ):
        output = lgi(command[0], copy, *command[1:])
        assert "of the recording were damaged or missing, and were skipped" in " ".join(
            (output.out + output.err).split()
        )
    assert (counts(out)["calls"], b"sk-proj" in out.read_bytes()) == (3 * TURNS - 1, False)


def test_a_damaged_page_costs_only_its_rows(copy, out, lgi):
    sql(copy, "VACUUM")
    data = bytearray(copy.read_bytes())
    ((size,),), ((root,),) = (
        sql(copy, "PRAGMA page_size"),
        sql(copy, "SELECT rootpage FROM sqlite_master WHERE name = 'lgi_calls'"),
    )
    last_leaf = int.from_bytes(data[(root - 1) * size + 8 :][:4])
    data[(last_leaf - 1) * size] = 0xFF
    copy.write_bytes(data)
    assert "skipped" in lgi("export", copy, "ann", "--out", out).err
    assert 0 < counts(out)["calls"] < 3 * TURNS

"""`lgi calls`, and what the other commands show of a recording."""

import shutil

import msgspec
import pytest
from langchain_core.messages import HumanMessage, SystemMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from langgraph.types import RetryPolicy

import inspector
from inspector.store.sqlite.recording import Recording
from tests.chat_models import Answering
from tests.helpers import HOSTILE, has_controls, on, sql
from tests.recording.programs import Anything, one_node

KEYS = ["kind", "name", "node", "ns", "checkpoint_id", "step", "seconds", "request", "response", "error", "recorded"]


@pytest.fixture
def recorded_copy(recorded_demo, tmp_path):
    return shutil.copyfile(recorded_demo, tmp_path / "copy.sqlite")


def failing(times):
    left = iter(range(times))

    def answer(_):
        if next(left, None) is not None:
            raise ConnectionError("overloaded")
        return "ok"

    return Answering(answer=answer)


def test_json_has_each_request_as_it_was_sent(recorded_demo, lgi):
    result = lgi("calls", recorded_demo, "support", "--json")
    assert (result.err, list(result.json[0])[: len(KEYS)]) == ("", KEYS)
    assert result.json == msgspec.to_builtins(inspector.Inspector(recorded_demo).calls("support"))
    (call,) = lgi("calls", recorded_demo, "support", 6, "--json").json
    request = call["request"]
    assert [message["type"] for message in request["messages"]] == ["system", "human", "ai", "human"]
    assert [tool["function"]["name"] for tool in request["tools"]] == ["track_order", "change_address"]
    assert (request["parameters"]["temperature"], call["response"]["tool_calls"][0]["name"]) == (0, "track_order")
    assert call["checkpoint_id"] == lgi("show", recorded_demo, "support", 6, "--json").json["checkpoint_id"]


def test_the_list_reads_no_prompt_and_a_step_says_what_changed(recorded_demo, lgi, monkeypatch):
    shown = lgi("calls", recorded_demo, "support", 12).out
    for text in (
        "since step 8: +2 messages, system changed",
        "- This message is about: tracking",
        "5 messages, as before",
    ):
        assert text in shown
    monkeypatch.delattr(Recording, "message_ids")
    rows = lgi("calls", recorded_demo, "support").out.splitlines()
    assert len(rows) == 8
    assert 'change_address(street="27 Harbour Street") → Deliveries now go' in rows[6]


def test_a_plain_file_says_that_it_infers(demo, lgi):
    result = lgi("calls", demo, "support")
    assert "(inferred)" in result.out
    assert "`lgi run`" in result.err
    assert "≈ track_order" in lgi("calls", demo, "support", 7).out
    assert lgi("calls", demo, "pipeline", "--json").json == []
    lgi("calls", demo, "support", 99).refused("no step 99")


def test_retries_are_at_the_step_that_was_made_and_a_failure_where_it_started(db, lgi):
    flaky, down = failing(1), failing(9)
    retry = RetryPolicy(initial_interval=0, jitter=False)
    inner = one_node(lambda _: {"value": flaky.invoke("inner").content}, retry_policy=retry)
    builder = StateGraph(Anything).add_sequence([("sub", inner), ("last", lambda _: down.invoke("outer"))])
    with inspector.record(db), pytest.raises(ConnectionError):
        builder.add_edge(START, "sub").compile().invoke({"value": 0})
    calls = lgi("calls", db, "run-1", "--json").json
    error = "ConnectionError: overloaded"
    assert [(c["node"], c["ns"][:4], c["step"], c["error"]) for c in calls] == [
        ("work", "sub:", 1, error),
        ("work", "sub:", 1, None),
        ("last", "", 1, error),
    ]
    assert lgi("calls", db, "run-1", 1, "--json").json == calls
    assert lgi("calls", db, "run-1", 0, "--json").json == []
    assert lgi("calls", db, "run-1", "--ns", "sub", "--json").json == calls[:2]
    assert "since the last call: the same request" in lgi("calls", db, "run-1", 1).out


def test_a_running_call_is_listed_even_before_any_step_is_saved(db, lgi):
    seen = []

    def answer(_):
        seen.extend([inspector.Inspector(db).calls("t"), lgi("calls", db, "t").out])
        return "ok"

    graph = one_node(lambda _: {"value": Answering(answer=answer).invoke("hi").content}, InMemorySaver())
    with inspector.record(db):
        graph.invoke({"value": 0}, on("t"), durability="exit")
    assert [(call.outcome, call.seconds, call.request["messages"][0]["content"]) for call in seen[0]] == [
        (None, None, "hi")
    ]
    assert "not ended" in seen[1]
    assert [call.outcome for call in inspector.Inspector(db).calls("t", "latest")] == ["done"]


def test_a_prompt_is_compared_on_its_own_branch(db, lgi):
    def ask(state):
        Answering().invoke([SystemMessage("Be brief."), HumanMessage(state["value"])])

    graph = one_node(ask, InMemorySaver())
    with inspector.record(db):
        graph.invoke({"value": "first"}, on("t"))
        fork = graph.get_state(on("t")).config
        graph.invoke({"value": "abandoned"}, on("t"))
        graph.invoke({"value": "second"}, fork)
    assert '"first" → "second"' in lgi("calls", db, "t", "latest").out


def test_the_new_steps_of_a_replay_have_inferred_calls(recorded_demo, db, lgi):
    inspector.Inspector(recorded_demo).replay("support", 11, graph="sample_graphs.support_chat:build", out=db)
    calls = inspector.Inspector(db).calls("support")
    assert [(call.kind, call.recorded) for call in calls[-4:]] == [
        ("model", True),
        ("model", False),
        ("tool", False),
        ("model", False),
    ]
    result = lgi("calls", db, "support", "latest")
    assert ("≈ model" in result.out, "inferred" in result.err) == (True, True)


def test_stored_text_stays_text(db, lgi):
    with inspector.record(db):
        one_node(lambda _: {HOSTILE: Answering(answer=lambda _: HOSTILE).invoke(HOSTILE)}).invoke({"value": 0})
    sql(db, "UPDATE lgi_calls SET name = ?, outcome = ?", HOSTILE, HOSTILE)
    for words in (["calls"], ["calls", 1], ["calls", "--json"], ["show"]):
        out = lgi(words[0], db, "run-1", *words[1:]).out
        assert "[/INST]" in out
        assert not has_controls(out.replace("\u202e", "") if "--json" in words else out)


def test_a_bad_row_costs_only_itself(recorded_copy, lgi):
    sql(recorded_copy, "UPDATE lgi_calls SET started_at = 'soon' WHERE call_id = 1")
    damage = "messages_value = 9999, tools_value = 9999, response_value = 9999, error_value = arguments_value"
    sql(recorded_copy, f"UPDATE lgi_calls SET {damage} WHERE call_id = 2")
    for words in ([], [6], [8], ["--json"]):
        result = lgi("calls", recorded_copy, "support", *words)
        assert (result.status, "1 call cannot be read" in result.err) == (0, True)
    assert len(result.json) == 6
    assert "cannot be read" in result.json[0]["error"]


def test_show_has_the_traceback_and_the_dropped_keys(recorded_demo, demo, db, lgi):
    assert "research_team.py:39 in worker" in lgi("show", recorded_demo, "research-failed").out
    assert (
        "raise ConnectionError" in lgi("show", recorded_demo, "research-failed", "--json").json["tasks"][0]["traceback"]
    )
    assert "traceback" not in lgi("show", demo, "research-failed", "--json").json["tasks"][0]
    with inspector.record(db):
        one_node(lambda _: {"valeu": 1}).invoke({"value": 0})
    assert lgi("show", db, "run-1", 0, "--json").json["tasks"][0]["dropped_keys"] == ["valeu"]
    for command in ("show", "diff"):
        assert "work returned 'valeu', which the state's schema lacks" in lgi(command, db, "run-1").out


def test_an_incomplete_recording_says_so(recorded_copy, lgi):
    sql(recorded_copy, "UPDATE lgi_recording SET problem = 'the disk is full'")
    assert "incomplete: the disk is full." in lgi("threads", recorded_copy, "--json").err
    with pytest.warns(UserWarning, match="incomplete"):
        inspector.Inspector(recorded_copy).calls("support")


def test_the_demo_is_not_the_projects_last_recording(tmp_path, lgi, monkeypatch):
    (tmp_path / ".lgi").mkdir()
    monkeypatch.chdir(tmp_path)
    assert len(lgi("demo", "--json").json) == 8
    assert list((tmp_path / ".lgi").iterdir()) == []

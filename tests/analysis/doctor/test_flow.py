"""Statuses, the order of findings, faults that recur, and what the graph's code adds."""

import sys
from contextlib import suppress
from typing import TypedDict

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START

import inspector
from inspector import Inspector
from inspector.analysis.doctor import run as doctor_run
from tests.analysis.doctor.flow_cases import CASES, write_all
from tests.analysis.doctor.flow_cases.kit import fail, invoke, wired
from tests.analysis.doctor.flow_cases.silent import labelling, labelling_inside, pausing
from tests.analysis.doctor.helpers import findings, only
from tests.helpers import on, saver_at
from tests.releases import needs_current

CASE_FILES = "tests.analysis.doctor.flow_cases"


def written(path, *names):
    cases = [case for case in CASES if case.name in names]
    assert len(cases) == len(names)
    with saver_at(path) as saver:
        write_all(saver, cases)
    return path


@pytest.mark.parametrize(
    ("name", "status"),
    [
        ("router_that_raises", "failed"),
        ("router_that_raises in a subgraph", "failed"),
        ("retried_beside_a_question", "interrupted"),
        pytest.param("handler_that_raises", "failed", marks=needs_current),
        pytest.param("handler_that_asks", "interrupted", marks=needs_current),
        pytest.param("handled_beside_a_question", "interrupted", marks=needs_current),
        pytest.param("error_that_is_handled", "done", marks=needs_current),
    ],
)
def test_status(db, lgi, name, status):
    assert [thread["status"] for thread in lgi("threads", written(db, name), "--json").json] == [status]


def test_a_task_whose_router_raised_shows_as_failed(db, lgi):
    shown = lgi("show", written(db, "router_that_raises"), "router_that_raises").out
    assert "KeyError" in shown
    assert "Failed earlier" not in shown
    assert "checkpoint_id" in only(db, "failed").fix


@pytest.mark.parametrize(
    ("name", "order"),
    [
        ("loop_that_says_the_same", ["node-loop", "unfinished"]),
        ("loop_in_a_subgraph", ["node-loop", "failed"]),
        ("join_behind_a_misspelt_route", ["unknown-route", "unfilled-join"]),
    ],
)
def test_the_cause_comes_first_and_no_others_are_listed(db, name, order):
    found = findings(written(db, name))
    assert [finding.rule for finding in found] == order
    assert not any("These fit" in finding.message for finding in found)


def test_a_fault_on_each_turn_is_one_finding_with_its_beginning(db):
    finding = only(written(db, "misspelt_route on each turn"), "unknown-route")
    assert finding.step == 1
    assert "has happened 3 times, the last at step 7" in finding.message


@pytest.mark.parametrize("durability", ["sync", "exit"])
def test_a_failure_on_each_turn_is_one_finding_with_its_beginning(db, durability):
    with saver_at(db) as saver:
        graph = wired(START, "pay", pay=lambda state: fail(state) if state["n"] else {}).compile(checkpointer=saver)
        for n in range(4):
            invoke(graph, {"n": n}, on("t"), durability=durability)
    finding = only(db, "failed")
    assert (finding.severity, finding.step) == ("error", 7)
    assert "It has failed this way 3 times, first after step 3 of the thread" in finding.message


def test_subgraphs_side_by_side_that_hand_back_a_key(db):
    class City(TypedDict, total=False):
        text: str

    inner = {name: wired(START, "book", schema=City, book=lambda _: None).compile() for name in ("hotels", "trains")}
    with saver_at(db) as saver:
        for _ in range(2):
            graph = wired(START, "hotels", START, "trains", **inner).compile(checkpointer=saver)
            invoke(graph, {"text": "Ghent"}, on("t"))
    finding = only(db, "write-conflict")
    assert (finding.path, "output_schema" in finding.fix) == ("text", True)
    assert "happened 2 times" in finding.message


def test_a_recorded_write_conflict_on_each_turn_is_one_finding(db):
    graph = wired(START, "a", START, "b", a=lambda _: {"n": 1}, b=lambda _: {"n": 2}).compile(InMemorySaver())
    with inspector.record(db):
        for n in range(3):
            invoke(graph, {"n": n}, on("t"))
    assert "happened 3 times, first after step 0" in only(db, "write-conflict").message


def test_healthy_threads_are_not_opened(db, monkeypatch):
    names = (
        *("routes_to_the_end", "sends", "join_that_fires", "counted_loop", "uneven_join", "subgraph_with_fewer_keys"),
        *("uneven_fan_in_that_is_deferred", "even_fan_in_within_a_loop", "fan_out_that_meets_again"),
    )
    ways = ("", " on each turn", " in a subgraph")
    written(
        db, *(name + way for name in names for way in ways), "entrypoint_with_any_input", "edit_before_a_fixed_edge"
    )
    opened, context = [], doctor_run.RuleContext
    monkeypatch.setattr(doctor_run, "RuleContext", lambda *given: opened.append(given[2]) or context(*given))
    assert findings(db) == []
    assert {clues.thread_id: clues.suspects for clues in opened if clues.suspects or not clues.anomalies} == {}


# With the graph's code.


def with_graph(lgi, db, spec):
    return lgi("doctor", db, "--graph", spec, "--python", sys.executable, "--json")


@pytest.fixture
def in_the_checkout(monkeypatch, request):
    monkeypatch.chdir(request.config.rootpath)


@pytest.mark.usefixtures("in_the_checkout")
@pytest.mark.parametrize(
    ("name", "spec", "expected", "words"),
    [
        ("goto_beside_an_edge", "repeats:goto_beside_an_edge", ["goto-and-edge"], "fixed edge to 'ship'"),
        ("goto_with_two_targets", "repeats:goto_with_two_targets", [], ""),
        ("misspelt_route", "routes:misspelt_route", ["unknown-route"], "Did you mean 'refund'?"),
        ("every_send_misspelt", "routes:sends", ["unknown-route"], "Did you mean 'work'?"),
        ("edit_of_a_number_after_a_goto", "losses:drafted", ["dropped-task"], "'draft' had chosen it"),
    ],
)
def test_the_graph_makes_it_exact(db, lgi, name, spec, expected, words):
    result = with_graph(lgi, written(db, name), f"{CASE_FILES}.{spec}")
    assert [finding["rule"] for finding in result.json] == expected
    assert result.status == len(expected)
    assert all(words in finding["message"] and not finding["inferred"] for finding in result.json)


@pytest.mark.usefixtures("in_the_checkout")
def test_another_graph_is_not_used_and_a_missing_one_is_refused(db, lgi):
    written(db, "goto_beside_an_edge")
    with Inspector(db) as opened, pytest.warns(UserWarning, match="only the rows were used"):
        (finding,) = opened.doctor(graph=f"{CASE_FILES}.routes:sends", python=sys.executable)
    assert (finding.rule, finding.severity) == ("goto-and-edge", "info")
    lgi("doctor", db, "--graph", "absent.py:graph").refused("absent.py does not exist")


@pytest.mark.usefixtures("in_the_checkout")
def test_the_graph_names_a_breakpoint(db, lgi):
    with saver_at(db) as saver:
        invoke(pausing().copy(update={"checkpointer": saver}), {"n": 0}, on("t"))
    result = with_graph(lgi, db, f"{CASE_FILES}.silent:pausing")
    assert (result.status, "interrupt_before of 'b'" in result.json[0]["message"]) == (0, True)


@pytest.mark.usefixtures("in_the_checkout")
def test_the_graph_names_the_field_that_the_schema_refuses(db, lgi):
    with saver_at(db) as saver, pytest.raises(ValueError, match="tags"):
        labelling().compile(checkpointer=saver).invoke({"tags": ["red"]}, on("t"))
    before = db.read_bytes()
    (finding,) = with_graph(lgi, db, f"{CASE_FILES}.silent:labelling").json
    assert (finding["rule"], finding["path"], finding["inferred"]) == ("failed", "tags[1]", False)
    assert "'label' wrote 'tags' at step 1" in finding["message"]
    assert db.read_bytes() == before


@pytest.mark.parametrize("build", [labelling, labelling_inside])
def test_a_recording_names_the_field_that_the_schema_refuses(db, build):
    graph = build().compile(checkpointer=InMemorySaver())
    with inspector.record(db):
        for _ in range(2 if build is labelling else 1):
            with suppress(ValueError):
                graph.invoke({"tags": ["red"]}, on("t"))
    finding = only(db, "failed")
    assert finding.path == "tags[1]"
    assert "'label' wrote 'tags'" in finding.message
    assert ("failed this way 2 times" in finding.message) == (build is labelling)


class Client:
    pass


@pytest.mark.parametrize("durability", ["sync", "async", "exit"])
@pytest.mark.parametrize("is_inside", [False, True])
def test_a_recording_names_the_value_that_cannot_be_serialized(db, durability, is_inside):
    builder = wired(START, "connect", "connect", "work", connect=lambda _: {"items": {"all": [{"client": Client()}]}})
    builder = wired(START, "team", team=builder.compile()) if is_inside else builder
    with inspector.record(db), pytest.raises(TypeError):
        builder.compile(checkpointer=InMemorySaver()).invoke({"n": 0}, on("t"), durability=durability)
    finding = only(db, "failed")
    assert finding.path == "items.all[0].client"
    assert durability == "exit" or "returned by 'connect'" in finding.message

import json

import pytest
from langgraph.types import Command

from inspector import Inspector
from inspector.analysis.doctor.conversation.repeated_calls import loops_in
from inspector.codec.message_summary import Call, MessageSummary
from tests.agents import ask, deep, shop
from tests.helpers import on, saver_at, sql


def findings(path):
    with Inspector(path) as inspector:
        return inspector.doctor()


def test_a_failure_names_the_call_and_the_subagent(db, lgi):
    (found,) = findings(ask(db, deep, "two toolerr"))
    assert found.message.startswith('The tool call web_search({"query": "Study two toolerr"})')
    assert "of the subagent 'researcher'" in found.message
    assert 'web_search({"query": "prices"}) had finished' in found.message
    assert found.ns.startswith("tools:")
    assert "t · researcher · step" in lgi("doctor", db).out


def test_a_secret_in_a_calls_arguments_is_masked(db, lgi):
    secret = "sk-" + "A1b2" * 30
    assert secret[:12] not in lgi("doctor", ask(db, deep, f"toolerr {secret}")).out


@pytest.mark.parametrize(("asked", "said"), [("loop", "times in a row"), ("pingpong", "The same 2 calls")])
def test_a_loop_comes_before_the_stop_that_it_caused(db, asked, said):
    loop, stop = findings(ask(db, shop, asked, limit=30))
    assert (loop.rule, stop.rule) == ("tool-loop", "unfinished")
    assert said in loop.message
    assert "most likely reached the recursion limit" in stop.message
    assert "carries on" not in stop.fix


def test_a_loop_of_an_earlier_run_does_not_explain_a_stop(db):
    ask(db, shop, "loop", limit=13)
    stop = next(found for found in findings(ask(db, shop, "order", limit=1)) if found.rule == "unfinished")
    assert "loop" not in stop.message


@pytest.mark.parametrize(
    ("calls", "rounds"),
    [("ABABAB", [3]), ("ABABA", []), ("XABCABCABCY", [3]), ("AB" * 8, [8]), ("ABACADAEAF", []), ("A" * 12, [])],
)
def test_cycles(calls, rounds):
    messages = [MessageSummary("ai", None, 0, [Call("read", {"page": page})], None) for page in calls]
    assert [loop.times for loop in loops_in(messages, (), True) if loop.cycle] == rounds


def test_a_tool_that_only_returned_errors_is_told_but_is_not_wrong(db, lgi):
    (found,) = findings(ask(db, shop, "badarg"))
    assert (found.rule, found.severity, lgi("doctor", db).status) == ("tool-error", "info", 0)
    assert "'get_order' returned an error 2 times" in found.message
    assert "order_id" in found.message


@pytest.mark.parametrize("turns", [["badarg recovers"], ["badarg", "order"]])
def test_a_tool_that_later_succeeded_is_quiet(db, turns):
    assert findings(ask(db, shop, *turns)) == []


def test_a_step_that_had_begun_rules_out_the_recursion_limit(db):
    sql(ask(db, shop, "toolerr"), "DELETE FROM writes WHERE channel LIKE '__error%'")  # as a kill leaves it
    (found,) = findings(db)
    assert 'get_order({"order_id": "BAD"}) still to finish' in found.message
    assert "killed process" in found.message
    assert "recursion" not in found.message
    assert "interrupt_before" not in found.message


def test_an_approval_names_its_calls_and_its_fix_answers_it(db):
    (found,) = findings(ask(db, shop, "refund"))
    for order in ("A1", "B2"):
        assert f'refund({{"order_id": "{order}"}}) (allowed: approve, reject)' in found.message
    answer = json.loads(found.fix.partition("resume=")[2].partition("), config")[0])
    assert answer == {"decisions": [{"type": "approve"}] * 2}
    with saver_at(db) as saver:
        shop(saver).invoke(Command(resume=answer), on("t"))
    assert findings(db) == []

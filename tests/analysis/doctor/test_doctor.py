"""Each rule's fault, and the look-alike that must stay quiet, made with the real LangGraph."""

import json
import re
import threading

import make_corpus
import more_scenarios
import pytest
from langchain_core.messages import AIMessage, HumanMessage, RemoveMessage, SystemMessage, ToolMessage
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.errors import InvalidUpdateError
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command
from make_corpus import Log, approval_builder, chain, note
from more_scenarios import DeltaMessages, run

from inspector import Inspector
from tests.analysis.doctor.helpers import alarms, findings, only, ran, rules
from tests.helpers import CORPUS, Box, id_of_step, on, run_values, saver_at, sql, write_scenario, write_values
from tests.releases import needs_current


@pytest.mark.parametrize("path", sorted((CORPUS / "data").glob("*.sqlite")), ids=lambda path: path.stem)
def test_the_corpus_raises_no_false_alarm_and_misses_no_stop(path):
    statuses = {
        name: thread["status"] for name, thread in json.loads(path.with_suffix(".expected.json").read_text()).items()
    }
    found = {
        (thread, finding.rule) for finding in findings(path) for thread in (finding.thread_id, *finding.other_threads)
    }
    expected = {(name, status) for name, status in statuses.items() if status != "done"}
    assert found <= expected
    assert expected - found <= {("static_breakpoint", "unfinished")}  # which formats 1 and 2 do not record


def test_failed_names_the_innermost_node_and_what_had_finished(demo, lgi):
    result = lgi("doctor", demo, "research-failed", "--json")
    (finding,) = result.json
    assert (result.status, finding["rule"], finding["ns"][:5], finding["step"]) == (1, "failed", "team:", 0)
    for words in ("'worker[2]'", "429 Too Many Requests", "'worker[0]', 'worker[1]' had finished"):
        assert words in finding["message"]


def test_an_error_that_was_retried_is_quiet(db, lgi):
    result = lgi("doctor", write_scenario(db, make_corpus.error_then_retry))
    assert (result.status, result.out.splitlines()[0]) == (0, "Nothing wrong was found.")


def test_the_same_error_is_grouped_across_threads(db):
    for thread, error in (("a", "timeout after 1.5s"), ("b", "no such user"), ("c", "timeout after 30.2s")):

        def fail(state, error=error):
            raise ValueError(error)

        with saver_at(db) as saver:
            run(chain(Log, fetch=fail), saver, on(thread), ignoring=[ValueError])
    assert [(finding.thread_id, finding.other_threads) for finding in findings(db)] == [("c", ["a"]), ("b", [])]


def test_interrupted_is_told_but_is_not_wrong(db, lgi):
    message = only(write_scenario(db, make_corpus.waiting), "interrupted").message
    assert re.search(r'has waited for \d+s, after step 1, for an answer to: {"question": "Send it\?"}', message)
    assert lgi("doctor", db).status == 0


def test_an_answered_question_is_quiet(db):
    assert rules(write_scenario(db, make_corpus.resumed)) == []


def test_unfinished_lists_the_causes(db, lgi):
    message = only(write_scenario(db, more_scenarios.recursion_limit), "unfinished").message
    for cause in (
        "'again' still to run",
        "recursion limit",
        "cancellation",
        "interrupt_before",
        "pydantic",
    ):
        assert cause in message
    assert "InvalidUpdateError" not in message  # it follows a step whose tasks finished
    assert lgi("doctor", db).status == 1


def parallel(**nodes):
    builder = StateGraph(Log).add_node("first", note("first")).add_edge(START, "first")
    for name, node in nodes.items():
        builder.add_node(name, node).add_edge("first", name)
    return builder


def test_write_conflict_is_the_channel_without_a_reducer(db):
    builder = parallel(a=lambda _: {"answer": "a", "log": ["a"]}, b=lambda _: {"answer": "b", "log": ["b"]})
    finding = only(ran(db, builder, {"log": ["given"]}, ignoring=[InvalidUpdateError]), "write-conflict")
    assert (finding.path, "'a', 'b' each wrote" in finding.message) == ("answer", True)


@needs_current
def test_a_write_conflict_in_a_run_saved_on_exit(db):
    with saver_at(db) as saver, pytest.raises(InvalidUpdateError):
        parallel(a=lambda _: {"answer": "a"}, b=lambda _: {"answer": "b"}).compile(checkpointer=saver).invoke(
            {"log": []}, on("t"), durability="exit"
        )
    assert "'a', 'b' each wrote" in only(db, "write-conflict").message
    assert (Inspector(db).threads()[0].status, Inspector(db).show("t").next) == ("unfinished", [])


def test_a_stuck_step_whose_channel_merges_in_another_thread_is_no_conflict(db):
    with saver_at(db) as saver:
        for thread in ("sound", "t"):
            run(parallel(a=note("a"), b=note("b")), saver, on(thread))
    sql(db, "DELETE FROM checkpoints WHERE checkpoint_id = ?", id_of_step(db, 2))
    assert [rule for _, rule, _ in alarms(db)] == ["unfinished"]


def call(number, city="Leeds"):
    return AIMessage("", tool_calls=[{"name": "weather", "args": {"city": city}, "id": f"call-{number}"}])


def result(number):
    return ToolMessage("rain", tool_call_id=f"call-{number}")


def conversation(path, *turns, schema=MessagesState):
    """Each turn is its input, and then what each of the run's nodes returns."""
    with saver_at(path) as saver:
        for given, *replies in turns:
            nodes = {f"n{n}": (lambda _, reply=reply: {"messages": [reply]}) for n, reply in enumerate(replies)}
            run(chain(schema, **nodes), saver, on("t"), {"messages": given})
    return path


@pytest.mark.parametrize("schema", [MessagesState, pytest.param(DeltaMessages, marks=needs_current)])
def test_a_call_with_no_result(db, schema):
    conversation(db, ([HumanMessage("Hi")], call(1)), ([HumanMessage("Well?")], AIMessage("Sorry")), schema=schema)
    finding = only(db, "unanswered-tool-call")
    assert (finding.step, finding.path) == (1, "messages[1]")


def test_a_result_whose_call_was_trimmed(db):
    asked = call(1)
    asked.id = "asked"
    conversation(db, (["Hi"], asked, result(1), RemoveMessage("asked"), AIMessage("Rain")))
    assert "no message before it makes" in only(db, "unanswered-tool-call").message


def test_a_call_still_pending_is_quiet(db):
    assert rules(conversation(db, (["Hi"], call(1), result(1), call(2, "York")))) == []


def test_tool_loop(db):
    conversation(db, (["Hi"], *(message for n in range(4) for message in (call(n), result(n)))))
    finding = only(db, "tool-loop")
    assert (finding.path, "4 times" in finding.message, '{"city": "Leeds"}' in finding.message) == (
        "messages[5]",
        True,
        True,
    )


@pytest.mark.parametrize("said", [["Again"], []])
def test_the_same_call_in_separate_turns_is_quiet(db, said):
    assert rules(conversation(db, *((said, call(n), result(n)) for n in range(4)))) == []


def test_equal_calls_in_one_message_are_no_loop(db):
    together = AIMessage("", tool_calls=[call(n).tool_calls[0] for n in range(3)])
    assert rules(conversation(db, (["Hi"], together, *map(result, range(3))))) == []


def test_a_list_of_one_item_that_keeps_doubling(db):
    echo = chain(Log, **dict.fromkeys("abc", lambda state: state))
    assert "the node 'c'" in only(ran(db, echo, {"log": ["question"]}), "doubled-list").message


def test_calls_that_differ_are_no_loop(db):
    replies = (message for n, city in enumerate("AABAA") for message in (call(n, city), result(n)))
    assert rules(conversation(db, (["Hi"], *replies))) == []


def test_doubled_list_by_a_node_and_by_a_subgraph(tmp_path):
    whole = chain(Log, one=note("one"), bad=lambda state: {"log": [*state["log"], "two"]})
    assert "the node 'bad'" in only(ran(tmp_path / "a", whole, {"log": ["given"]}), "doubled-list").message
    nested = chain(Log, one=note("one"), inner=chain(Log, two=note("two")).compile())
    assert "the subgraph 'inner'" in only(ran(tmp_path / "b", nested), "doubled-list").message


@pytest.mark.parametrize(
    ("builder", "given"),
    [
        (chain(Log, a=note(1), b=note(1)), {"log": []}),
        (
            chain(MessagesState, a=lambda s: {"messages": [*s["messages"], AIMessage("x")]}),
            {"messages": ["one", "two"]},
        ),
        (chain(Log, a=lambda _: {"log": ["start", "end"]}), {"log": []}),
    ],
)
def test_what_only_looks_doubled_is_quiet(db, builder, given):
    assert rules(ran(db, builder, given, *([given] if "log" in given else []))) == []


def test_resent_history(db):
    again = [("user", "Hi"), ("assistant", "Hello"), ("user", "More")]
    conversation(db, (["Hi"], AIMessage("Hello")), (again, AIMessage("Sure")))
    assert "repeats 2 earlier messages" in only(db, "resent-history").message


def test_saying_yes_twice_is_quiet(db):
    turns = (([SystemMessage("Be brief"), HumanMessage("yes")], AIMessage("ok")) for _ in range(3))
    assert rules(conversation(db, *turns)) == []


@pytest.mark.parametrize("values", [[5, "5天"], [{"days": 5}, {"days": "5天"}], [5, None, "5天"]])
def test_type_drift(db, values):
    assert f"'n{len(values)}' changed value" in only(write_values(db, *values), "type-drift").message
    assert 'from int 5 to str "5天"' in findings(db)[0].message


@pytest.mark.parametrize("values", [[None, 5, None, 6], [1, 1.5], [[1], ["a"]], [{"amount": 1}, make_corpus.Budget()]])
def test_what_is_no_drift_is_quiet(db, values):
    assert rules(write_values(db, *values)) == []


@needs_current
@pytest.mark.parametrize("table", ["checkpoints", "writes"])
def test_broken_delta_chain(db, table):
    conversation(db, *(([f"turn {n}"], AIMessage("ok")) for n in range(3)), schema=DeltaMessages)
    assert rules(db) == []
    cut = id_of_step(db, 3)
    for name in {table, "writes"}:
        sql(db, f"DELETE FROM {name} WHERE checkpoint_id < ?", cut)
    assert only(db, "broken-delta-chain").path == "messages"


@needs_current
def test_a_compacted_delta_chain_is_quiet(db, tmp_path, lgi):
    lgi("compact", write_scenario(db, make_corpus.delta_chat), "--keep-last", 1, "--out", tmp_path / "small")
    assert rules(tmp_path / "small") == []


def test_missing_checkpoint(db):
    went_on = threading.Event()

    class Slow(JsonPlusSerializer):
        """LangGraph saves in the background, and stops early if it happens to see the failure in time."""

        def dumps_typed(self, value):
            try:
                return super().dumps_typed(value)
            except TypeError:
                went_on.wait(10)
                raise

    builder = chain(Box, a=lambda _: {"value": object()}, b=lambda _: {"other": 1}, c=lambda _: went_on.set())
    with saver_at(db, serde=Slow()) as saver:
        run(builder, saver, on("t"), {}, ignoring=[TypeError])
    cause, stop = findings(db)
    assert (cause.rule, stop.rule) == ("missing-checkpoint", "unfinished")
    assert "Most likely 'a' returned a value" in stop.message
    assert "These fit" not in stop.message


def test_a_step_being_written_right_now_is_not_missing(db):
    written, seen, finished = threading.Event(), [], []
    with saver_at(db) as saver:
        put, put_writes = saver.put, saver.put_writes

        def slow_put(config, checkpoint, metadata, versions):
            if metadata["step"] == 1:
                assert written.wait(10)
                seen.append((sql(db, "SELECT count(DISTINCT checkpoint_id) FROM writes")[0][0], rules(db)))
            return put(config, checkpoint, metadata, versions)

        def watched_put_writes(config, writes, task_id, task_path=""):
            put_writes(config, writes, task_id, task_path)
            finished.append(task_id)
            if len(set(finished)) == 3:  # in any order, since each is saved in a thread of its own
                written.set()

        saver.put, saver.put_writes = slow_put, watched_put_writes
        run_values(saver, "a", "b")
    assert seen == [(3, ["unfinished"])]


@pytest.mark.parametrize("builder", [approval_builder(), chain(Log, team=approval_builder().compile())])
def test_ignored_resume(db, builder):
    with saver_at(db) as saver:
        graph = run(builder, saver, on("t"))
        waiting = graph.get_state(on("t")).config
        graph.invoke(Command(resume="old"), on("t"))
        assert graph.invoke(Command(resume="new"), waiting)["answer"] == "old"
    assert 'with "new", but LangGraph used the old answer, "old"' in only(db, "ignored-resume").message


@needs_current
def test_asking_twice_and_answering_anew_after_a_replay_are_quiet(db):
    with saver_at(db) as saver:
        more_scenarios.asks_twice(saver, on("twice")).invoke(Command(resume="b"), on("twice"))
        graph = run(approval_builder(), saver, on("t"))
        waiting = graph.get_state(on("t")).config
        graph.invoke(Command(resume="old"), on("t"))
        graph.invoke(None, waiting)
        assert graph.invoke(Command(resume="new"), on("t"))["answer"] == "new"
    assert rules(db) == []


@pytest.mark.parametrize(("again", "expected"), [("other", [("failed", "info", 0)]), ("first", [])])
def test_a_failure_still_shows_after_a_new_input_unless_that_was_a_retry(db, again, expected):
    errors = [ValueError("overnight")]

    def flaky(_):
        if errors:
            raise errors.pop()

    ran(db, chain(Log, flaky=flaky), {"log": ["first"]}, ignoring=[ValueError])
    ran(db, chain(Log, flaky=flaky), {"log": [again]})
    assert [(f.rule, f.severity, f.step) for f in findings(db) if f.rule == "failed"] == expected

import base64
import operator
import random
from functools import reduce
from typing import Annotated, Any, TypedDict

import pytest
from langchain_core.messages import AIMessage, HumanMessage
from langgraph.func import entrypoint
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.types import Send
from make_corpus import chain
from more_scenarios import DeltaMessages

from inspector import Inspector
from sample_graphs import document_job
from tests.helpers import CORPUS, Box, on, run_values, saver_at, sql, write_values
from tests.releases import delta_channel, needs_current


def prose(length, seed=0):
    words = random.Random(seed).choices(["the", "pump", "Valve", "wear", "line", "day", "filter"], k=length)
    return " ".join(words)[:length]


def audit(path):
    return {finding.rule: finding for finding in reversed(Inspector(path).audit())}


def run(path, builder, given, thread="t"):
    with saver_at(path) as saver:
        builder.compile(checkpointer=saver).invoke(given, on(thread))
    return path


def stored_bytes(path):
    return sum(thread.bytes for thread in Inspector(path).sizes().threads)


def chat(schema, steps, length=500):
    builder = StateGraph(schema)
    builder.add_node("model", lambda state: {"messages": [AIMessage(prose(length, len(state["messages"])))]})
    builder.add_edge(START, "model")
    return builder.add_conditional_edges("model", lambda state: "model" if len(state["messages"]) <= steps else END)


def test_the_document_in_the_state_is_flagged_and_its_twin_is_not(demo):
    findings = Inspector(demo).audit()
    assert {(f.thread_id, f.rule, f.path, f.step) for f in findings} == {
        ("document-in-state", "carried-value", "document", 1),
        ("document-in-state", "idle-field", "document", 1),
    }
    assert findings[0].saving_bytes > findings[1].saving_bytes
    assert "written by load" in findings[1].message
    assert "Reads are not recorded" in findings[1].message


def test_the_saving_predicted_for_the_document_is_real(tmp_path):
    for name, carried in (("before", True), ("after", False)):
        with saver_at(tmp_path / name) as saver:
            document_job.build(saver, carried).invoke({"document_id": "maintenance-log"}, on("t"))
    predicted = audit(tmp_path / "before")["carried-value"].saving_bytes
    assert predicted == pytest.approx(stored_bytes(tmp_path / "before") - stored_bytes(tmp_path / "after"), rel=0.02)
    assert predicted == pytest.approx(
        (tmp_path / "before").stat().st_size - (tmp_path / "after").stat().st_size, rel=0.15
    )


@needs_current
@pytest.mark.parametrize(("steps", "length"), [(12, 2000), (40, 100), (230, 500)])
def test_the_saving_predicted_for_a_delta_channel_is_real(tmp_path, steps, length):
    before = run(tmp_path / "before", chat(MessagesState, steps, length), {"messages": [HumanMessage("Hi")]})
    after = run(tmp_path / "after", chat(DeltaMessages, steps, length), {"messages": [HumanMessage("Hi")]})
    finding = audit(before)["growing-list"]
    assert finding.saving_bytes == pytest.approx(stored_bytes(before) - stored_bytes(after), rel=0.02)
    assert finding.saving_bytes == pytest.approx(before.stat().st_size - after.stat().st_size, rel=0.15)
    assert (audit(before).keys(), audit(after)) == ({"growing-list"}, {})


def test_a_list_that_is_replaced_each_time_is_not_a_growing_one(db):
    assert audit(write_values(db, *([prose(9000, n), prose(9000, -n)] for n in range(1, 9)))) == {}


def test_a_node_that_returns_the_whole_list_is_told_so(db):
    items = [prose(2000, n) for n in range(12)]
    assert "only the new items" in audit(write_values(db, *(items[:n] for n in range(1, 13))))["growing-list"].fix


def test_base64_media_is_found_inside_a_message(db):
    image = "data:image/png;base64," + base64.b64encode(random.Random(1).randbytes(60_000)).decode()
    question = HumanMessage(
        [{"type": "text", "text": "What is this?"}, {"type": "image_url", "image_url": {"url": image}}]
    )
    finding = audit(run(db, chat(MessagesState, 3), {"messages": [question]}))["inline-media"]
    assert (finding.path, finding.step) == ("messages[0].content[1].image_url.url", 0)
    assert finding.saving_bytes == pytest.approx(5 * len(image), rel=0.01)


def test_long_prose_is_not_media(db):
    assert "inline-media" not in audit(run(db, chat(MessagesState, 3), {"messages": [HumanMessage(prose(80_000))]}))


def test_an_object_rewritten_for_a_small_change(db):
    findings = audit(write_values(db, *({"catalogue": prose(30_000), "cursor": n} for n in range(6))))
    assert findings.keys() == {"rewritten-object"}
    assert "'catalogue'" in findings["rewritten-object"].message
    assert findings["rewritten-object"].saving_bytes == pytest.approx(10 * 30_000, rel=0.01)


def test_the_same_content_in_two_channels(db):
    text = prose(40_000)
    builder = chain(Box, fetch=lambda _: {"value": {"page": text}}, quote=lambda _: {"other": [text]})
    finding = audit(run(db, builder, {}))["duplicate-content"]
    assert (finding.path, "from 'value'" in finding.message) == ("other", True)


def test_content_copied_into_a_subgraph(db):
    inner = chain(Box, one=lambda _: {"other": 1}, two=lambda _: {"other": 2}).compile()
    findings = audit(run(db, chain(Box, inner=inner), {"value": prose(40_000)}))
    assert "subgraph 'inner'" in findings["copied-into-subgraph"].message
    assert all(not finding.ns for rule, finding in findings.items() if rule != "copied-into-subgraph")


@pytest.mark.parametrize("sends_the_state", [True, False])
def test_content_copied_into_sends(db, sends_the_state):
    class State(TypedDict):
        value: Any
        log: Annotated[list, operator.add]

    builder = StateGraph(State).add_node("worker", lambda _: {"log": [1]})
    builder.add_conditional_edges(
        START, lambda state: [Send("worker", state if sends_the_state else n) for n in range(4)]
    )
    assert ("copied-into-sends" in audit(run(db, builder, {"value": prose(40_000)}))) == sends_the_state


def test_one_cause_in_many_threads_is_not_listed_for_each(db):
    with saver_at(db) as saver:
        for number in range(14):
            chat(MessagesState, 8, 1000).compile(checkpointer=saver).invoke({"messages": ["Hi"]}, on(f"t{number}"))
    findings = Inspector(db).audit()
    assert len(findings) == 11
    assert (findings[0].thread_id, "4 smaller threads" in findings[0].message) == (None, True)


def test_small_threads_add_up(db):
    with saver_at(db) as saver:
        for number in range(10):
            chat(MessagesState, 4).compile(checkpointer=saver).invoke({"messages": ["Hi"]}, on(f"t{number}"))
    assert "10 small threads" in audit(db)["growing-list"].message


def test_free_pages_and_orphaned_writes(db):
    write_values(write_values(db, prose(300_000), thread="pruned"), "kept")
    sql(db, "DELETE FROM checkpoints WHERE thread_id = 'pruned'")
    findings = audit(db)
    assert findings["free-pages"].saving_bytes == 4096 * sql(db, "PRAGMA freelist_count")[0][0]
    assert (
        findings["orphaned-writes"].saving_bytes
        == sql(db, "SELECT sum(length(value)) FROM writes WHERE thread_id = 'pruned'")[0][0]
    )


def test_writes_whose_checkpoint_may_be_on_its_way_are_not_orphans(db):
    with saver_at(db) as saver:
        run_values(saver, "a")
        sql(db, "DELETE FROM checkpoints WHERE checkpoint_id >= (SELECT max(checkpoint_id) FROM writes)")
        assert audit(db) == {}
    assert audit(db).keys() == {"orphaned-writes"}


def test_an_oversized_wal(db):
    with saver_at(db) as saver:
        saver.conn.execute("PRAGMA wal_autocheckpoint = 0")
        run_values(saver, "small")
        assert audit(db) == {}
        run_values(saver, prose(1000) * 6000, thread="large")
        assert "Never delete" in audit(db)["oversized-wal"].fix


@pytest.mark.parametrize("path", sorted((CORPUS / "data").glob("*.sqlite")), ids=lambda path: path.stem)
def test_small_sound_files_get_no_advice(path, lgi):
    assert lgi("audit", path, "--json")[:2] == (0, "[]\n")


def extend(items, writes):
    return reduce(operator.add, writes, items)


def merge(files, writes):
    return reduce(operator.or_, writes, files)


def loop(channels, node, steps):
    builder = StateGraph(TypedDict("State", {**channels, "n": int}))
    builder.add_node("work", lambda state: {**node(state), "n": state["n"] + 1}).add_edge(START, "work")
    return builder.add_conditional_edges("work", lambda state: END if state["n"] >= steps else "work")


def assert_saves(finding, before, after):
    assert finding.saving_bytes == pytest.approx(stored_bytes(before) - stored_bytes(after), rel=0.02)


@pytest.mark.parametrize("returns_it_whole", [True, False])
def test_a_growing_text(tmp_path, returns_it_whole):
    def part(state):
        return {"text": prose(2000, state["n"])}

    if returns_it_whole:
        builder = loop({"text": str}, lambda state: {"text": state["text"] + part(state)["text"]}, 30)
    else:
        builder = loop({"text": Annotated[str, operator.add]}, part, 30)
    given = {"text": "", "n": 0}
    before = run(tmp_path / "before", builder, given)
    after = run(tmp_path / "after", loop({"text": Annotated[str, delta_channel(extend)]}, part, 30), given)
    assert (audit(before).keys(), audit(after)) == ({"growing-text"}, {})
    assert_saves(audit(before)["growing-text"], before, after)


def test_a_delta_channel_that_is_written_whole(tmp_path):
    def added(state):
        return {str(state["n"]): prose(9000, state["n"])}

    channels = {"files": Annotated[dict, delta_channel(merge)]}
    before = run(tmp_path / "before", loop(channels, lambda s: {"files": s["files"] | added(s)}, 8), {"n": 0})
    after = run(tmp_path / "after", loop(channels, lambda s: {"files": added(s)}, 8), {"n": 0})
    assert (audit(before).keys(), audit(after)) == ({"rewritten-delta"}, {})
    assert_saves(audit(before)["rewritten-delta"], before, after)


@pytest.mark.parametrize(("frequency", "steps"), [(1, 20), (2, 120)])
def test_a_delta_channel_that_snapshots_too_often(tmp_path, frequency, steps):
    for name, every in (("before", frequency), ("after", 100)):
        channels = {"log": Annotated[list, delta_channel(extend, snapshot_frequency=every)]}
        run(tmp_path / name, loop(channels, lambda state: {"log": [prose(1000, state["n"])]}, steps), {"n": 0})
    findings = audit(tmp_path / "before")
    assert (findings.keys(), audit(tmp_path / "after")) == ({"frequent-snapshots"}, {})
    assert_saves(findings["frequent-snapshots"], tmp_path / "before", tmp_path / "after")


def test_the_saving_allows_for_the_write_rows_that_a_delta_channel_adds_on_exit(tmp_path):
    for name, reducer in (("before", operator.add), ("after", delta_channel(extend))):
        builder = loop({"log": Annotated[list, reducer]}, lambda state: {"log": [prose(5000, state["n"])]}, 0)
        with saver_at(tmp_path / name) as saver:
            for n in range(6):
                builder.compile(checkpointer=saver).invoke({"n": n}, on("t"), durability="exit")
    assert_saves(audit(tmp_path / "before")["growing-list"], tmp_path / "before", tmp_path / "after")


def test_a_subgraph_has_one_finding_that_names_what_it_was_given(db):
    class Inner(TypedDict):
        files: Any
        notes: Any

    class Outer(Inner):
        draft: Any

    text = prose(60_000)
    inner = chain(Inner, one=lambda _: {}).compile()
    builder = chain(
        Outer, write=lambda _: {"draft": text}, save=lambda _: {"files": [text], "notes": prose(30_000, 1)}, inner=inner
    )
    (finding,) = (f for f in Inspector(run(db, builder, {})).audit() if f.rule == "copied-into-subgraph")
    assert "from 'files' and 'notes' is" in finding.message
    rows = sql(db, "SELECT checkpoint FROM checkpoints WHERE checkpoint_ns != ''")
    rows += sql(db, "SELECT value FROM writes WHERE checkpoint_ns != ''")
    copied = sum(len(part) * blob.count(part.encode()) for (blob,) in rows for part in (text, prose(30_000, 1)))
    assert (finding.path, finding.saving_bytes) == ("files", pytest.approx(copied, rel=0.01))


def test_a_send_that_holds_only_its_own_tool_call_is_no_copy(db):
    calls = [{"name": "save", "args": {"text": prose(30_000, n)}, "id": str(n)} for n in range(3)]
    builder = StateGraph(MessagesState).add_node("tools", lambda _: {})
    builder.add_node("model", lambda _: {"messages": [AIMessage("", tool_calls=calls)]}).add_edge(START, "model")
    builder.add_conditional_edges("model", lambda s: [Send("tools", [call]) for call in s["messages"][-1].tool_calls])
    assert "copied-into-sends" not in audit(run(db, builder, {"messages": ["Hi"]}))


@pytest.mark.parametrize(("channel", "advice"), [("__end__", "the caller needs"), ("__previous__", "only its id")])
def test_an_entrypoint_is_not_told_to_use_a_delta_channel(db, channel, advice):
    with saver_at(db) as saver:

        @entrypoint(checkpointer=saver)
        def remember(text, *, previous=None):
            texts = [*(previous or []), text]
            return texts if channel == "__end__" else entrypoint.final(value="ok", save=texts)

        for n in range(8):
            remember.invoke(prose(5000, n), on("t"))
    findings = Inspector(db).audit()
    assert [(f.path, advice in f.fix) for f in findings if f.rule == "growing-list"] == [(channel, True)]
    assert not any("DeltaChannel" in finding.fix for finding in findings)


def test_a_small_value_carried_for_long(db):
    findings = audit(run(db, loop({"text": str}, lambda _: {}, 100), {"text": prose(7000), "n": 0}))
    assert findings["carried-value"].saving_bytes == pytest.approx(103 * 7000, rel=0.01)


def test_a_large_value_that_changes_at_every_second_step(db):
    builder = loop({"text": str}, lambda state: {} if state["n"] % 2 else {"text": prose(50_000, state["n"])}, 10)
    assert audit(run(db, builder, {"n": 0}))["carried-value"].saving_bytes == pytest.approx(15 * 50_000, rel=0.01)


def test_a_carried_value_saves_no_more_than_its_stated_total(db):
    finding = audit(run(db, loop({"text": str}, lambda _: {}, 10), {"text": prose(20_000), "n": 0}))["carried-value"]
    assert "260 kB in all" in finding.message
    assert 259_000 < finding.saving_bytes < 260_000

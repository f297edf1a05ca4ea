"""Blame, search, compare and stats."""

import time
import uuid
from datetime import UTC, datetime

import make_corpus
import more_scenarios
import pytest
from langchain_core.messages import AIMessage
from langgraph.graph import MessagesState
from make_corpus import Log, chain, note

from inspector.analysis.provenance import search
from tests.helpers import CORPUS, Box, on, saver_at, write_scenario, write_values


def brief(revisions):
    return [(r["step"], r["nodes"], r["op"], r["path"]) for r in revisions]


def test_blame_sets_what_was_written_beside_what_the_reducer_made(demo, lgi):
    last = lgi("blame", demo, "support", "actions", "--json").json[-1]
    assert (last["step"], last["nodes"], len(last["before"]), len(last["after"])) == (13, ["tools"], 3, 4)
    assert last["wrote"] == [{"node": "tools", "value": ["address changed"]}]
    assert 'tools wrote  ["address changed"]' in lgi("blame", demo, "support", "actions").out


@pytest.mark.parametrize(("release", "thread"), [("0.1.19", "chat"), ("1.3.6", "chat"), ("1.3.6", "delta_chat")])
def test_blame_follows_a_message_as_its_index_moves(lgi, release, thread):
    path = CORPUS / f"data/langgraph-{release}.sqlite"
    revisions = lgi("blame", path, thread, "messages[-1].content", "--json").json
    assert brief(revisions) == [
        (7, ["tools"], "added", "messages[6].content"),
        (8, ["tidy"], "changed", "messages[5].content"),
    ]
    assert [(r["before"], r["after"], r["wrote"][0]["value"]) for r in revisions][1] == ("12°C ☔", "edited", "edited")
    assert bool(revisions[0]["inferred"]) == (thread == "delta_chat")


def test_blame_goes_into_subgraphs_and_passes_over_what_they_are_given(lgi):
    revisions = lgi("blame", CORPUS / "data/langgraph-1.3.6.sqlite", "nested", "log", "--json").json
    assert [(r["ns"].count(":"), r["nodes"]) for r in revisions] == [
        (0, ["__start__"]),
        (0, ["intake"]),
        (1, ["research"]),
        (2, ["draft"]),
    ]


def test_blame_keeps_to_one_branch_and_finds_a_field_that_is_gone(demo, db, lgi):
    assert [r["nodes"] for r in lgi("blame", demo, "refine", "critique.with", "--json").json][-2:] == [
        ["edit"],
        ["critique"],
    ]
    write_values(db, {"a": 1}, {"a": 1, "b": 2}, {})
    assert brief(lgi("blame", db, "t", "value.a", "--json").json) == [
        (1, ["n1"], "added", "value.a"),
        (3, ["n3"], "removed", "value.a"),
    ]
    lgi("blame", db, "t", "valeu").refused("Did you mean 'value'")


def test_blame_of_a_large_list_gives_only_its_changes(db, lgi):
    last = lgi("blame", write_values(db, ["x" * 5000], ["x" * 5000, "y"]), "t", "value", "--json").json[-1]
    assert (last["abridged"], last["after"], last["changes"][0]["after"]) == (True, None, "y")


def places(result):
    return [(hit["thread_id"], hit["step"], hit["where"], hit["path"]) for hit in result.json]


def test_search_reports_where_a_value_first_appeared(demo, lgi):
    assert places(lgi("search", demo, "MILL lane", "--json")) == [
        ("support-chat", 0, "state", "profile.address.street")
    ]
    assert places(lgi("search", demo, "Day 3999:", "--json")) == [("document-in-state", 1, "state", "document")]
    assert places(lgi("search", demo, "429 too", "--json")) == [
        ("research-failed", step, "write", "__error__") for step in (1, 0)
    ]
    assert lgi("search", demo, "MILL lane", "--match-case", "--json").json == []
    assert "profile.address.street" in lgi("search", demo, "harbour", "--thread", "supp").out
    assert "No value" in lgi("search", demo, "harbour", "--thread", "pipe").err


def test_an_edit_that_keeps_a_match_is_not_a_new_hit(db, lgi):
    write_values(db, "a needle", "a needle, longer", "a needle, longer, needle", {"needle.md": 1})
    assert [(hit["step"], hit["nodes"]) for hit in lgi("search", db, "needle", "--json").json] == [
        (1, ["n1"]),
        (3, ["n3"]),
        (4, ["n4"]),
    ]


@pytest.mark.parametrize("release", ["langgraph-0.1.19", "langgraph-1.3.6"])
@pytest.mark.parametrize(
    ("arguments", "path"), [(["结果=42"], "output"), (["42"], "result"), ([r"^结.=\d+$", "--regex"], "output")]
)
def test_search_sees_through_each_encoding(lgi, release, arguments, path):
    hits = lgi("search", CORPUS / f"data/{release}.sqlite", *arguments, "--thread", "pipeline", "--json").json
    assert hits[0]["path"] == path


def test_a_bad_or_endless_expression_is_refused(db, lgi, monkeypatch):
    write_values(db, "a" * 5000 + "!")
    lgi("search", db, "(", "--regex").refused("not a regular expression")
    monkeypatch.setattr(search, "_PATIENCE_SECONDS", 0.05)
    lgi("search", db, r"(a|aa)+\1b?$", "--regex", "--json").refused("nested repeats")


def first_difference(result):
    place = result.json["first_difference"]
    return None if place is None else result.json["steps"][place]


def test_two_runs_that_differ_only_in_ids_and_times_are_the_same(db, lgi):
    def stamp(_):
        return {"value": {"id": str(uuid.uuid4()), "at": datetime.now(UTC), "created_at": time.time(), "n": 1}}

    with saver_at(db) as saver:
        for thread in "ab":
            make_corpus.chat(saver, on(f"chat-{thread}"))
            more_scenarios.run(chain(Box, stamp=stamp), saver, on(thread), {})
    assert first_difference(lgi("compare", db, "chat-a", "chat-b", "--json")) is None
    assert "No difference" in lgi("compare", db, "a", "b").out
    lgi("compare", db, "a").refused("no other branch")


def test_the_first_difference_in_state_or_route(db, lgi):
    with saver_at(db) as saver:
        for thread, reply in (("a", "yes"), ("b", "no")):
            builder = chain(
                MessagesState,
                same=lambda _: {"messages": [AIMessage("hm")]},
                model=lambda _, r=reply: {"messages": [AIMessage(r)]},
            )
            more_scenarios.run(builder, saver, on(thread), {"messages": ["Well?"]})
        more_scenarios.run(chain(Log, one=note(1), two=note(2)), saver, on("short"))
        more_scenarios.run(chain(Log, one=note(1), extra=lambda _: {}, two=note(2)), saver, on("long"))
    step = first_difference(lgi("compare", db, "a", "b", "--json"))
    assert (step["differs"], step["left"]["ran"]) == ("state", ["model"])
    assert step["changes"] == [{"path": "messages[2].content", "op": "changed", "before": "yes", "after": "no"}]
    routes = lgi("compare", db, "short", "long", "--json").json["steps"]
    assert [(step["differs"], step["right"]["ran"]) for step in routes[-2:]] == [("route", ["extra"]), (None, ["two"])]


def test_two_branches_part_at_the_edit(demo, lgi):
    step = first_difference(lgi("compare", demo, "refine", "--json"))
    assert (step["left"], step["right"]["ran"], step["changes"][0]["path"]) == (None, ["edit"], "critique.with")


def test_tokens_are_charged_once_to_the_node_that_spent_them(db, lgi):
    def model(_):
        return {"messages": [AIMessage("x", usage_metadata={"input_tokens": 7, "output_tokens": 2, "total_tokens": 9})]}

    with saver_at(db) as saver:
        more_scenarios.run(
            chain(MessagesState, agent=chain(MessagesState, model=model).compile()),
            saver,
            on("t"),
            *[{"messages": ["Hi"]}] * 2,
        )
    stats = {row["node"]: row for row in lgi("stats", db, "t", "--json").json}
    assert {node: (row["runs"], row["input_tokens"], row["output_tokens"]) for node, row in stats.items()} == {
        "agent": (2, 0, 0),
        "agent|model": (2, 14, 4),
    }
    assert stats["agent"]["seconds"] >= stats["agent|model"]["seconds"] > 0


def test_a_wait_is_not_counted_as_a_nodes_time(db, lgi):
    stats = {row["node"]: row for row in lgi("stats", write_scenario(db, make_corpus.resumed), "t", "--json").json}
    assert (stats["approve"]["seconds"], stats["approve"]["untimed_runs"], stats["draft"]["untimed_runs"]) == (0, 1, 0)


@pytest.mark.parametrize("source", sorted((CORPUS / "data").glob("*.sqlite")), ids=lambda path: path.stem)
def test_screening_a_thread_by_its_bytes_loses_no_hit(source, lgi):
    texts = ["human", "message", "error", "yes", "input", "loop", "draft", "nowhere to be found"]
    found = [lgi("search", source, text, "--json").json for text in texts]
    assert found == [lgi("search", source, text, "--regex", "--json").json for text in texts]
    assert sum(map(bool, found)) >= 3


@pytest.mark.parametrize(("stored", "typed"), [("\u0130stanbul", "istanbul"), ("9 \u212aelvin", "kelvin")])
def test_search_ignores_case_beyond_ascii(db, lgi, stored, typed):
    assert [hit["path"] for hit in lgi("search", write_values(db, {"note": stored}), typed, "--json").json] == [
        "value.note"
    ]

"""Each command offers the next, and what it offers works as it is printed."""

import operator
import os
import re
import shlex
import sys
from contextlib import redirect_stdout
from typing import Annotated, TypedDict

import pytest
from langgraph.graph import START, StateGraph
from langgraph.types import Send

from inspector.analysis.finding import Evidence
from inspector.api.export import kinds_left_in
from inspector.cli.output import progress
from inspector.support.shell import as_variable, printable_shell_line, shell_line
from sample_graphs.shop import write_shop
from tests.helpers import on, saver_at, write_values


@pytest.fixture
def offered(lgi, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)

    def commands(*words):
        with monkeypatch.context() as patch:
            for stream in (sys.stdout, sys.stderr):
                patch.setattr(stream, "isatty", lambda: True)
            said = lgi(*words).err
        lines = re.findall(r"^lgi: [A-Z][^:.]*: lgi (.*)$", said, re.MULTILINE)
        return {words[0]: words for words in map(shlex.split, lines)}

    return commands


def test_a_prompt_leads_to_an_offline_replay_and_that_to_a_test(offered, lgi, recorded_demo, tmp_path):
    after_calls = offered("calls", recorded_demo, "support-chat", "2")
    assert list(after_calls) == ["replay", "debug"]
    after_replay = offered(*after_calls["replay"])
    assert lgi(*after_replay["test"], "--json").json["passes"]
    assert (tmp_path / "test_support_chat.py").exists()


def test_a_failure_leads_to_its_node_its_pattern_and_a_copy(offered, lgi, recorded_demo):
    after_listing = offered("threads", recorded_demo, "--status", "failed")
    after_doctor = offered(*after_listing["doctor"])
    assert list(after_doctor) == ["debug", "doctor", "export"]
    assert "--ns" in after_doctor["debug"]
    assert "failed" in lgi(*after_doctor["doctor"]).out
    assert lgi(*after_doctor["export"]).status == 0


def test_a_value_leads_to_the_node_that_wrote_it(offered, recorded_demo):
    after_blame = offered("blame", recorded_demo, "research-failed", "sources")
    assert after_blame["debug"][2] == "research-failed"
    assert offered("search", recorded_demo, "patents", "--thread", "research-failed")["debug"] == after_blame["debug"]


def test_sizes_lead_to_reports_that_change_nothing(offered, lgi, demo_copy):
    before = demo_copy.read_bytes()
    assert [lgi(*words).status for words in offered("sizes", demo_copy).values()] == [0, 0]
    assert demo_copy.read_bytes() == before


def test_a_plain_file_is_said_to_need_the_graph(offered, demo):
    assert offered("calls", demo, "support-chat", "2")["debug"][-2:] == ["--graph", "FILE:NAME"]


def test_a_script_is_offered_nothing(lgi, recorded_demo):
    assert "lgi replay" not in lgi("calls", recorded_demo, "support-chat", "2").err


def test_offline_with_no_step_repeats_the_last_turn_of_a_thread_that_has_ended(lgi, recorded_demo):
    history = lgi("history", recorded_demo, "support-chat", "--json").json
    last_input = next(step for step in history if step["source"] == "input")
    again = lgi("replay", recorded_demo, "support-chat", "--offline", "--json").json
    assert (again["from_checkpoint_id"], again["status"]) == (last_input["checkpoint_id"], "done")
    assert again["calls"]["reused"] > 0
    for words in (["latest", "--offline"], []):
        plan = lgi("replay", recorded_demo, "support-chat", *words, "--dry-run", "--json").json
        assert plan["due"] == []


def test_the_only_thread_need_not_be_named(lgi, db):
    write_values(db, "a", "b", thread="-x")
    assert lgi("show", db, "--path", "value", "--json").json == "b"
    assert "For a step, name the thread first: '-x'" in lgi("show", db, "2").err
    write_values(db, "c", thread="later")
    refused = lgi("show", db)
    assert refused.status == 2
    assert "The newest are 'later', '-x'" in refused.err


@pytest.fixture(scope="module")
def two_subagents(tmp_path_factory):
    pytest.importorskip("deepagents")
    from tests.agents import ask, deep

    return ask(tmp_path_factory.mktemp("deep") / "deep.sqlite", deep, "two big")


def test_a_file_leads_to_the_subagent_that_wrote_it(offered, lgi, two_subagents):
    path = 'files["/Study two big.md"]'
    debug = offered("blame", two_subagents, "t", path)["debug"]
    inner, outer = lgi("blame", two_subagents, "t", path, "--json").json
    assert (debug[3], debug[debug.index("--ns") + 1]) == (inner["checkpoint_id"][-8:], inner["ns"])
    assert outer["ns"] == ""
    for typed in ("/report.md", "report.md", "files.report.md"):
        lgi("blame", two_subagents, "t", typed.replace("report", "report two big")).refused("""write 'files["/report""")


def test_of_parallel_tasks_only_the_one_that_wrote_a_field_is_blamed(offered, lgi, db):
    class State(TypedDict):
        files: Annotated[dict, operator.or_]

    builder = StateGraph(State).add_node("write", lambda name: {"files": {name: f"text of {name}"}})
    builder.add_conditional_edges(START, lambda _: [Send("write", name) for name in ("a", "b.md", "c")])
    with saver_at(db) as saver:
        builder.compile(checkpointer=saver).invoke({"files": {}}, on("t"))
    (revision,) = lgi("blame", db, "t", 'files["b.md"]', "--json").json
    assert revision["wrote"] == [{"node": "write", "value": "text of b.md"}]
    for words in (("blame", db, "t", 'files["b.md"]'), ("search", db, "text of b")):
        assert offered(*words)["debug"][4:6] == ["--node", "write[1]"]


def test_a_customers_words_lead_to_their_thread_and_a_copy_without_their_details(offered, lgi, db):
    write_shop(str(db))
    after_doctor = offered(*offered("search", db, "order A1049")["doctor"])
    after_counting = offered(*after_doctor["doctor"])
    assert set(after_counting["doctor"][-1].split(",")) == {"release", "tenant"}
    assert "chat-149" in lgi(*after_counting["threads"]).out
    assert lgi(*after_doctor["export"]).status == 0
    state = lgi("show", "thread.sqlite", "--json").out
    assert all(mark in state for mark in ("[EMAIL#", "[PHONE#", "[CARD#"))
    assert kinds_left_in(["Emails", "A\\d+"]) == ["card", "phone"]


def test_a_url_with_a_password_is_offered_as_the_variable_that_holds_it(monkeypatch):
    typed, shown = "postgresql://ann:pw@db/shop", "postgresql://ann@db/shop"
    assert as_variable(shown, typed) is shown
    monkeypatch.setenv("SHOP_URL", typed)
    words = Evidence("doctor", ("t",)).words([as_variable(shown, typed)])
    assert printable_shell_line(words) == 'lgi doctor "$SHOP_URL" t'
    assert shell_line(words) == f"lgi doctor {shown} t"


def test_a_project_that_has_not_been_served_is_told_to_be(lgi, tmp_path):
    (tmp_path / "langgraph.json").write_text("{}")
    lgi("threads", tmp_path).refused("`langgraph dev` has saved nothing")


def test_progress_stays_out_of_what_a_pipe_may_print(monkeypatch, capsys):
    monkeypatch.setattr(progress, "_QUIET_SECONDS", -1)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    reading, writing = os.pipe()
    with open(reading), open(writing, "w") as pipe, redirect_stdout(pipe):
        progress.Progress(output_streams=True).count("streaming", 1, 2)
        progress.Progress().count("gathering", 1, 2)
    assert capsys.readouterr().err == "\r\x1b[Kgathering: 1 of 2"

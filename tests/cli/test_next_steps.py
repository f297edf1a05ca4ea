"""Each command offers the next, and what it offers works as it is printed."""

import re
import shlex
import sys

import pytest

from tests.helpers import write_values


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
    assert offered("search", recorded_demo, "patents", "--thread", "research-failed") == after_blame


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

"""Time travel in the agents of langchain and deepagents."""

import json
from contextlib import closing

import pytest

from inspector.history.database import Database
from inspector.store.opening import open_store
from tests.replay import agents

APPROVED = {"decisions": [{"type": "approve"}]}


class Agent:
    def __init__(self, db, out, lgi, name):
        self.db, self.out, self.lgi, self.name = db, out, lgi, name

    def replay(self, *arguments):
        before = self.db.read_bytes()
        graph = f"tests.replay.agents:{self.name}"
        result = self.lgi("replay", self.db, "t", *arguments, "--graph", graph, "--out", self.out, "--force")
        assert self.db.read_bytes() == before
        return result

    def inside(self, index):
        """The options that name the subagent of this tool call, and the step that made the call."""
        with closing(open_store(str(self.db))) as store:
            thread = Database(store).thread("t")
            (((ns, start), _),) = thread.runs.items()
            self.calling_step = thread.outline(thread.key(ns, start)).step
            return "--ns", f"tools:{thread.snapshot(thread.key(ns, start)).scheduled[index].id}"

    @property
    def results(self):
        return agents.results(self.out, self.name)


@pytest.fixture
def written(db, out, lgi):
    def write(name, said, *answers):
        agents.write(db, name, said, *answers)
        return Agent(db, out, lgi, name)

    return write


def test_an_edit_keeps_parallel_results_in_call_order_and_says_which_call_runs(written, trace):
    agent = written("deep", "down b")
    said = agent.replay("--set", "messages[-1].tool_calls[0].args.description=a").err
    assert (agent.results, trace()) == (["found a", "found b"], ["search a"])
    assert "The subgraph of 'tools[0]' starts again" in said
    assert "runs only 'tools[0]'. 'tools[1]' had finished" in said


def test_an_edit_of_a_call_that_had_finished_runs_it_again(written, monkeypatch):
    agent = written("deep", "down b")
    monkeypatch.setenv("FIXED", "1")
    agent.replay("--set", "messages[-1].tool_calls[1].args.description=c")
    assert agent.results == ["found down", "found c"]


@pytest.mark.parametrize("name", ["deep", "builds_its_helper"])
def test_a_failed_subagent_is_retried_from_its_own_step(written, trace, monkeypatch, name):
    agent = written(name, "a&down b")
    monkeypatch.setenv("FIXED", "1")
    assert agent.replay(*agent.inside(0), "--json").json["warnings"] == []
    assert (agent.results, trace()) == (["found a + found down", "found b"], ["search down"])


@pytest.mark.parametrize("name", ["deep", "builds_its_helper"])
def test_an_answer_at_a_subagents_step_goes_to_that_subagent(written, trace, name):
    agent = written(name, "!a !b")
    agent.replay(*agent.inside(1), "--resume", "approve", "--to", "HumanInTheLoopMiddleware.after_model")
    assert trace() == ["publish b"]
    agent.replay("--resume", "reject: no", "--resume", "approve")
    assert (agent.results[0].endswith("reason: no"), agent.results[1]) == (True, "published b")


def test_an_old_step_of_a_subagent_is_edited_and_the_one_beside_it_is_kept(written, trace):
    agent = written("deep", "a b")
    report = agent.replay(2, *agent.inside(0), "--set", "messages[-1].tool_calls[0].args.query=z", "--json").json
    assert (report["warnings"], agent.results, trace()) == ([], ["found z", "found b"], ["search z"])
    assert agent.replay(2, *agent.inside(0), "--until", "tools", "--json").json["status"] == "unfinished"
    assert trace() == ["search z"]


def test_a_subagents_old_question_takes_a_new_answer(written, trace):
    agent = written("deep", "!a", APPROVED)
    agent.replay(2, *agent.inside(0), "--resume", "yes").refused("does not fit")
    agent.replay(2, *agent.inside(0), "--resume", "respond: done by hand")
    assert (agent.results, trace()) == (["done by hand"], [])


def test_a_subagent_that_cannot_be_entered_names_the_step_to_use(written):
    agent = written("builds_its_helper", "a")
    agent.replay(1, *agent.inside(0)).refused(f"Replay from step {agent.calling_step} of the outer graph")
    said = agent.replay(agent.calling_step).err
    assert ("starts again" in said, "inside it" in said, agent.results) == (True, False, ["found a"])


def test_a_word_decides_every_call_and_full_json_decides_each(written):
    agent = written("worker", "!a&!b")
    agent.replay("--resume", "approve")
    assert agent.results == ["published a", "published b"]
    edit = {"type": "edit", "edited_action": {"name": "publish", "args": {"page": "z"}}}
    agent.replay("--resume", json.dumps({"decisions": [{"type": "reject"}, edit]}))
    assert ("rejected" in agent.results[0], agent.results[1].endswith("published z")) == (True, True)


def test_an_answer_of_the_wrong_shape_is_refused_with_the_right_one(written, out):
    agent = written("worker", "!a")
    for answer, fault in (
        ("yes", "not a decision"),
        ("true", "not a decision"),
        ('{"type": "approve"}', "not a decision"),
        ('{"decisions": ["approve"]}', "not a decision"),
        ('{"decisions": []}', "1 and not 0"),
        ('{"decisions": [{"type": []}]}', "does not allow"),
        ("respond: hi", "does not allow"),
        ('{"decisions": [{"type": "edit"}]}', "edited_action"),
    ):
        agent.replay("--resume", answer).refused(fault, json.dumps(APPROVED))
    assert not out.exists()


def test_a_later_answer_of_the_wrong_shape_leaves_its_question_waiting(written):
    result = written("worker", "!a").replay(0, "--resume", "yes", "--json")
    assert (result.json["status"], result.json["error"], "still waits" in result.err) == ("interrupted", None, True)


def test_approval_for_each_call(written, trace):
    agent = written("per_call", "!a&!b")
    assert 'resume={"type":"approve"})' in agent.lgi("doctor", agent.db, "--json").json[0]["fix"]
    agent.replay("--resume", "approve", "--to", "tools[1]")
    assert trace() == ["publish b"]

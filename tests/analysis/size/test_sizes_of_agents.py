"""The audit's advice for agents is checked by following it."""

import functools
from typing import Annotated

import pytest
from deepagents.backends import FilesystemBackend, StoreBackend
from deepagents.graph import DeepAgentState
from langchain.agents import AgentState, create_agent
from langchain.agents.middleware import SummarizationMiddleware
from langchain_core.messages import AIMessage
from langgraph.channels import DeltaChannel
from langgraph.graph import add_messages
from langgraph.store.memory import InMemoryStore
from msgspec.structs import replace

from inspector import Inspector
from inspector.analysis.audit.profile import ThreadProfile
from inspector.analysis.audit.thread_rules import thread_findings
from inspector.analysis.size.parts import scan_series
from inspector.render.plots import channel_plot, sparklines
from inspector.store.opening import open_store
from tests.agents import Scripted, ask, deep, prose, researcher_script, shop, web_search
from tests.helpers import on, saver_at, thread_in, write_values

CHAT = [f"chat {turn}" for turn in range(8)]
BIG = [f"big {turn}" for turn in range(5)]


def audit(path):
    with Inspector(path) as inspector:
        return {finding.rule: finding for finding in inspector.audit()}


def stored(path):
    with Inspector(path) as inspector:
        return inspector.sizes().threads[0].bytes


def summarising():
    model = Scripted(script=lambda *_: AIMessage("A summary."))
    return [SummarizationMiddleware(model, trigger=("messages", 12), keep=("messages", 4))]


@pytest.fixture(scope="module")
def with_files(tmp_path_factory):
    return ask(tmp_path_factory.mktemp("deep") / "files.sqlite", deep, *BIG)


@pytest.mark.parametrize("middleware", [list, summarising])
def test_an_agents_messages_as_a_delta_channel(db, tmp_path, middleware):
    found = audit(ask(db, shop, *CHAT, middleware=middleware()))["growing-list"]
    assert "8 results of the tool 'get_policy', about 20 kB each" in found.message
    assert "create_agent(state_schema=" in found.fix
    names = {"functools": functools, "add_messages": add_messages, "Annotated": Annotated, "DeltaChannel": DeltaChannel}
    annotation = eval(found.fix.split("`")[1].removeprefix("messages: "), names)

    class State(AgentState):
        messages: annotation

    fixed = ask(tmp_path / "fixed.sqlite", shop, *CHAT, middleware=middleware(), state_schema=State)
    assert stored(db) - stored(fixed) == pytest.approx(found.saving_bytes, rel=0.1)
    with saver_at(db) as saver, saver_at(fixed) as other:
        before = shop(saver).get_state(on("t")).values["messages"]
        after, again = (shop(other, state_schema=State).get_state(on("t")).values["messages"] for _ in range(2))
    assert [message.text for message in after] == [message.text for message in before]
    assert [message.id for message in after] == [message.id for message in again]


@pytest.mark.parametrize("backend", ["StoreBackend", "FilesystemBackend"])
def test_a_deep_agents_files_in_a_backend(with_files, db, tmp_path, backend):
    found = audit(with_files)
    assert "the subagent 'researcher'" in found["copied-into-subgraph"].message
    assert f"backend={backend}(" in found["copied-into-subgraph"].fix
    assert found["rewritten-delta"].fix == found["copied-into-subgraph"].fix
    if backend == "StoreBackend":
        ask(db, deep, *BIG, backend=StoreBackend(namespace=lambda _: ("files",)), store=InMemoryStore())
    else:
        ask(db, deep, *BIG, backend=FilesystemBackend(root_dir=tmp_path))
        assert (tmp_path / "report big 0.md").exists()
    assert stored(with_files) - stored(db) > found["copied-into-subgraph"].saving_bytes
    assert not audit(db).keys() & {"copied-into-subgraph", "rewritten-delta"}


def test_a_subagents_messages_as_a_delta_channel(db, tmp_path):
    found = audit(ask(db, deep, "long"))["growing-list"]
    assert "state_schema=DeepAgentState" in found.fix
    fixed = ask(tmp_path / "fixed.sqlite", deep, "long", state_schema=DeepAgentState)
    assert stored(db) - stored(fixed) == pytest.approx(found.saving_bytes, rel=0.1)


def test_a_subagent_without_checkpoints(db, tmp_path):
    found = audit(ask(db, deep, "wordy"))["copied-into-subgraph"]
    assert "create_agent(..., checkpointer=False)" in found.fix
    researcher = create_agent(Scripted(script=researcher_script), [web_search], checkpointer=False)
    fixed = ask(tmp_path / "fixed.sqlite", deep, "wordy", researcher=researcher)
    assert stored(db) - stored(fixed) >= found.saving_bytes


def test_a_value_returned_unchanged_at_every_step(db):
    write_values(db, *[prose(30_000, "same")] * 8)
    layout = replace(open_store(db).advice, carried_value=" Or wrap it in a dict.")
    (found,) = thread_findings(ThreadProfile(thread_in(db), layout))
    assert found.rule == "carried-value"
    assert "returned unchanged at 7 steps, last by 'n8'" in found.message
    assert found.fix.startswith("Stop returning the unchanged value")
    assert "dict" not in found.fix


def test_a_delta_channel_is_plotted_by_its_writes(with_files, lgi, tmp_path):
    *_, series = scan_series(thread_in(with_files), "")
    rows = lgi("sizes", with_files, "t", "--path", "files", "--json").json["parts"]
    assert sum(series.writes["files"]) == sum(row["bytes"] for row in rows)
    assert sparklines(series, 78, 6)[0].plain.startswith("files (writes)")
    assert "each step wrote" in channel_plot(series, "files", 78, 6)[0].plain
    lgi("export", with_files, "t", "--out", tmp_path / "page.html")
    assert "━ files (writes)" in (tmp_path / "page.html").read_text()


def test_the_input_channel_is_explained(with_files, lgi):
    assert "__start__  the input of each graph and subagent" in lgi("sizes", with_files).out


def test_items_that_had_one_index_are_told_apart_by_step(db, lgi):
    ask(db, shop, *CHAT, middleware=summarising())
    rows = [row for row in lgi("sizes", db, "t", "--path", "messages", "--json").json["parts"] if row["copies"]]
    assert len({row["path"] for row in rows}) < len({(row["path"], row["step"]) for row in rows}) == len(rows)
    assert "from step " in lgi("sizes", db, "t", "--path", "messages").out


def test_many_small_agent_threads_get_the_agents_fix(db):
    with saver_at(db) as saver:
        for number in range(15):
            shop(saver).invoke({"messages": [{"role": "user", "content": "Where is A1?"}]}, on(f"t{number}"))
    finding = audit(db)["growing-list"]
    assert "15 small threads" in finding.message
    assert "create_agent(state_schema=...)" in finding.fix

import asyncio

import pytest
from langgraph.checkpoint.memory import InMemorySaver

import inspector
from tests.replay.faithful import stories


@pytest.mark.parametrize(
    ("name", "nodes"),
    [
        ("async_router", ["a", "b"]),
        ("async_router_inside", ["a", "b"]),
        ("async_chain_inside", ["a", "step"]),
        ("async_tool", ["sunny"]),
        ("async_tool_inside", ["sunny"]),
    ],
)
def test_one_async_part_makes_the_run_async_and_nothing_runs_twice(story, trace, name, nodes):
    report = story(name).replay(name, 0, "--json").json
    assert (report["status"], report["is_async"], trace()) == ("done", True, nodes)


@pytest.mark.parametrize("flags", [[], ["--sync"]])
def test_an_async_store_serves_sync_nodes_either_way(story, flags):
    assert story("async_store").log("async_store", 0, *flags) == [1, 1]


def test_a_graph_that_works_both_ways_is_sync_unless_told(story):
    app = story("both_ways")
    assert (app.log("both_ways", 0), app.log("both_ways", 0, "--async")) == (["sync"], ["step"])
    app.replay("both_ways", 0, "--async", "--sync").refused("not both")


def test_a_way_that_cannot_work_is_warned_of_before_the_run(story):
    warnings = story("async_tool").replay("async_tool", 0, "--sync", "--dry-run", "--json").json["warnings"]
    assert warnings == ["This run is sync, and 'weather' can only run async. If the run needs that, add --async."]


def test_a_sync_node_may_run_the_event_loop_itself(story):
    assert story("runs_the_loop_itself").log("runs_the_loop_itself", 0) == ["step"]


@pytest.mark.parametrize(("flags", "log"), [([], ["step"]), (["--sync"], ["sync"])])
def test_a_recording_says_which_way_it_was(app, flags, log):
    app = app("stories.py")
    with inspector.record(app.db):
        asyncio.run(stories.both_ways().compile(InMemorySaver()).ainvoke({}, stories.CONFIG))
    assert app.log("both_ways", 0, *flags) == log

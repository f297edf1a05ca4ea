"""The Time tab, on one run that is both recorded and saved as a plain file."""

import operator
import time
from typing import Annotated, TypedDict

import pytest
from langchain_core.tools import tool
from langgraph.graph import START, StateGraph
from langgraph.types import Command, interrupt
from make_corpus import chain

import inspector
from inspector.analysis.timing.spans import all_of
from inspector.api.source import open_source
from inspector.api.timing import turn_times
from tests.helpers import on, saver_at
from tests.tui.driver import opened

SLOW, WAIT = 0.2, 0.3


class State(TypedDict):
    log: Annotated[list, operator.add]


@tool
def fetch() -> str:
    """Take a while."""
    time.sleep(SLOW)
    return "fetched"


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("time")
    builder = StateGraph(State).add_node("slow", lambda _: {"log": [fetch.invoke({})]})
    builder.add_node("quick", lambda _: {"log": ["quick"]}).add_node("ask", lambda _: {"log": [interrupt("Go on?")]})
    builder.add_node("team", chain(State, inner=lambda _: {"log": ["inner"]}).compile())
    builder.add_edge(START, "slow").add_edge(START, "quick").add_edge(["slow", "quick"], "ask").add_edge("ask", "team")
    with inspector.record(folder / "recorded.sqlite"), saver_at(folder / "plain.sqlite") as saver:
        graph = builder.compile(saver)
        graph.invoke({"log": []}, on("t"))
        time.sleep(WAIT)
        graph.invoke(Command(resume="yes"), on("t"))
        graph.invoke({"log": []}, on("t"))
    return folder / "recorded.sqlite", folder / "plain.sqlite"


def first_turn(path):
    times = turn_times(open_source(path).step("t", 1, ""))
    return times, {span.name: span for span in all_of(times.spans)}


def test_a_recording_times_each_task_and_call_and_leaves_out_the_wait(files):
    times, spans = first_turn(files[0])
    assert (times.is_measured, times.steps) == (True, (-1, 3))
    assert set(spans) == {"slow", "fetch()", "quick", "ask", "", "ask try 2", "team", "inner"}
    assert (spans["slow"].inside, spans["team"].inside) == ((spans["fetch()"],), (spans["inner"],))
    assert times.clock.seconds(spans["slow"]) >= times.clock.seconds(spans["fetch()"]) >= SLOW
    assert spans[""].end - spans[""].start >= WAIT
    assert times.clock.at(spans["ask try 2"].start) == pytest.approx(times.clock.at(spans["ask"].end), abs=1e-4)


def test_checkpoint_times_give_bounds_and_no_time_to_a_resumed_task(files):
    times, spans = first_turn(files[1])
    assert not times.is_measured
    assert times.clock.seconds(spans["quick"]) == times.clock.seconds(spans["slow"]) >= SLOW
    assert [name for name, span in spans.items() if span.is_upper_bound] == ["quick", "slow"]
    assert times.clock.seconds(spans["ask"]) is None
    assert spans[""].end - spans[""].start >= WAIT
    assert spans["team"].inside == (spans["inner"],)


@pytest.mark.parametrize(("file", "caption"), [(0, "measured"), (1, "inferred")])
async def test_the_tab_follows_the_turn_and_a_bar_goes_to_its_step(files, file, caption):
    async with opened(files[file], size=(80, 24)) as ui:
        await ui.press("[", "[", "[")
        assert f"{caption} · steps 4 to 6" in ui.text("#details")
        assert "ask ‖" in ui.text("#details")
        await ui.press("4", "g")
        assert "▇" in next(row for row in ui.lines("#details") if " slow " in row)
        await ui.press("K", "K", "K", "K", "plus")
        assert "steps -1 to 3" in ui.text("#details")
        assert "‖ waited" in ui.text("#details")
        await ui.press("g", "enter")
        assert ui.screen.selection.step.name == "step 1"

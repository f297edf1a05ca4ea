"""`lgi graph` and the Graph tab, on real runs."""

import operator
import re
from typing import Annotated, TypedDict

import pytest
from langgraph.graph import END, START, StateGraph
from langgraph.types import Send

from inspector import Inspector
from tests.helpers import CORPUS, saver_at
from tests.tui.driver import opened

ODD = 'a"] --> x<script>`#\x1b[31m %% __b__'


class State(TypedDict):
    log: Annotated[list, operator.add]


def write(db, edges, durability=None):
    builder = StateGraph(State)
    for name in {name for _, targets in edges for name in targets} - {END}:
        builder.add_node(name, lambda _, name=name: {"log": [name]})
    for source, targets in edges:
        if len(targets) > 1:
            builder.add_conditional_edges(source, lambda _, targets=targets: [Send(to, {}) for to in targets])
        else:
            builder.add_edge(source, *targets)
    with saver_at(db) as saver:
        builder.compile(saver).invoke({"log": []}, {"configurable": {"thread_id": "t"}}, durability=durability)


def taken(result):
    return {(edge["from"], edge["to"]): edge["times"] for edge in result.json["taken"]}


def test_the_edges_seen_are_those_of_each_parallel_branch_and_no_others(db, lgi):
    plain = [(START, "a"), (START, "b"), ("a", "a2"), ("a2", "a3"), ("b", "b2")]
    write(db, [*((source, [to]) for source, to in plain), (["a3", "b2"], ["join"]), ("join", ["work"] * 3)])
    shown = lgi("graph", db, "--json")
    assert taken(shown) == dict.fromkeys([*plain, ("a3", "join"), ("b2", "join"), ("join", "work"), ("work", END)], 1)
    assert shown.json["origin"] == Inspector(db).graph("t").origin == "seen"
    assert shown.json["warnings"] == ["Only the edges that were seen in this run."]
    for words in ("edges seen", "◉ work ×3", "--graph FILE:NAME"):
        assert words in lgi("graph", db).out
    assert taken(lgi("graph", db, "t", 1, "--json")) == {(START, "a"): 1, (START, "b"): 1}


def test_steps_without_checkpoints_get_no_invented_edges(db, lgi):
    write(db, [(START, ["a"]), ("a", ["b"])], durability="exit")
    assert taken(lgi("graph", db, "--json")) == {}
    assert "Some steps have no checkpoint" in lgi("graph", db).out


@pytest.mark.parametrize("file", sorted((CORPUS / "data").glob("*.sqlite")), ids=lambda file: file.stem)
def test_every_thread_of_every_release_is_drawn(file, lgi):
    for thread in Inspector(file).threads():
        drawn = lgi("graph", file, thread.thread_id)
        assert (drawn.status, drawn.err) == (0, "")
        assert "edges seen" in drawn.out


def test_a_recording_shows_what_was_not_taken_and_where_it_failed(recorded_demo, lgi):
    drawn = lgi("graph", recorded_demo, "research-failed").out
    assert re.search(r"✗ team.* failed", drawn)
    assert "○ approve" in drawn
    assert "--ns and its name: team" in drawn
    assert "team · as recorded" in lgi("graph", recorded_demo, "research-failed", "--ns", "team").out


def test_a_stored_name_stays_text_in_the_drawing_and_in_mermaid(db, lgi):
    write(db, [(START, [ODD])])
    assert "\x1b" not in lgi("graph", db).out
    label = re.search(r'n1\["(.*)"\]', lgi("graph", db, "--mermaid").out)[1]
    assert re.fullmatch(r"([a-z0-9 ]|#\d+;)+", label)
    assert re.sub(r"#(\d+);", lambda code: chr(int(code[1])), label) == ODD.replace("\x1b", "␛")
    lgi("graph", db, "--mermaid", "--json").refused("--mermaid", "--json")


async def test_the_tab_marks_the_step_and_a_node_goes_to_its_runs(demo):
    async with opened(demo, "support-chat", size=(80, 24)) as ui:

        def step():
            return ui.screen.selection.step.name

        await ui.click("#details", "Graph")
        assert "edges seen" in ui.text("#details")
        assert "◉ model ×5" in ui.cursor("#details")
        await ui.press("4", "j")
        assert "● tools ×2" in ui.cursor("#details")
        await ui.press("h")
        assert (step(), "◉ tools ×2" in ui.cursor("#details")) == ("step 13", True)
        await ui.press("h", "h")
        first = step()
        assert "×2" not in ui.cursor("#details")
        await ui.press("l")
        assert step() == "step 13"
        await ui.press("y")
        assert ui.app.clipboard.startswith("flowchart TD")
        await ui.press("enter")
        assert "Runs of tools" in ui.text("#header")
        await ui.press("enter")
        assert step() == first

import threading

import pytest

from inspector import InspectorError
from inspector.inprocess.protocol import Answer, Describe, Place, ReadHistory, Resume
from inspector.replay.process import Child
from inspector.replay.target import find_target
from tests.replay import project
from tests.replay.environments import environment_with

GRAPH = f"{project.__file__}:straight"


@pytest.fixture
def graph_after_printing(db, tmp_path, lgi):
    """`lgi graph`, with an interpreter that prints a line before the child's code runs."""

    def call(line):
        project.write(db, "straight")
        python = environment_with(tmp_path / "noisy", {"noise.pth": f"import sys; print({line!r})"})
        return lgi("graph", db, "t", "--graph", GRAPH, "--python", python, "--json")

    return call


@pytest.mark.parametrize(
    ("line", "fault"),
    [
        ("{starting}", "the line is not JSON"),
        ('{"level": "info"}', "'level' is none of Replied, Refused"),
        ('{"Refused": {"message": "no"}}', "Refused lacks 'blames_interpreter'"),
        ('{"Replied": {"value": 1}}', "Load.reply is an integer, and should be null"),
    ],
)
def test_a_wrong_event_is_refused_with_its_cause(graph_after_printing, line, fault):
    graph_after_printing(line).refused(fault, "prints nothing as it starts")


def test_a_greeting_is_passed_over_and_the_shape_keeps_its_json(graph_after_printing):
    printed = graph_after_printing("Welcome").out
    assert printed.startswith('{"graphs":{"":{"nodes":["__start__","add",')
    assert '"edges":[["__start__","add",false],' in printed
    assert '"n":{"kind":"LastValue","type":"int","reducer":null}' in printed


def test_a_wrong_request_is_an_error_that_names_its_faulty_part(db):
    child = Child(find_target(GRAPH, None, str(db)), print)
    try:
        with pytest.raises(InspectorError, match=r"ReadHistory\.limit is a text, and should be an integer"):
            child.ask(ReadHistory(str(db), "t", "", None, "all"), keep_alive=True)
        assert "double" in child.ask(Describe())[""].nodes
        with pytest.raises(InspectorError, match=r"holds a value of type .*lock.*as plain JSON"):
            child.ask(Resume(str(db), Answer(Place("", "1"), "task", 0, threading.Lock())))
        assert not child.is_alive
    finally:
        child.end()

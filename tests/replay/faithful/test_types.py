"""Objects come back as the classes that the nodes use."""

import os
import subprocess
import sys

import pytest

from inspector import Inspector
from tests.releases import needs_current

GRAPH = """
import dataclasses, enum, sqlite3, sys
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, StateGraph
from pydantic import BaseModel
from typing_extensions import TypedDict

class Tier(enum.Enum):
    VIP = "vip"

@dataclasses.dataclass
class Line:
    tier: Tier

class Order(BaseModel):
    total: int

class Outer(TypedDict):
    tier: Tier
    seen: list

class Inner(Outer):
    order: Order
    line: Line

def look(state):
    return {"seen": [state["tier"] is Tier.VIP, isinstance(state["order"], Order), state["line"] == Line(Tier.VIP)]}

inner = StateGraph(Inner).add_node("make", lambda _: {"order": Order(total=3), "line": Line(Tier.VIP)}).add_node(look)
inner.add_edge(START, "make").add_edge("make", "look")
builder = StateGraph(Outer).add_node("inner", inner.compile()).add_edge(START, "inner")

def main(db):
    with SqliteSaver.from_conn_string(db) as saver:
        builder.compile(saver).invoke({"tier": Tier.VIP}, {"configurable": {"thread_id": "t"}})

if __name__ == "__main__":
    main(sys.argv[1])
"""
STARTS = {
    "as a package": (".", ["-c", "import sys, app.graph as g; g.main(sys.argv[1])"]),
    "from its folder": ("app", ["-c", "import sys, graph as g; g.main(sys.argv[1])"]),
    "as a script": (".", ["app/graph.py"]),
}


@pytest.fixture
def replay(tmp_path, db, out, lgi, monkeypatch):
    file, python = tmp_path / "app/graph.py", os.environ.get("STORIES_PYTHON", sys.executable)
    file.parent.mkdir()
    file.write_text(GRAPH)

    def call(start, folder, change=lambda text: text):
        subprocess.run([python, *STARTS[start][1], db], cwd=tmp_path / STARTS[start][0], check=True)
        file.write_text(change(GRAPH))
        monkeypatch.chdir(tmp_path / folder)
        flags = ["--ns", "inner", "--graph", f"{file}:builder", "--python", python, "--out", out, "--json"]
        return lgi("replay", db, "t", 1, *flags).json["warnings"], Inspector(out).value("t", "seen")

    return call


@pytest.mark.parametrize(
    ("start", "folder", "has_init"),
    [
        ("as a package", ".", False),
        ("as a package", "app", False),
        ("from its folder", ".", True),
        ("as a script", ".", True),
    ],
)
def test_whatever_name_the_file_had(replay, tmp_path, start, folder, has_init):
    if has_init:
        (tmp_path / "app/__init__.py").touch()
    assert replay(start, folder) == ([], [True] * 3)


@needs_current
@pytest.mark.parametrize(("start", "folder"), [("as a package", "app"), ("as a script", ".")])
def test_under_strict_msgpack(replay, monkeypatch, start, folder):
    monkeypatch.setenv("LANGGRAPH_STRICT_MSGPACK", "true")
    assert replay(start, folder) == ([], [True] * 3)


def test_a_class_that_is_gone_is_named_before_the_run(replay):
    warnings, seen = replay("as a package", ".", lambda text: text.replace("Order", "Purchase"))
    assert ("'app.graph.Order' cannot be loaded" in warnings[0], seen) == (True, [True, False, True])

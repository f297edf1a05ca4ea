"""`lgi test`, and the tests that it writes."""

import ast
import os
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from inspector import InspectorError
from inspector.replay.regression.source import literal
from sample_graphs.demo import GRAPHS
from tests.helpers import HOSTILE, has_controls, on, saver_at
from tests.recording.programs import lgi_run, stored_bytes

SHOP = Path(__file__).with_name("shop.py").read_text()
KEY = "sk-proj-" + "a1B2c3D4" * 6
OUT = "tests/test_refund.py"
TRICKY = f'{HOSTILE}\n"""\'\'\'\\"); raise SystemExit #\r'


class Project:
    def __init__(self, lgi, monkeypatch):
        self._lgi, self._monkeypatch = lgi, monkeypatch

    def run(self, *change, is_plain=False, message="Refund A100"):
        """With the code as `change` makes it."""
        self.change(*change)
        self._monkeypatch.setenv("SHOP_API_KEY", KEY)
        if is_plain:
            subprocess.run([sys.executable, "shop.py", message, "run.sqlite"], check=True)
        else:
            assert lgi_run("--out", "run.sqlite", "shop.py", message).returncode == 0
        self._monkeypatch.delenv("SHOP_API_KEY")
        self._flags = ("--graph", "shop.py:builder", *["--context", '{"fee": 99}'] * is_plain)

    def change(self, old="", new=""):
        assert old in SHOP
        Path("shop.py").write_text(SHOP.replace(old, new))

    def write(self, *more):
        return self._lgi("test", "run.sqlite", "ann", *more, "--out", OUT, *self._flags)

    def failure(self, out=OUT):
        """None if the test passes."""
        (test,) = (each for name, each in runpy.run_path(out).items() if name.startswith("test_"))
        try:
            return test()
        except AssertionError as error:
            return str(error) or "an assert"


@pytest.fixture
def project(tmp_path, lgi, monkeypatch):
    (tmp_path / "desk/tests").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "desk")
    return Project(lgi, monkeypatch)


@pytest.mark.parametrize("is_plain", [False, True], ids=["recording", "plain"])
def test_it_passes_anywhere_and_fails_with_a_diff(is_plain, project, trace, tmp_path):
    project.run(is_plain=is_plain, message=f"My key is {KEY}. Refund A100")
    called, stored = trace(), stored_bytes(Path("run.sqlite"))
    result = project.write()
    assert (result.status, "It passes." in result.out) == (0, True), result
    assert "'receipt.took'" in result.err
    assert ("will not notice" in result.err) == is_plain
    assert sorted(os.listdir("tests")) == ["test_refund.py", "test_refund.sqlite"]
    text, fixture = Path(OUT).read_text(), Path("tests/test_refund.sqlite").read_bytes()
    assert '["agent", "tools", "agent", "review", "pay", "thank"]' in text
    assert 'assert run.state["refund"] == 4900' in text
    assert (len(text.splitlines()) < 30, len(fixture) < 100_000) == (True, True)
    for private in (KEY, tmp_path.name, sys.prefix, "site-packages"):
        assert private.encode() not in text.encode() + fixture

    project.change("delivered.", "returned.")
    diff = "    You work for Acme.\n    - Refund only what was delivered.\n    + Refund only what was returned.\n"
    assert project.failure() is None if is_plain else diff in project.failure()
    project.change('"Thank them.")])], "log": [f"{Path(__file__).parent}/sent"]', '"Thank them.")])], "log": ["x"]')
    assert "After 'thank', the state differs" in project.failure()
    project.change('"approve": "pay"', '"approve": "thank"')
    assert "it went to 'pay', and now goes to 'thank'" in project.failure()
    project.change()
    assert stored_bytes(Path("run.sqlite")) == stored

    os.remove("run.sqlite")
    moved = shutil.move(tmp_path / "desk", tmp_path / "else where")
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "-W", "error", moved / OUT]
    environment = {**os.environ, "TZ": "Asia/Kathmandu", "XDG_STATE_HOME": str(tmp_path / "new")}
    ran = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert "1 passed" in ran.stdout, ran.stdout
    assert (trace(), (moved / "tests/test_refund.sqlite").read_bytes()) == (called, fixture)


BUGS = {
    "node": ("runtime.context.fee", "runtime.context.fees", "'pay' raises AttributeError"),
    "router": ('"approve": "pay"', '"approved": "pay"', "raises KeyError"),
    "subgraph": ('"approve": state["messages"][-2]', '"approve": state["messages"][-9]', "raises IndexError"),
    "upstream": ('return {"decision": interrupt(', 'return {"verdict": interrupt(', "raises KeyError"),
    "reducer": ('[f"{Path(__file__).parent}/sent"]', '"sent"', "raises TypeError"),
}


@pytest.mark.parametrize(("bug", "is_plain"), [*((bug, False) for bug in BUGS), ("node", True), ("reducer", True)])
def test_that_of_a_failure_fails_until_the_bug_is_fixed(bug, is_plain, project, trace):
    old, new, words = BUGS[bug]
    project.run(old, new, is_plain=is_plain)
    called, written = trace(), project.write("--json")
    assert (written.status, written.json["expects_fix"], written.json["passes"]) == (0, True, False)
    assert words in written.json["failure"]
    assert project.failure() == written.json["failure"]
    project.change()
    assert project.failure() is None
    assert trace() == called


def test_a_call_put_in_front_of_the_bug_does_not_pass_for_a_fix(project):
    project.run(*BUGS["node"][:2])
    project.write()
    detour = SHOP.replace(*BUGS["node"][:2]).replace('"approve": "pay"', '"approve": "thank"')
    Path("shop.py").write_text(detour.replace('add_edge("pay", "thank")', 'add_edge("thank", "pay")'))
    assert "stub={'model': ...}" in project.failure()


@pytest.mark.parametrize("is_plain", [False, True], ids=["recording", "plain"])
def test_a_bug_in_a_tool_needs_that_tool_live_and_never_gets_it_unasked(is_plain, project, trace):
    project.run('{"A100": 4999}', "{}", is_plain=is_plain)
    called, result = trace(), project.write()
    assert "live=['get_total']" in result.out
    project.change()
    assert "live=['get_total']" in project.failure()
    assert trace() == called
    project.change('{"A100": 4999}', "{}")
    assert "raises KeyError" in project.write("--live", "get_total", "--force").out
    project.change()
    assert project.failure() is None
    assert trace() == [*called, "get_total", "get_total"]


def test_a_plain_file_lacks_the_reply_that_a_node_failed_on(project):
    bug = ('"Thank them.")])]', '"Thank them.")]).txet]')
    project.run(*bug, is_plain=True)
    assert "cannot tell whether it is fixed" in project.write().out
    assert "cannot tell" in project.failure()
    assert "raises AttributeError" in project.write("--stub", "model=Thanks.", "--force", 5).out
    project.change()
    assert project.failure() is None


def test_it_says_so_when_it_does_not_pass_today(project):
    project.run()
    project.change("delivered.", "returned.")
    result = project.write()
    assert (result.status, "+ Refund only what was returned." in result.out) == (1, True)
    project.change()
    assert "receipt.took" in project.failure()  # it never got as far as to see that


def test_a_step_a_subgraphs_step_a_langgraph_json_and_a_redacted_path(project, lgi):
    project.run(message="I am Ann Smith. Refund A100")
    Path("langgraph.json").write_text('{"graphs": {"desk": "./shop.py:builder"}}')
    flags = ("--graph", "desk", "--out", OUT, "--force", "--json", "--redact-path", "messages[0].content")
    for place, route in (([4], ["pay", "thank"]), ([0, "--ns", "review"], ["review", "pay", "thank"])):
        written = lgi("test", "run.sqlite", "ann", *place, *flags).json
        assert (written["passes"], written["route"]) == (True, route)
        assert b"Smith" not in Path(written["fixture"]).read_bytes()
        os.chdir("..")
        assert project.failure(f"desk/{OUT}") is None
        os.chdir("desk")


def test_stored_text_is_only_data(tmp_path, project, lgi):
    name = TRICKY.replace(":", "").replace("|", "")
    Path("odd.py").write_text(
        "from langgraph.graph import StateGraph\nfrom typing import TypedDict\n"
        f"State = TypedDict('State', {{{name!r}: str}})\n"
        f"graph = StateGraph(State).add_node({name!r}, lambda _: {{{name!r}: {TRICKY[-30:].replace(chr(92), '')!r}}})\n"
        f"graph.set_entry_point({name!r})\n"
    )
    with saver_at("run.sqlite") as saver:
        runpy.run_path("odd.py")["graph"].compile(saver).invoke({name: ""}, on(TRICKY))
    config = f'{{"note": {literal(TRICKY[-30:-12])}, "token": "{KEY}"}}'
    result = lgi("test", "run.sqlite", TRICKY, "--graph", "odd.py:graph", "--out", OUT, "--config", config)
    text = Path(OUT).read_text()
    assert (result.status, has_controls(text + result.out), KEY in text) == (0, False, False)
    assert not any(isinstance(node, ast.Raise) for node in ast.walk(ast.parse(text)))
    assert project.failure() is None


@pytest.mark.parametrize("value", [TRICKY, "\ud800\U000e0001é\0\b\f\u2028", {"a": [None, True, -1, 1e400]}])
def test_a_literal_is_its_value(value):
    assert eval(literal(value).encode()) == value


@pytest.mark.parametrize("thread", GRAPHS)
def test_the_samples(thread, recorded_demo, project, lgi):
    written = lgi("test", recorded_demo, thread, "--graph", GRAPHS[thread], "--out", OUT, "--json").json
    assert (written["passes"], written["expects_fix"]) == (thread != "research-failed", thread == "research-failed")
    assert project.failure() == written["failure"]


def test_nothing_is_written_or_replaced_when_it_is_refused(project, lgi, demo):
    def write(*more, thread="pipeline", graph="build", out=OUT):
        return lgi("test", demo, thread, *more, "--graph", f"sample_graphs.pipeline:{graph}", "--out", out)

    write(graph="biuld").refused("has no 'biuld'")
    write(99).refused("99")
    write(out="tests/x.txt").refused("tests/test_refund.py")
    write(out="none/test_x.py").refused("Cannot write")
    write("--force", out=demo.with_suffix(".py")).refused("is the source")
    write("--redact-path", "nothing").refused("nothing would be masked")
    assert os.listdir("tests") == []
    for name in ("test_refund.py", "test_refund.sqlite"):
        (kept := Path("tests", name)).write_text("mine")
        write().refused(name, "--force")
        write("--force", graph="biuld").refused("has no 'biuld'")
        assert (os.listdir("tests"), kept.read_text()) == ([name], "mine")
        kept.unlink()
    assert write().status == 0
    os.remove("tests/test_refund.sqlite")
    with pytest.raises(InspectorError, match="Commit it with its test"):
        project.failure()

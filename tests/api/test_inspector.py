import ast
import pickle
from pathlib import Path

import msgspec
import pytest
from langgraph.checkpoint.memory import InMemorySaver

import inspector
from inspector import Inspector, InspectorError
from inspector.cli.catalogue import COMMANDS
from sample_graphs import pipeline
from sample_graphs.demo import GRAPHS
from tests.helpers import on, run_values, saver_at

PIPELINE = GRAPHS["pipeline"]


def test_the_released_names_stay():
    assert set(inspector.__all__) >= {"Change", "Diff", "Inspector", "InspectorError", "Snapshot", "Task", "ThreadInfo"}


def test_the_api_and_the_commands_agree(demo, lgi):
    with Inspector(demo) as api:
        pairs = [
            (api.threads(), ["threads", demo]),
            (list(api.history("support", values=True)), ["history", demo, "support", "--values"]),
            (api.show("research-f", 0, ns="team"), ["show", demo, "research-f", 0, "--ns", "team"]),
            (api.diff("trip", 4, against=0), ["diff", demo, "trip", 0, 4]),
            (api.threads("done", limit=2), ["threads", demo, "--status", "done", "--limit", 2]),
            (api.blame("refine", "draft", at=3), ["blame", demo, "refine", "draft", "--at", 3]),
            (api.search("PATENT.", regex=True), ["search", demo, "PATENT.", "--regex"]),
            (api.compare("refine"), ["compare", demo, "refine"]),
            (api.compare("research-f", "research-w"), ["compare", demo, "research-f", "research-w"]),
            (api.stats("support"), ["stats", demo, "support"]),
            (
                api.sizes("support", path="messages", nodes=True),
                ["sizes", demo, "support", "--path=messages", "--nodes"],
            ),
            (api.audit(), ["audit", demo]),
            (api.doctor("research-f"), ["doctor", demo, "research-f"]),
            (api.compact(keep_last=1, dry_run=True), ["compact", demo, "--keep-last", 1, "--dry-run"]),
            (api.graph("pipeline", 1, graph=PIPELINE), ["graph", demo, "pipeline", 1, "--graph", PIPELINE]),
            (
                api.replay("pipeline", 1, graph=PIPELINE, set={"numbers[0]": 40}, dry_run=True),
                ["replay", demo, "pipeline", 1, "--graph", PIPELINE, "--set", "numbers[0]=40", "--dry-run"],
            ),
            (api.value("trip", "__previous__.budget"), ["show", demo, "trip", "--path", "__previous__.budget"]),
        ]
    for result, command in pairs:
        assert result
        assert msgspec.json.decode(msgspec.json.encode(result)) == lgi(*command, "--json").json, command


def test_every_command_has_a_method():
    for_a_shell = {"run", "demo", "debug", "test", "mcp"}
    assert [name for name in COMMANDS if not hasattr(Inspector, name) and name not in for_a_shell] == []


def test_every_method_works_on_an_in_memory_saver(tmp_path):
    saver = InMemorySaver()
    graph = pipeline.build(saver)
    graph.invoke({"raw": "18.5, 21, 19"}, on("first"))
    graph.invoke({"raw": "18.5, 21, 30"}, on("second"))
    with Inspector(saver) as api:
        assert [(thread.thread_id, thread.status) for thread in api.threads()] == [
            ("second", "done"),
            ("first", "done"),
        ]
        assert [snapshot.step for snapshot in api.history("first")] == [3, 2, 1, 0, -1]
        assert api.show("first", 1).values["numbers"] == api.value("first", "numbers", 1) == [18.5, 21, 19]
        assert [change.path for change in api.diff("first", 1).changes] == ["numbers"]
        assert api.blame("first", "numbers")[0].step == 1
        assert {hit.thread_id for hit in api.search("21, 30")} == {"second"}
        assert api.compare("first", "second").first_difference is not None
        assert [node.runs for node in api.stats("first")] == [1, 1, 1]
        assert {size.thread_id for size in api.sizes().threads} == {"first", "second"}
        assert api.doctor() == api.audit() == []
        for name in ("first.html", "first.json", "first.sqlite"):
            api.export("first", tmp_path / name)
            assert b"18.5, 21, 19" in (tmp_path / name).read_bytes()
        assert api.compact(tmp_path / "small.sqlite", keep_last=1).checkpoints_kept == 2
        assert Inspector(tmp_path / "small.sqlite").show("first").values == api.show("first").values
        assert len(api.graph("first", graph=PIPELINE).taken) >= 3
        replay = api.replay("first", 1, graph=PIPELINE, set={"numbers": [7]}, out=tmp_path / "run.sqlite")
        assert (replay.status, replay.error) == ("done", None)
        assert Inspector(replay.out).value("first", "numbers") == [7]
    assert len(list(graph.get_state_history(on("first")))) == 5


def test_a_value_that_cannot_reach_the_graph_is_refused(demo):
    with pytest.raises(InspectorError, match="numbers is not plain data"):
        Inspector(demo).replay("pipeline", graph=PIPELINE, set={"numbers": object()})


def test_records_that_the_first_release_pickled_still_load():
    sizes = pickle.loads(b"cinspector.api.records\nSizes\n(I7\n(d(l(lNNNtR.")
    assert (sizes.file_bytes, sizes.warnings) == (7, [])


def test_the_fronts_leave_the_lower_layers_to_the_api():
    """The import contracts cannot see an attribute."""
    package = Path(inspector.__file__).parent
    reached = [
        (path.name, node.attr)
        for path in (*package.glob("cli/**/*.py"), *package.glob("tui/**/*.py"))
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.Attribute) and node.attr in ("history", "database", "store", "located", "comparison")
    ]
    assert reached == []


@pytest.mark.parametrize("in_memory", [True, False])
def test_a_saver_is_read_as_it_writes_and_is_left_open(db, in_memory):
    with saver_at(":memory:" if in_memory else db) as saver:
        with Inspector(saver) as api:
            assert api.threads() == []
            assert saver.conn.execute("SELECT count(*) FROM sqlite_master").fetchone() == (0,)
            run_values(saver, "a", "b")
            (change,) = api.diff("t").changes
            assert (change.path, change.before, change.after, change.nodes) == ("value", "a", "b", ["n2"])
        run_values(saver, "c", thread="later")


def test_bad_input_raises_the_public_error(demo):
    with pytest.raises(InspectorError, match="an InMemorySaver, a SqliteSaver or any other saver"):
        Inspector({})
    with pytest.raises(InspectorError, match="not a status"):
        Inspector(demo).threads("broken")
    with pytest.raises(InspectorError, match="no thread"):
        Inspector(demo).history("nobody")

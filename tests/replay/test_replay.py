import json
import os
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest

from inspector import Inspector
from tests.helpers import CORPUS, sql, write_values
from tests.releases import needs_current
from tests.replay import project
from tests.replay.environments import project_python


@pytest.fixture
def replay(db, out, lgi):
    """Writes the file with the named graph if need be, replays it, and checks that the source is as it was."""

    def call(name, *arguments, answers=(), graph=None):
        if not db.exists():
            project.write(db, name, *answers)
        before = db.read_bytes()
        result = lgi(
            "replay", db, "t", *arguments, "--graph", f"tests.replay.project:{graph or name}", "--out", out, "--force"
        )
        assert db.read_bytes() == before
        return result

    return call


def final(path):
    head = Inspector(path).show("t")
    assert head.next == []
    return head.values


# One test for each row of LangGraph's time-travel table, in its order.


def test_a_replay_forks_and_reruns_and_the_original_stays(replay, db, out, trace):
    report = replay("straight", 2, "--json").json
    assert (report["status"], final(out), trace()) == ("done", final(db), ["double", "last"])
    assert set(sql(db, "SELECT * FROM checkpoints")) < set(sql(out, "SELECT * FROM checkpoints"))
    assert set(sql(db, "SELECT * FROM writes")) < set(sql(out, "SELECT * FROM writes"))
    assert [step.ran for step in Inspector(out).history("t")][:3] == [["last"], ["double"], ["fork"]]


def test_an_edit_after_a_parallel_step_is_the_value_afterwards_even_with_a_reducer(replay, out):
    assert "~ n  1 → 21" in replay("parallel", 1, "--set", 'log=["only"]', "--set", "n=21").out
    assert final(out) == {"log": ["only", "join"], "n": 42}
    replay("parallel", 1, "--update", 'log=["more"]')
    assert final(out) == {"log": ["a", "b", "more", "join"], "n": 2}


def test_an_edit_at_the_head_adds_no_rows_to_the_old_head(replay, db, out):
    assert "nothing will run" in replay("straight", "--set", "n=7").err
    assert (final(out)["n"], sql(out, "SELECT * FROM writes")) == (
        7,
        sql(db, "SELECT * FROM writes ORDER BY checkpoint_id, rowid"),
    )


def test_an_edit_after_a_goto_keeps_the_route(replay, out):
    replay("routed", 1, "--set", "n=5")
    assert final(out) == {"log": ["desk"], "n": 10}


def test_an_unknown_id_is_refused(replay, out):
    replay("straight", "1f000000-0000-6000-8000-000000000000", "--set", "n=5").refused("no checkpoint")
    assert not out.exists()


def test_a_new_answer_to_an_old_question_is_used(replay, out, lgi):
    replay("asks", 1, "--resume", '"new"', answers=["old"])
    assert final(out)["log"] == ["first", "ok?:new", "last"]
    assert lgi("doctor", out).status == 0


@pytest.mark.parametrize(("name", "ns"), [("nested", "middle|inner"), ("remembers", "inner")])
def test_a_replay_inside_a_subgraph_goes_on_from_there_and_keeps_the_edit(replay, out, trace, name, ns):
    assert replay(name, 1, "--ns", ns, "--set", "n=10", "--json").json["warnings"] == []
    assert (final(out)["n"], final(out)["log"], trace()) == (20, ["first", "last"], ["last"])


def test_an_edit_of_a_subgraph_that_is_paused_now_is_kept(replay, out, trace):
    replay("paused", "--ns", "inner", "--set", "n=10", "--resume", "yes")
    assert (final(out)["n"], final(out)["answer"], trace()) == (20, "yes", ["last"])


def test_passing_a_guard_is_warned_of_and_a_later_guard_still_stops(replay, out, trace):
    result = replay("guarded", 1, answers=[None])
    assert ("guarded by" in result.err, Inspector(out).show("t").next) == (False, ["double"])
    assert "'double' is guarded by interrupt_before" in replay("guarded", 2).err
    assert final(out)["n"] == 4


@pytest.mark.parametrize("name", ["nested", "remembers"])
def test_a_replay_before_a_subgraph_says_that_it_restarts_and_gives_it_the_edit(replay, out, name):
    assert "starts again from its first step" in replay(name, 1, "--set", "n=10").err
    assert final(out)["n"] == 22


@pytest.mark.parametrize(
    ("flags", "nodes", "due"),
    [(["--steps", 1], ["add"], ["idle"]), (["--until", "last"], ["add", "idle", "double"], ["last"])],
)
def test_where_to_stop(replay, out, trace, flags, nodes, due):
    assert replay("straight", 0, *flags, "--json").json["status"] == "unfinished"
    assert (trace(), Inspector(out).show("t").next) == (nodes, due)


def test_until_a_field_changes_passes_a_write_of_the_same_value(replay, trace):
    replay("straight", 1, "--until-change", "n")
    assert trace() == ["idle", "double"]


def test_one_step_inside_a_subgraph_records_no_error(replay, trace):
    assert replay("nested", 0, "--ns", "middle|inner", "--steps", 1, "--json").json["status"] == "unfinished"
    assert trace() == ["inner-add"]


def test_parallel_questions_are_answered_one_by_one(replay, out):
    assert replay("asks_two", "--resume", "B", "--to", "two", "--json").json["status"] == "interrupted"
    replay("asks_two", "--resume", "A", "--resume", "null")
    assert final(out)["log"] == ["one:A", "two:None"]
    replay("asks_two", "--resume", "A", "--to", "three").refused("'one', 'two'")


def test_parallel_questions_inside_a_subgraph_are_answered_in_order_or_by_name(replay, out):
    replay("asks_inside", "--resume", "A", "--resume", "B")
    assert final(out)["log"] == ["one:A", "two:B"]
    assert "Answering sub > two" in replay("asks_inside", "--resume", "B", "--to", "two").err


@pytest.mark.parametrize("edit", [[], ["--set", "n=5"]])
def test_an_answer_inside_one_subgraph_never_goes_to_the_one_beside_it(replay, db, out, edit):
    project.write(db, "asks_in_each")
    (ns,) = sql(
        db,
        "SELECT checkpoint_ns FROM checkpoints WHERE instr(checkpoint, x'a6616e73776572a179') AND "
        "checkpoint_ns > '' LIMIT 1",
    )[0]
    assert (
        "before every answer" in replay("asks_in_each", "--ns", ns, *edit, "--resume", "MINE", "--resume", "SPARE").err
    )
    assert b"y:MINE" in out.read_bytes()
    assert [word for word in (b"x:MINE", b"SPARE") if word in out.read_bytes()] == []


def test_an_unknown_asker_is_refused_at_an_old_step_too(replay):
    replay("asks", 1, "--resume", "1", "--to", "aks", answers=["old"]).refused("no node 'aks'")


def test_a_new_answer_replaces_the_one_on_which_the_node_failed(replay, out):
    assert "asks that question again" in replay("looks_up", "--resume", "yes", answers=["yse"]).err
    assert final(out)["answer"] == "approved"


def test_an_edited_tool_call_reaches_the_send_that_holds_it(replay, out):
    replay("sends_calls", 1, "--set", "messages[0].tool_calls[0].args.to=eve")
    assert final(out)["messages"][-1]["content"] == "eve"
    warned = replay("sends_calls", 1, "--set", "messages[0].content=hm").err
    assert ("holds its own input" in warned, "route to 'tools' was chosen" in warned) == (True, True)


def test_stopping_before_a_node_that_is_due_is_warned_of(replay):
    assert "'last' is due now" in replay("straight", 3, "--until", "last", "--dry-run").err


def test_a_branch_that_names_no_targets_is_drawn_as_it_was_taken(db, lgi):
    project.write(db, "sends_calls")
    drawn = lgi("graph", db, "t", "--graph", "tests.replay.project:sends_calls", "--mermaid").out
    tools = next(row.split("[")[0].strip() for row in drawn.splitlines() if '["tools' in row)
    assert any("-.->" in row and row.endswith(tools) for row in drawn.splitlines())


def test_a_crash_leaves_no_process_and_a_file_that_can_be_replaced(replay, db, out, trace, monkeypatch):
    project.write(db, "unruly")
    monkeypatch.setenv("MISBEHAVE", "orphan")
    replay("unruly", 1)
    with suppress(FileNotFoundError, ProcessLookupError):
        assert Path(f"/proc/{trace()[0]}/cmdline").read_bytes() == b""  # dead, and not yet reaped
    monkeypatch.delenv("MISBEHAVE")
    assert replay("unruly", 1, "--json").json["status"] == "done"


@pytest.mark.parametrize("edit", [[], ["--set", "__pregel_tasks[2].arg.page=7"]])
def test_a_retry_does_not_rerun_the_tasks_that_finished(replay, db, out, trace, monkeypatch, edit):
    project.write(db, "fans_out")
    monkeypatch.setenv("FIXED", "" if edit else "1")
    replay("fans_out", *edit)
    page = 7 if edit else 2
    assert (final(out)["log"], trace()) == ([0, 1, page], [f"page {page}"])


def test_a_finished_task_runs_again_if_its_own_send_is_edited(replay, db, out, trace, monkeypatch):
    project.write(db, "fans_out")
    monkeypatch.setenv("FIXED", "1")
    assert "'worker[0]' had finished. It runs again" in replay("fans_out", "--set", "__pregel_tasks[0].arg.page=7").err
    assert (final(out)["log"], sorted(trace())) == ([7, 1, 2], ["page 2", "page 7"])


def test_only_the_new_run_is_printed_after_the_step_it_starts_from(replay):
    result = replay("straight", 2)
    assert [row.split()[2] for row in result.out.splitlines()[1:]] == ["idle", "new", "fork", "double", "last"]
    assert "The run finished." in result.err


def test_an_error_of_several_lines_is_printed_as_lines(replay, db, lgi, tmp_path, monkeypatch):
    project.write(db, "unruly")
    monkeypatch.setenv("MISBEHAVE", "ramble")
    said = replay("unruly", 1).err
    assert ("↵" in said, "lgi: ValueError: one\n     two\nlgi: The run failed." in said) == (False, True)
    (tmp_path / "broken.py").write_text("raise ValueError('one\\n  two')")
    lgi("replay", db, "t", "--graph", f"{tmp_path}/broken.py:g").refused("ValueError: one two")


def test_an_entrypoint_resumes_without_rerunning_its_tasks(replay, out, trace):
    replay("functional", "--resume", "5")
    assert (final(out)["__end__"], trace()) == (6, [])
    replay("functional", "--set", "__start__.n=3", "--resume", "5")
    assert final(out)["__end__"] == 14


def test_async_nodes_context_and_config(replay, db, out, monkeypatch):
    project.write(db, "either")
    monkeypatch.setenv("FIXED", "1")
    replay("either", 1, "--set", "n=4")
    assert final(out)["n"] == 8
    db.unlink()
    replay("with_context", 0, "--context", '{"factor": 6}', "--config", "{'user': 'kim'}")
    assert (final(out)["n"], final(out)["answer"]) == (6, "kim")


@pytest.mark.parametrize("graph", ["builder", "factory", "opened"])
def test_a_builder_or_a_factory(replay, out, graph):
    replay("straight", 2, "--set", "n=4", graph=graph)
    assert final(out)["n"] == 8


def test_edits_keep_types_and_are_checked_against_the_schema(replay, out):
    replay("typed", 1, "--set", "budget.amount=-1").refused("budget.amount", "greater than or equal to 0")
    replay("typed", 1, "--set", 'n="many"').refused("valid integer")
    replay("typed", 1, "--set", "budget.amont=1").refused("Did you mean 'amount'")
    assert not out.exists()
    replay("typed", 1, "--set", "budget.amount=9", "--set", "budget.until=2027-01-01")
    assert final(out)["seen"] == "Budget 9 2027"


def test_a_tool_result_is_edited_in_place(replay, db, out):
    replay("chat_graph", 2, "--set", "messages[-1].content=sun")
    old, new = (Inspector(path).value("t", "messages") for path in (db, out))
    assert (new[2]["content"], new[:2]) == ("ToolMessage: sun", [old[0], {**old[1], "content": "sun"}])
    whole = json.dumps([old[0], {**old[1], "content": "snow"}, {"role": "user", "content": "Really?"}])
    replay("chat_graph", 2, "--set", f"messages={whole}")
    assert [message["content"] for message in final(out)["messages"][1:]] == [
        "snow",
        "Really?",
        "HumanMessage: Really?",
    ]


@needs_current
def test_a_delta_channel_is_forked_without_the_old_branchs_writes(replay, out):
    replay("delta", 1)
    assert final(out)["log"] == ["a", "b", "c"]
    replay("delta", 2, "--set", "log[0]=z")
    assert final(out)["log"] == ["z", "b", "c"]


def test_bad_input_leaves_no_file(replay, db, tmp_path, lgi):
    replay("straight", 1, graph="stright").refused("has no 'stright'", "'straight'")
    replay("straight", 1, graph="State").refused("Name a compiled graph")
    replay("straight", 1, graph="routed").refused("none of this thread's nodes")
    replay("straight", 1, "--set", "n=many").refused("not JSON")
    replay("straight", 1, "--set", "logs=[]").refused("Did you mean 'log'")
    replay("straight", 1, "--until", "duble").refused("Did you mean 'double'")
    replay("straight", "--resume", "1").refused("No question is waiting")
    (tmp_path / "broken.py").write_text("import no_such_package")
    for graph, words in (
        (f"{tmp_path}/broken.py:g", "broken.py:1"),
        ("gone.py:g", "does not exist"),
        ("graph", "Name the graph"),
    ):
        lgi("replay", db, "t", "--graph", graph, "--out", tmp_path / "x").refused(words)
    assert replay("straight", 1, "--set", "n=5", "--dry-run", "--json").json["edits"][0]["after"] == 5
    assert sorted(os.listdir(tmp_path)) == [db.name, "broken.py"]


@pytest.mark.parametrize(
    ("how", "status", "error"),
    [("raise", "failed", "ZeroDivision"), ("exit", "unfinished", "SystemExit"), ("crash", "unfinished", "status 3")],
)
def test_a_node_that_raises_exits_or_crashes(replay, db, monkeypatch, how, status, error):
    project.write(db, "unruly")
    monkeypatch.setenv("MISBEHAVE", how)
    result = replay("unruly", 0, "--json")
    assert (result.status, result.json["status"], error in result.json["error"]) == (0, status, True)
    assert "printed [b]␛[2J" in result.err


def test_only_that_thread_is_copied_into_a_kept_file(db, lgi):
    project.write(db, "straight")
    write_values(db, "x" * 500_000, thread="other")
    result = lgi("replay", db, "t", 2, "--graph", f"{project.__file__}:straight", "--json")
    assert (result.json["out"] in result.err, os.path.getsize(result.json["out"]) < 100_000) == (True, True)


def test_a_graph_from_langgraph_json_gets_its_env_file(db, tmp_path, out, lgi):
    project.write(db, "with_context")
    shutil.copyfile(project.__file__, tmp_path / "agent.py")
    (tmp_path / "langgraph.json").write_bytes(
        b'\xef\xbb\xbf{"graphs": {"scale": "./agent.py:with_context"}, "env": ".env"}'
    )
    (tmp_path / ".env").write_bytes(b'# keys\r\nexport GREETING="hi there"\r\n')
    lgi("replay", db, "t", 0).refused("offers 'scale'")
    lgi("replay", db, "t", 0, "--graph", "scale", "--out", out)
    assert final(out)["answer"] == "hi there"


@pytest.mark.parametrize("release", ["0.6", "current"])
def test_the_projects_own_interpreter(db, out, lgi, release):
    python = project_python(release)
    assert subprocess.run([python, "-Ic", "import inspector"], capture_output=True).returncode == 1
    for name, written, arguments, expected in (
        ("fans_out", [], ["--set", "__pregel_tasks[2].arg.page=7"], {"log": [0, 1, 7], "n": 1}),
        ("calls_in_a_tool", [], [1, "--ns", "tool", "--set", "n=10"], {"n": 20, "answer": ""}),
        ("paused", [], ["--ns", "inner", "--resume", "yes"], {"log": ["first", "last"], "n": 4, "answer": "yes"}),
        ("asks", ["old"], [1, "--resume", "new", "--set", "n=3"], {"log": ["first", "ok?:new", "last"], "n": 3}),
        (
            "nested",
            [],
            [1, "--ns", "middle|inner", "--set", "n=10", "--steps", 3],
            {"log": ["first"], "n": 20, "answer": ""},
        ),
    ):
        db.unlink(missing_ok=True)
        subprocess.run([python, project.__file__, db, name, *written], check=True, capture_output=True)
        options = ["--graph", f"{project.__file__}:{name}", "--python", python.parents[1], "--out", out, "--force"]
        assert lgi("replay", db, "t", *arguments, *options).status == 0
        assert Inspector(out).show("t").values == expected


@needs_current
def test_once_attached_what_was_inferred_is_exact(db, lgi):
    project.write(db, "prepends")
    before = db.read_bytes()
    assert lgi("show", db, "t", "--json").json["values"]["log"] == ["a", "b", "c"]
    history = lgi("history", db, "t", "--values", "--graph", "tests.replay.project:prepends", "--json").json
    assert [step["values"].get("log") for step in history[:3]] == [["c", "b", "a"], ["b", "a"], ["a"]]
    assert (any("inferred" in step for step in history), db.read_bytes()) == (False, before)


@needs_current
def test_once_attached_an_old_unknown_name_is_known(tmp_path, lgi):
    (tmp_path / "old.py").write_text(
        f"import sys\nsys.path.append({str(CORPUS)!r})\nfrom make_corpus import flaky_graph as graph"
    )
    path = CORPUS / "data/langgraph-0.2.76.sqlite"
    shown = lgi("show", path, "error", "--graph", f"{tmp_path}/old.py:graph", "--json").json
    assert (shown["next"], "rate limit" in shown["tasks"][0]["error"]) == (["fetch"], True)
    assert "no longer matches" in lgi("show", path, "pipeline", "--graph", f"{tmp_path}/old.py:graph").err


def test_a_question_that_an_old_release_stored_is_answered(tmp_path, out, lgi):
    (tmp_path / "old.py").write_text(f"import sys\nsys.path.append({str(CORPUS)!r})\nfrom make_corpus import *")
    path, graph = CORPUS / "data/langgraph-0.2.76.sqlite", f"{tmp_path}/old.py:approval_builder"
    lgi("replay", path, "waiting", "--graph", graph, "--resume", "yes", "--out", out)
    assert Inspector(out).value("waiting", "answer") == "yes"


def test_the_graph_is_shown_with_its_reducers_and_the_path_taken(demo, lgi):
    shown = " ".join(lgi("graph", demo, "support", "--graph", "sample_graphs.support_chat:build").out.split())
    for words in (
        "● tools ×2",
        "┗━×2━",
        "messages reducer add_messages",
        "actions reducer add list[str]",
        "intent overwritten str",
    ):
        assert words in shown

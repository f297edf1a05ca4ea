import os
import pty
import subprocess
import sys

import pytest
from make_corpus import chain
from rich.text import Text

from tests.helpers import HOSTILE, Box, has_controls, id_of_step, on, saver_at, write_values


def on_a_terminal(*args):
    """Everything that the command prints when its stdout is a terminal."""
    reader, writer = pty.openpty()
    environment = {**os.environ, "COLUMNS": "80", "TERM": "xterm"}
    with subprocess.Popen([sys.executable, "-m", "inspector", *args], stdout=writer, env=environment):
        os.close(writer)
        chunks = []
        try:
            while chunk := os.read(reader, 65536):
                chunks.append(chunk)
        except OSError:
            pass
    os.close(reader)
    return b"".join(chunks).decode().replace("\r\n", "\n")


def test_threads(demo, lgi):
    threads = lgi("threads", demo, "--json").json
    assert len(threads) == 8
    assert threads[1].items() >= {("thread_id", "research-failed"), ("status", "failed"), ("checkpoints", 5)}
    assert [t["updated_at"] for t in threads] == sorted((t["updated_at"] for t in threads), reverse=True)
    assert [t["thread_id"] for t in lgi("threads", demo, "--status", "Interrupted", "--json").json] == [
        "research-waiting"
    ]
    assert "Hi, can you help" in lgi("threads", demo).out
    lgi("threads", demo, "--status", "broken").refused("failed")


def test_history_draws_forks_and_what_stopped_the_run(demo, lgi):
    rails = [row[:3] for row in lgi("history", demo, "refine").out.splitlines()[6:10]]
    assert rails == ["●  ", "├─●", "│ ●", "●  "]
    failed = lgi("history", demo, "research-f")
    assert "ConnectionError: patents search answered 429" in failed.out
    assert "--ns: 'team'" in failed.err
    assert "worker[2]" in lgi("history", demo, "research-f", "--ns", "team").out


def test_json_has_the_released_keys(demo, lgi):
    keys = {"checkpoint_id", "parent_id", "step", "source", "created_at", "next", "tasks", "sizes", "ran", "changed"}
    assert lgi("history", demo, "pipeline", "--json").json[0].keys() == keys
    shown = lgi("show", demo, "research-w", "--json").json
    assert shown.keys() == {*keys, "values"}
    assert shown["tasks"][0].keys() == {"id", "name", "error", "interrupts"}
    diff = lgi("diff", demo, "pipeline", "--json").json
    assert (diff.keys(), diff["changes"][0].keys()) == (
        {"from", "to", "changes"},
        {"path", "op", "before", "after", "nodes"},
    )


def test_every_way_to_name_a_step(db, lgi):
    write_values(db, "a", "b")
    full = id_of_step(db, 1)
    for typed, step in (("1", 1), ("-1", -1), ("latest", 2), (full, 1), (full[:24], 1), (full[-8:].upper(), 1)):
        assert lgi("show", db, "t", typed, "--json").json["step"] == step
    assert lgi("diff", db, "t", "-1", "2", "--json").json["from"] == id_of_step(db, -1)
    lgi("show", db, "t", 9).refused("no step 9", "-1 to 2")
    lgi("show", db, "t", "lastest").refused("Did you mean 'latest'")
    lgi("show", db, "t", full[:2]).refused("Several checkpoints match")


def test_a_step_number_means_the_heads_branch(demo, lgi):
    assert lgi("show", demo, "refine", 5, "--json").json["source"] == "update"


def test_naming_threads_and_namespaces(demo, db, lgi):
    lgi("show", demo, "research").refused("research-failed", "research-waiting")
    lgi("show", demo, "suport-chat").refused("Did you mean 'support-chat'")
    lgi("show", demo, "research-f", "--ns", "teem").refused("Did you mean 'team'")
    for thread in ("a", "ab", "-100123", "50%_'; DROP TABLE writes; --"):
        write_values(db, thread, thread=thread)
    for typed, value in (("a", "a"), ("-100123", "-100123"), ("50%_'", "50%_'; DROP TABLE writes; --")):
        assert lgi("show", db, typed, "--path", "value", "--json").json == value
    lgi("show", db, "%").refused("no thread")


def test_a_path_prints_its_value_in_full(demo, lgi):
    assert lgi("show", demo, "document-in", "--path", "document").out.count("\n") == 4000
    assert lgi("show", demo, "support", "--path", "messages[-2].type").out == "tool\n"
    assert "--path" in lgi("show", demo, "document-in").err


def test_a_readable_diff(demo, lgi):
    assert 'profile.address.street  "4 Mill Lane" → "27 Harbour Street"' in lgi("diff", demo, "support", 13).out
    lines = [row.strip() for row in lgi("diff", demo, "refine", 6).out.splitlines()]
    assert {"- One charge lasts a long time.", "+ One charge lasts the whole trek."} <= set(lines)


def test_a_change_of_type_is_named(db, lgi):
    assert 'int → str  5 → "5天"' in lgi("diff", write_values(db, 5, "5天"), "t").out


@pytest.mark.parametrize("flags", [[], ["--json"]])
def test_stored_text_stays_text(db, lgi, flags):
    def fail(state):
        raise ValueError(HOSTILE)

    nodes = {"[/x]\x1b[1m": lambda _: {"value": {HOSTILE: HOSTILE}}, "fail": fail}
    with saver_at(db) as saver, pytest.raises(ValueError, match="INST"):
        chain(Box, **nodes).compile(checkpointer=saver).invoke({"other": HOSTILE}, on(HOSTILE))
    for command in (
        ["threads"],
        ["history", "[", "--values"],
        ["show", "["],
        ["diff", "["],
        ["show", "[", "--path", "other"],
    ):
        result = lgi(command[0], db, *command[1:], *flags)
        assert "[/INST]" in result.out
        assert not has_controls(result.out.replace("\u202e", "") if flags else result.out)
    assert not has_controls(lgi("show", db, "INST").err)


def test_a_terminal_gets_colour_and_lines_that_fit(demo):
    output = on_a_terminal("history", demo, "research-w")
    assert "\x1b[" in output
    assert max(row.cell_len for row in Text.from_ansi(output).split()) == 80


def test_in_a_pipe_the_default_command_lists(demo, lgi, monkeypatch):
    assert lgi(demo, "--json").json == lgi("threads", demo, "--json").json
    assert lgi(demo, "pipeline").out == lgi("history", demo, "pipeline").out
    monkeypatch.chdir(demo.parent)
    assert lgi().out == "demo.sqlite\n"
    lgi("thraeds", demo).refused("Did you mean 'threads'")
    lgi(demo, "history", "pipeline").refused("comes first")


def test_a_closed_pipe_is_quiet(demo):
    command = f"'{sys.executable}' -m inspector show '{demo}' document-in --path document | head -1"
    done = subprocess.run(command, shell=True, capture_output=True, text=True)
    assert (done.stdout.startswith("Day 1:"), done.stderr) == (True, "")


@pytest.mark.parametrize("flags", ["", "--json"])
@pytest.mark.parametrize("command", ["threads DB", "show DB pipeline", "doctor DB", "sizes DB"])
def test_a_closed_standard_output_gets_a_message(demo, command, flags):
    typed = f"'{sys.executable}' -m inspector {command.replace('DB', repr(str(demo)))} {flags} >&-"
    done = subprocess.run(typed, shell=True, capture_output=True, text=True)
    assert (done.returncode, done.stderr.startswith("lgi: Standard output is closed")) == (2, True), done.stderr


def test_closed_streams_that_are_not_needed_do_no_harm(demo):
    typed = f"'{sys.executable}' -m inspector threads '{demo}' <&- 2>&-"
    done = subprocess.run(typed, shell=True, capture_output=True, text=True)
    assert (done.returncode, "pipeline" in done.stdout) == (0, True)


def test_demo_writes_a_new_file_only(db, lgi):
    assert lgi("demo", "--out", db) == (0, "", f"lgi: Wrote {db}. Open it with: lgi {db}\n")
    assert os.listdir(db.parent) == [db.name]
    assert lgi("calls", db, "support-chat", "--json").json[0]["recorded"]
    assert lgi("graph", db, "pipeline", "--json").status == 0  # it was made here, so its code may be loaded
    before = db.read_bytes()
    lgi("demo", "--out", db).refused("already exists")
    lgi("demo", "--out", db / "below").refused("Cannot write")
    assert db.read_bytes() == before


@pytest.mark.parametrize(
    ("flags", "unwanted"), [([], "textual langgraph pydantic"), (["--json"], "textual langgraph pydantic rich")]
)
def test_reading_imports_nothing_heavy(demo, flags, unwanted):
    script = f"""
import sys
from inspector.cli.main import run
for command in (["threads"], ["history", "support"], ["show", "support"], ["diff", "support"], ["calls", "support"]):
    assert run([command[0], {str(demo)!r}, *command[1:], *{flags}]) == 0
sys.exit(" ".join(set({unwanted!r}.split()) & sys.modules.keys()) or None)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr

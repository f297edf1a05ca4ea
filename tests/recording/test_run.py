"""`lgi run`, as whole processes."""

import json
import os
import pty
import shutil
import signal
import stat
import subprocess
import sys
import time
from contextlib import contextmanager

import pytest

import inspector
from inspector.recording.destination import KEPT
from tests.recording.programs import LGI, lgi_run, one_node, rows, script, state_of, stored_bytes, threads_in
from tests.replay.environments import environment_with, project_python

RUN = 'graph.invoke({"n": 1})\n'


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    (tmp_path / "pyproject.toml").touch()
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)


@contextmanager
def started(*words, **options):
    """Once it has printed its first line."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, "start_new_session": True}
    with subprocess.Popen([*LGI, "run", *map(str, words)], **pipes, **options) as process:
        try:
            process.first_line = process.stdout.readline()
            yield process
        finally:
            process.kill()


def test_a_script_has_its_streams_arguments_and_status(tmp_path, lgi):
    script(tmp_path, f"{RUN}import sys\nprint(input(), sys.argv, __name__)\nsys.exit(7)")
    result = lgi_run("app.py", "--out", "x y", "--password", "hunter2-hunter2", input="typed\n")
    assert result.stdout == "typed ['app.py', '--out', 'x y', '--password', 'hunter2-hunter2'] __main__\n"
    assert (result.returncode, result.stderr) == (7, "lgi: Recorded 1 run in 1 thread. Open it with: lgi @last\n")
    assert lgi("show", "@last", "run-1", "--path", "n").out == "2\n"
    (recording,) = (tmp_path / ".lgi").glob("*.sqlite")
    assert b"hunter2" not in stored_bytes(recording)
    assert [stat.S_IMODE(path.stat().st_mode) for path in (recording.parent, recording)] == [0o700, 0o600]
    assert (tmp_path / ".lgi/.gitignore").read_text() == "*\n"


@pytest.mark.parametrize("release", ["0.6", "current"])
def test_an_environment_without_lgi(release, tmp_path, db):
    script(tmp_path, RUN)
    result = lgi_run("--out", db, "--", project_python(release), "-m", "app")
    assert (result.returncode, state_of(db)) == (0, {"n": 2})
    (run,) = rows(db, "invocations")
    assert run["process"]["python"] == str(project_python(release))
    assert run["graph"]["spec"].endswith(":graph")


def test_a_script_is_run_by_its_projects_python_and_its_sitecustomize_runs(tmp_path):
    environment_with(tmp_path / ".venv", {"sitecustomize.py": "import builtins\nbuiltins.CUSTOM = 'site'"})
    script(tmp_path, f"{RUN}import sys, sitecustomize\nprint(sys.prefix, CUSTOM, sitecustomize.builtins.CUSTOM)")
    result = lgi_run("app.py")
    assert result.stdout == f"{tmp_path / '.venv'} site site\n"
    assert "Recorded 1 run" in result.stderr


WORKERS = """
import multiprocessing, os, subprocess, sys

def work(n):
    return graph.invoke({"n": n})

if __name__ == "__main__" and sys.argv[1:]:
    work(50)
elif __name__ == "__main__":
    work(0)
    for method, numbers in (("fork", [10, 20, 30]), ("spawn", [40])):
        with multiprocessing.get_context(method).Pool(len(numbers)) as pool:
            pool.map(work, numbers, 1)
    subprocess.run([sys.executable, os.path.abspath(__file__), "child"], cwd="/", check=True)
    work(60)
"""


def test_children_and_workers_go_into_the_same_file(tmp_path):
    result = lgi_run("--out", "all.sqlite", script(tmp_path, WORKERS))
    assert result.stderr.splitlines()[-1] == "lgi: Recorded 7 runs in 7 threads. Open it with: lgi all.sqlite"
    assert sorted(state_of("all.sqlite", thread)["n"] for thread in threads_in("all.sqlite")) == list(range(1, 62, 10))


def test_when_no_graph_runs_nothing_is_kept_or_imported(tmp_path, lgi):
    listing = ["-c", "import sys; print(sorted(sys.modules), sys.path)"]
    result = lgi_run(sys.executable, *listing)
    assert "No graph ran" in result.stderr
    plain = subprocess.run([sys.executable, *listing], capture_output=True, text=True, check=True).stdout
    assert not any(word in result.stdout and word not in plain for word in ("sqlite", "lgi", "langgraph'", "startup"))
    lgi("threads", "@last").refused("no recording", "lgi run")


WAITS = """
import os, signal, sys, time
got = []
for number in (signal.SIGINT, signal.SIGTERM):
    signal.signal(number, lambda number, _: got.append(number))
print(os.getpid(), flush=True)
while not got:
    time.sleep(0.01)
time.sleep(0.3)
print(got)
"""


@pytest.mark.parametrize(("send", "number"), [(os.kill, signal.SIGTERM), (os.killpg, signal.SIGINT)])
def test_a_signal_arrives_once(send, number, tmp_path):
    with started(sys.executable, script(tmp_path, WAITS, before="")) as process:
        send(process.pid, number)
        assert (process.stdout.read(), process.wait()) == (f"[{int(number)}]\n", 0)


def test_the_program_has_the_terminal(tmp_path):
    script(tmp_path, "import os\nprint([os.isatty(n) for n in range(3)], os.tcgetpgrp(0) == os.getpgrp())", before="")
    reading = "import pty, sys; pty.spawn(sys.argv[1:])"
    ours, theirs = pty.openpty()
    words = [sys.executable, "-c", reading, *LGI, "run", sys.executable, "app.py"]
    result = subprocess.run(words, stdin=theirs, capture_output=True, text=True, timeout=60, check=True)
    os.close(ours)
    os.close(theirs)
    assert result.stdout.startswith("[True, True, True] True")


HANGS = """
import os, time
def hang(state):
    print(os.getpid(), flush=True)
    time.sleep(60)
StateGraph(State).add_sequence([add, hang]).add_edge(START, "add").compile().invoke({"n": 1})
"""


def test_a_run_can_be_followed_and_survives_sigkill(tmp_path, db):
    with started("--out", db, script(tmp_path, HANGS)) as process:
        assert state_of(db) == {"n": 2}
        os.kill(int(process.first_line), signal.SIGKILL)
        assert process.wait() == -signal.SIGKILL
        assert "Recorded 1 run" in process.stderr.read()
    assert [(each["node"], each["outcome"]) for each in rows(db, "attempts")][-2:] == [("add", "done"), ("hang", None)]
    assert rows(db, "recording")[0]["exit_status"] == -signal.SIGKILL


def test_killing_lgi_kills_the_program(tmp_path, db):
    with started("--out", db, script(tmp_path, HANGS)) as process:
        process.kill()
        began = time.monotonic()
        assert process.stdout.read() == ""
    assert time.monotonic() - began < 50, "the program slept on"
    assert state_of(db) == {"n": 2}


FILLS = """
import resource, signal
graph.invoke({"n": 0})
signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
print([graph.invoke({"n": n})["n"] for n in range(3)])
"""


def test_a_full_disk_costs_the_program_one_warning(tmp_path, db):
    result = lgi_run("--out", db, script(tmp_path, FILLS))
    warning, summary = result.stderr.splitlines()
    assert (result.returncode, result.stdout) == (0, "[1, 2, 3]\n")
    assert "could not be written" in warning
    assert "incomplete" in summary
    assert state_of(db) == {"n": 1}


@pytest.mark.parametrize(
    ("words", "says"),
    [
        ([], "Name what to run"),
        (["missing.py"], "does not exist"),
        (["no-such-program"], "not found"),
        (["python app.py"], "quotes"),
        (["--out", "pyproject.toml", "true"], "already exists"),
        (["--out", ".", "true"], "not a file name"),
        (["--out", "no/folder.sqlite", "true"], "another folder"),
    ],
)
def test_refusals(words, says, lgi, tmp_path):
    lgi("run", *words).refused(says)
    assert [path.name for path in tmp_path.iterdir()] == ["pyproject.toml"]


def test_the_newest_are_kept_and_no_file_that_was_named_is_removed(tmp_path, lgi, monkeypatch):
    def record(value, path=None):
        with inspector.record(path) as made:
            one_node(lambda state: None).invoke({"value": value})
        return made

    renamed = shutil.move(record(-1), tmp_path / ".lgi/keep.sqlite")
    record(-2, ".lgi/named.sqlite")
    assert json.loads(lgi("show", "@last", "run-1", "--path", "value", "--json").out) == -2
    made = [record(number) for number in range(KEPT + 2)]
    assert [os.path.exists(path) for path in made] == [False] * 2 + [True] * KEPT
    assert [state_of(path)["value"] for path in (renamed, ".lgi/named.sqlite")] == [-1, -2]
    (tmp_path / "src").mkdir()
    monkeypatch.chdir(tmp_path / "src")
    assert state_of("@last") == {"value": KEPT + 1}


TESTS = """
import pytest

@pytest.fixture
def prepared():
    return graph.invoke({"n": 10})

def test_passes(prepared):
    assert graph.invoke({"n": 1}) == {"n": 2}

@pytest.mark.parametrize("n", [5, 6], ids=["a b", "$(c)"])
def test_fails(prepared, n):
    assert graph.invoke({"n": n}) == {"n": 0}

def test_fails_with_no_graph():
    assert False
"""


@pytest.mark.parametrize("workers", ["0", "2"])
def test_pytest_keeps_the_failures(workers, tmp_path):
    words = [sys.executable, "-m", "pytest", "--lgi", "-n", workers, script(tmp_path, TESTS, "test_app.py")]
    result = subprocess.run(words, capture_output=True, text=True, check=False)
    assert "3 failed, 1 passed" in result.stdout
    kept = [line.split()[1] for line in result.stdout.splitlines() if line.startswith("    lgi ")]
    assert sorted([state_of(path, thread)["n"] for thread in ("run-1", "run-2")] for path in kept) == [[11, 6], [11, 7]]
    assert len(list((tmp_path / ".lgi").glob("*.sqlite*"))) == 2


def test_without_its_flag_the_plugin_loads_nothing(tmp_path):
    check = """
    import sys
    def test_it(pytestconfig):
        print([name for name in sys.modules if name.startswith("inspector.api")], pytestconfig.getoption("--lgi"))
    """
    words = [sys.executable, "-m", "pytest", "-s", script(tmp_path, check, "test_app.py", before="")]
    result = subprocess.run(words, capture_output=True, text=True, check=True)
    assert "[] False" in result.stdout
    assert not (tmp_path / ".lgi").exists()

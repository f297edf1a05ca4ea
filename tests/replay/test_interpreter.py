import pytest

from tests.replay import project
from tests.replay.environments import environment_with


@pytest.fixture
def replay(db, tmp_path, lgi, monkeypatch):
    project.write(db, "straight")
    (tmp_path / "app").mkdir()
    (tmp_path / "app/agent.py").write_text("import only_in_the_project")
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)
    return lambda *options: lgi("replay", db, "t", "--graph", "app/agent.py:graph", "--dry-run", *options)


def test_only_an_environment_that_is_there_is_suggested(replay, tmp_path, monkeypatch):
    monkeypatch.setenv("VIRTUAL_ENV", str(tmp_path / "gone"))
    (tmp_path / "app/.venv").mkdir()
    replay().refused("only_in_the_project", "name the project's interpreter with --python")
    beside = environment_with(tmp_path / ".venv", {})
    replay().refused(f"--python {beside}")
    active = environment_with(tmp_path / "active", {})
    monkeypatch.setenv("VIRTUAL_ENV", str(active))
    replay().refused(f"--python {active}")
    replay("--python", beside).refused("Install what is missing")


def test_an_old_langgraph_is_named_with_the_release_that_is_needed(replay, tmp_path):
    old = environment_with(
        tmp_path / "old", {"langgraph-0.2.60.dist-info/METADATA": "Name: langgraph\nVersion: 0.2.60"}
    )
    replay("--python", old).refused("has LangGraph 0.2.60", "0.6 or later")


def test_a_project_without_the_sqlite_saver_gets_the_command_that_installs_it(replay, tmp_path):
    hiding = {"sitecustomize.py": "import sys; sys.modules['langgraph.checkpoint.sqlite'] = None"}
    served = environment_with(tmp_path / "served", hiding)
    replay("--python", served).refused(f"{served}/bin/python", "install langgraph-checkpoint-sqlite")

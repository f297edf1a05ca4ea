import os
import sys
from pathlib import Path

import pytest

from inspector import Inspector
from sample_graphs.demo import Tour
from tests.replay import project
from tests.replay.environments import environment_with
from tests.tui.driver import opened


def shown(ui, selector):
    """A run's screen is current a moment before it has its widgets."""
    return ui.text(selector) if ui.screen.query(selector) else ""


async def run(ui):
    await ui.press("enter")
    await ui.until(lambda: "replay copy" in shown(ui, "#header") and "running" not in ui.text("#header"))


@pytest.mark.parametrize("size", [(80, 24), (160, 48)])
async def test_the_tour_reaches_its_field_whether_or_not_the_list_is_folded(recorded_demo, settings, size):
    settings.guide = Tour().hint
    async with opened(recorded_demo, settings=settings, size=size) as ui:
        await ui.press("D", "enter", "h", "k")
        await ui.click("#details", "sources")
        await ui.until(lambda: "l to open" in ui.text("#guide"))
        await ui.press("l", "j", "j", "j")
        await ui.until(lambda: "Tour 4/7" in ui.text("#guide"))


async def test_find_the_bad_step_edit_replay_and_compare(recorded_demo, settings):
    before = recorded_demo.read_bytes()
    settings.guide = Tour().hint
    async with opened(recorded_demo, settings=settings, size=(80, 24)) as ui:
        for stage, keys in enumerate((["D", "enter"], ["h", "k"], ["4", *"j" * 11], ["e"]), 1):
            await ui.until(lambda stage=stage: f"Tour {stage}/7" in ui.text("#guide"))
            await ui.press(*keys)
        assert ui.screen.fields["value"].value == '"patents"'
        await ui.type("forums")
        await ui.press("enter")
        assert 'sources[2]  "patents" → "forums"' in ui.text("#preview")
        assert "Nodes really run" in ui.text("#preview")
        assert settings.kept_files == []
        await run(ui)
        await ui.until(lambda: "‖" in ui.text("#timeline") and "Tour 5/7" in ui.text("#guide"))
        assert "research-failed-20" in ui.text("#header")
        await ui.press("c")
        assert '"patents" → "forums"' in ui.text("#results")

        await ui.press("escape", "a")
        await ui.type("yes")
        await ui.press("enter")
        await run(ui)
        assert Inspector(settings.kept_files[1]).value("research-failed", "approved") is True
        await ui.press("escape", "escape")
        assert "demo.sqlite" in ui.text("#header")
        await ui.until(lambda: "Tour 6/7: press 1" in ui.text("#guide"))
        await ui.press("1", "g")
        await ui.until(lambda: "r replays for free" in ui.text("#guide"))
        await ui.press("2", "k", "r", "enter")
        await run(ui)
        await ui.until(lambda: "Tour 7/7" in ui.text("#guide"))
    assert recorded_demo.read_bytes() == before


async def test_the_editor_and_a_refused_edit(demo, settings, monkeypatch):
    script = "import sys, pathlib; p = pathlib.Path(sys.argv[1]); p.write_text(p.read_text().replace('18.5', '40'))"
    monkeypatch.setenv("VISUAL", f'{sys.executable} -c "{script}"')
    async with opened(demo, "pipeline", settings=settings) as ui:
        await ui.press("K", "K", "4", "e", "ctrl+o", "enter")
        assert "[0]  18.5 → 40" in ui.text("#preview")
        await ui.type("{")
        await ui.press("enter")
        assert "not JSON" in ui.text("#preview")
        await ui.press("escape")
        await ui.until(lambda: os.listdir(settings.folder) == [])


async def test_fix_the_node_and_run_again_with_one_key(db, tmp_path, settings):
    project.write(db, "straight")
    code = tmp_path / "agent.py"
    code.write_text(source := Path(project.__file__).read_text())
    settings.graph = f"{code}:straight"
    async with opened(db, settings=settings) as ui:
        await ui.until(lambda: "graph attached" in ui.text("#header"))
        await ui.press("V")
        assert "double" in ui.text("#details")
        assert "from its code" in ui.text("#details")
        ui.screen.panes.details.action_tab("Diff")
        await ui.press("escape", "K", "K", "r", "1", "enter")
        await run(ui)
        code.write_text(source.replace("n * 2", "n * 3"))
        await ui.press("R")
        await ui.until(lambda: len(settings.kept_files) == 2 and "2 → 6" in shown(ui, "#details"))


async def test_prints_go_to_the_log_and_cancelling_ends_a_hang(db, settings, monkeypatch, trace):
    project.write(db, "unruly")
    monkeypatch.setenv("MISBEHAVE", "hang")
    settings.graphs_by_thread = {"t": "tests.replay.project:unruly"}
    async with opened(db, settings=settings) as ui:
        await ui.press("K", "r", "enter")
        await ui.pilot.press("enter")
        while not (trace() and ui.screen.query("#log") and "running the graph" in ui.text("#footer")):
            await ui.pilot.pause(0.05)
        await ui.press("escape")
        assert "printed [b]␛[2J" in ui.text("#log")
        await ui.until(lambda: not is_running(int(trace()[0])))


def is_running(process_id):
    try:
        os.kill(process_id, 0)
    except ProcessLookupError:
        return False
    return True


async def test_a_nearby_graph_is_offered_and_not_run_until_asked(db, tmp_path):
    project.write(db, "straight")
    (tmp_path / "agent.py").write_text(f"open({str(tmp_path / 'loaded')!r}, 'w')")
    (tmp_path / "langgraph.json").write_text('{"graphs": {"mine": {"path": "./agent.py:graph"}}}')
    async with opened(db) as ui:
        await ui.press("r")
        assert (ui.screen.fields["graph"].value, (tmp_path / "loaded").exists()) == ("mine", False)
        await ui.press("enter")
        assert ("has no 'graph'" in ui.text("#preview"), (tmp_path / "loaded").exists()) == (True, True)


async def test_an_answer_inside_a_subgraph(db, settings):
    project.write(db, "paused")
    settings.graphs_by_thread = {"t": "tests.replay.project:paused"}
    async with opened(db, settings=settings, size=(80, 24)) as ui:
        await ui.press("D", "enter", "a")
        assert ("inner > double asks" in ui.text("#preview"), "sure?" in ui.text("#preview")) == (True, True)
        await ui.press(*"yes", "enter")
        await run(ui)
    assert Inspector(settings.kept_files[0]).value("t", "answer") == "yes"


async def test_the_projects_environment_is_offered_when_an_import_fails(db, tmp_path, settings, monkeypatch):
    project.write(db, "straight")
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)
    environment = environment_with(tmp_path / ".venv", {"only_here.py": Path(project.__file__).read_text()})
    (tmp_path / "agent.py").write_text("from only_here import straight")
    settings.graphs_by_thread = {"t": f"{tmp_path}/agent.py:straight"}
    async with opened(db, settings=settings, size=(80, 24)) as ui:
        await ui.press("K", "r", "enter")
        assert (ui.screen.fields["python"].value, "only_here" in ui.text("#preview")) == (str(environment), True)
        assert "JSON" in ui.text("#config")
        await ui.press("enter")
        await run(ui)
    assert settings.python == str(environment)


@pytest.mark.parametrize("editor", [r"C:\tools\ed.exe", r'"C:\Program Files\ed.exe" --wait', r"\\server\share\ed.exe"])
async def test_an_editor_keeps_the_backslashes_of_its_path(demo, settings, monkeypatch, tmp_path, editor):
    program = tmp_path / editor.removesuffix(" --wait").strip('"')  # here, backslashes are letters of a file's name
    program.write_text('#!/bin/sh\nfor file; do :; done\necho "[40]" > "$file"\n')
    program.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("VISUAL", editor)
    async with opened(demo, "pipeline", settings=settings) as ui:
        await ui.press("K", "K", "4", "e", "ctrl+o")
        assert ui.screen.fields["value"].value == "[40]"

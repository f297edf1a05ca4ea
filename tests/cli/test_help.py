import shlex
import shutil

import pytest

from inspector.cli.catalogue import COMMANDS, JOBS, example_lines
from inspector.cli.main import lgi as group
from inspector.store.trust import note_made


def test_the_help_lists_every_command_under_its_job(lgi):
    text = lgi("--help").out
    for job, commands in JOBS.items():
        section = text.partition(f"\n{job}:\n")[2].partition("\n\n")[0]
        assert [row.split()[0] for row in section.splitlines()] == list(commands)
    assert max(map(len, text.splitlines())) <= 80


@pytest.mark.parametrize("name", COMMANDS)
def test_each_commands_help_has_examples_that_work(name, lgi, recorded_demo, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copyfile(recorded_demo, "demo.sqlite")
    note_made(str(tmp_path / "demo.sqlite"))
    text = lgi(name, "--help").out
    assert example_lines(name)
    for line in example_lines(name):
        assert line in text
        words = shlex.split(line)[2:]
        group.get_command(None, name).make_context(name, list(words))
        if words[:1] == ["demo.sqlite"] and name != "mcp":
            result = lgi(name, *words)
            assert result.status == (name == "doctor"), (line, result.err)

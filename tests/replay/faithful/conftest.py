import os
import subprocess
import sys
from pathlib import Path

import pytest

from inspector import Inspector
from tests.replay.faithful import stories
from tests.store.conftest import new_database, no_postgres_variables, server  # noqa: F401


class App:
    """One of the programs beside this file, with its data in a folder of its own."""

    def __init__(self, file, folder, lgi, python):
        self.file, self.folder, self.python, self._lgi = Path(__file__).with_name(file), folder, python, lgi
        self.db, self.out = folder / "app.sqlite", folder.with_name("run.sqlite")
        folder.mkdir()

    def run(self, *arguments):
        """As the application. Gives what it printed."""
        done = subprocess.run([self.python, "-B", self.file, *map(str, arguments)], capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def files(self):
        return {path.name: path.read_bytes() for path in self.folder.iterdir()}

    def replay(self, graph, *arguments, source=None):
        """Every replay checks that the folder is byte for byte the same, with no file added."""
        before, out = self.files(), self.out
        if source == out:
            source = out.replace(out.with_name("earlier.sqlite"))
        flags = ["--graph", f"{self.file}:{graph}", "--python", self.python, "--out", out, "--force"]
        result = self._lgi("replay", source or self.db, "t", *arguments, *flags)
        assert self.files() == before
        return result

    def log(self, graph, *arguments, channel="log", **options):
        """Of a replay that finishes."""
        result = self.replay(graph, *arguments, "--json", **options)
        assert (result.status, result.out and result.json["status"]) == (0, "done"), result.err
        self.report = result.json
        return Inspector(self.out).value("t", channel)


@pytest.fixture
def app(tmp_path, lgi, monkeypatch):
    def make(file, python=sys.executable, **variables):
        made = App(file, tmp_path / "data", lgi, os.fspath(python))
        for name, value in {"APP_DB": made.db, "PYTHONDONTWRITEBYTECODE": 1, **variables}.items():
            monkeypatch.setenv(name, str(value))
        return made

    return make


@pytest.fixture
def story(app, monkeypatch):
    """Writes a thread of stories.py, and then fixes its bugs. STORIES_PYTHON names another interpreter for all."""

    def write(name, *answers, python=os.environ.get("STORIES_PYTHON")):  # noqa: B008
        made = app("stories.py", python or sys.executable)
        made.run(name, *answers) if python else stories.write(name, *answers)
        monkeypatch.setenv("FIXED", "1")
        return made

    return write

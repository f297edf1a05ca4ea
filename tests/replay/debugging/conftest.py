import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest

from tests.recording.programs import LGI
from tests.replay.environments import project_python

PROGRAM = Path(__file__).with_name("program.py")
# More interpreters to try, each with LangGraph and debugpy. pdb differs from one Python to the next.
MORE_PYTHONS = list(filter(None, os.environ.get("DEBUG_PYTHONS", "").split(os.pathsep)))


class Project(NamedTuple):
    python: str
    db: Path

    def words(self, command, thread, *more):
        graph = f"{PROGRAM}:{thread.partition('-')[0]}"
        return [command, self.db, thread, *more, "--graph", graph, "--python", self.python]

    def pipe(self, commands, *words):
        command = [*LGI, *map(str, self.words(*words))]
        return subprocess.run(command, input=commands.replace("; ", "\n"), capture_output=True, text=True, timeout=120)

    def debug(self, commands, thread, *more):
        """`commands` are pdb's, with "; " between them."""
        result = self.pipe(commands, "debug", thread, *more)
        assert result.returncode == 0, result.stderr
        return result


@pytest.fixture(scope="session")
def project_of(tmp_path_factory):
    made = {}

    def get(python):
        if python not in made:
            made[python] = Project(python, tmp_path_factory.mktemp("debugged") / "agent.sqlite")
            subprocess.run([python, "-B", PROGRAM, made[python].db], check=True, capture_output=True, timeout=120)
        return made[python]

    return get


@pytest.fixture(params=MORE_PYTHONS or [sys.executable], ids=lambda python: Path(python).parents[1].name)
def project(request, project_of):
    return project_of(request.param)


@pytest.fixture
def old_project(project_of):
    return project_of(str(project_python("0.6")))

"""Virtual environments for the user's graph to run in."""

import os
import sysconfig
import venv
from pathlib import Path

import pytest

_PROJECTS = Path(__file__).parents[2] / ".venv/projects"


def project_python(release):
    """An interpreter that has this release of LangGraph, and not lgi."""
    python = _PROJECTS / release / "bin/python"
    if not python.exists():
        assert not os.environ.get("CI"), "make did not install the projects"
        pytest.skip("`make test` installs the projects")
    return python


def environment_with(folder, files):
    """It sees the test run's packages, and a few files of its own."""
    venv.create(folder, symlinks=True)
    packages = next(folder.glob("lib/*/site-packages"))
    for name, text in {"shared.pth": sysconfig.get_path("purelib"), **files}.items():
        (packages / name).parent.mkdir(exist_ok=True)
        (packages / name).write_text(text)
    return folder

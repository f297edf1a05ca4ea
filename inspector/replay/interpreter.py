"""Which Python runs the graph."""

import os
import shutil
import sys
from collections.abc import Iterable
from pathlib import Path

from inspector.support.errors import InspectorError


def find_interpreter(typed: str | None) -> str:
    if not typed:
        return sys.executable
    found = _python_in(os.path.expanduser(typed))
    if found is None:
        raise InspectorError(
            f"{typed} is not a Python interpreter or a virtual environment. Give the path of one, such as .venv."
        )
    return os.path.abspath(found)  # not resolved: a link out of a virtual environment would leave it


def nearby_environment(folders: Iterable[Path]) -> str | None:
    """The active virtual environment, or one in or above these folders, other than the one that lgi runs in."""
    active = [Path(path) for path in [os.environ.get("VIRTUAL_ENV")] if path]
    beside = [above / name for folder in folders for above in (folder, *folder.parents) for name in (".venv", "venv")]
    for path in (*active, *beside):
        if os.path.isfile(path / "pyvenv.cfg") and _python_in(str(path)) and not path.samefile(sys.prefix):
            return str(path)
    return None


def _python_in(path: str) -> str | None:
    inside = [os.path.join(path, name) for name in ("bin/python", "Scripts/python.exe")]
    return next(filter(None, map(shutil.which, [path, *inside])), None)

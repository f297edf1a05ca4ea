"""What `lgi run` starts: the words of the command, and the environment that makes its Pythons record."""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path

from inspector.support.errors import InspectorError

_STARTUP = Path(__file__).parent.with_name("inprocess") / "startup"
_HAS_LANGGRAPH = "import sys, importlib.util as u; sys.exit(u.find_spec('langgraph') is None)"


def words_to_run(typed: Sequence[str]) -> list[str]:
    if not typed:
        raise InspectorError("Name what to run, as in: lgi run app.py, or: lgi run -- python -m package")
    is_quoted = " " in typed[0].strip() and not os.path.lexists(typed[0]) and shutil.which(typed[0].split()[0])
    if is_quoted:
        raise InspectorError(f"'{typed[0].split()[0]} …' is one word. Leave out the quotes, or use: sh -c '...'")
    if typed[0].endswith(".py") and not shutil.which(typed[0] if os.sep not in typed[0] else ""):
        if not os.path.isfile(typed[0]):
            raise InspectorError(f"{typed[0]} does not exist. Check the path.")
        return [_python_for(Path(typed[0])), *typed]
    if not shutil.which(typed[0]):
        why = "is not a program that can be run" if os.path.lexists(typed[0]) else "was not found on PATH"
        raise InspectorError(f"'{typed[0].split(' ')[0]}' {why}. Name a program or a .py file.")
    return list(typed)


def title_of(typed: Sequence[str]) -> str:
    """The script, the module or else the program. Any other word may be a secret."""
    module = next((after for word, after in pairwise(typed[:4]) if word == "-m"), None)
    return module or Path(next((word for word in typed[:3] if word.endswith(".py")), typed[0])).stem


def environment_for(recording: str) -> dict[str, str]:
    paths = [str(_STARTUP), *filter(None, [os.environ.get("PYTHONPATH")])]
    return {**os.environ, "PYTHONPATH": os.pathsep.join(paths), "LGI_RECORDING": recording}


def _python_for(script: Path) -> str:
    """The first that has LangGraph, of the active environment's, the project's, PATH's and lgi's own."""
    for python in filter(None, _candidates(script)):
        if os.path.dirname(python) == os.path.dirname(sys.executable):
            break
        quiet = subprocess.DEVNULL
        if subprocess.call([python, "-c", _HAS_LANGGRAPH], stdin=quiet, stdout=quiet, stderr=quiet, cwd=os.sep) == 0:
            return python
    return sys.executable


def _candidates(script: Path) -> Iterator[str | None]:
    folders = [above for start in (script.absolute().parent, Path.cwd()) for above in (start, *start.parents)]
    nearby = (folder / name for folder in dict.fromkeys(folders) for name in (".venv", "venv"))
    active = [Path(path) for path in [os.environ.get("VIRTUAL_ENV")] if path]
    for home in (*active, *filter(_is_the_users, nearby)):
        yield shutil.which(home / "bin/python") or shutil.which(home / "Scripts/python.exe")
    yield shutil.which("python") or shutil.which("python3")


def _is_the_users(environment: Path) -> bool:
    """Anyone may leave a `.venv` in /tmp."""
    return os.path.isfile(environment / "pyvenv.cfg") and (os.name == "nt" or environment.stat().st_uid == os.getuid())

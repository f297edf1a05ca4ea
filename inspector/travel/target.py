"""Which graph to load, and with which interpreter and environment. Nothing here runs the user's code."""

import os
import shutil
import sys
from pathlib import Path
from typing import NamedTuple

from inspector.support.errors import InspectorError, did_you_mean, listing
from inspector.support.typed_text import decoded_text

_LARGEST_PROJECT_FILE = 1_000_000


class Target(NamedTuple):
    # `file.py:name` or `package.module:name`.
    spec: str
    python: str
    folder: str
    paths: list[str]
    environment: dict[str, str]


class Project(NamedTuple):
    """A langgraph.json."""

    folder: Path
    graphs: dict[str, str]
    env: str | dict[str, str] | None
    dependencies: list[str]


def nearby_project(database: str) -> Project | None:
    """In the current folder, the database's, or above either."""
    starts = (Path.cwd(), Path(database).resolve().parent)
    path = next(
        (
            found
            for start in starts
            for folder in (start, *start.parents)
            if (found := folder / "langgraph.json").is_file()
        ),
        None,
    )
    if path is None:
        return None
    from pydantic import BaseModel, ValidationError

    class Entry(BaseModel):
        path: str

    class File(BaseModel):
        graphs: dict[str, str | Entry]
        env: str | dict[str, str | int | bool] | None = None
        dependencies: list[str] = []

    try:
        file = File.model_validate_json(_text_of(path))
    except ValidationError as invalid:
        error = invalid.errors()[0]
        where = ".".join(map(str, error["loc"][:2]))
        raise InspectorError(
            f"{path} is not valid: {where}{where and ': '}{error['msg']}. Correct it, or give FILE:NAME."
        ) from None
    graphs = {name: entry if isinstance(entry, str) else entry.path for name, entry in file.graphs.items()}
    env = {name: str(value) for name, value in file.env.items()} if isinstance(file.env, dict) else file.env
    return Project(path.parent, graphs, env, file.dependencies)


def find_target(typed: str | None, python: str | None, database: str) -> Target:
    """`typed` is FILE:NAME, MODULE:NAME, or the name of a graph in a nearby langgraph.json."""
    typed = (typed or "").strip()
    if ":" in typed:
        return _target(typed, python, Path.cwd(), [], {})
    project = nearby_project(database)
    if project is None or typed not in project.graphs:
        offered = f" {project.folder / 'langgraph.json'} offers {listing(list(project.graphs))}." if project else ""
        near = did_you_mean(typed, project.graphs) if project and typed else ""
        raise InspectorError(
            f"Name the graph, as in --graph agent.py:graph or --graph package.module:graph.{near or offered}"
        )
    local = [str(project.folder / entry) for entry in project.dependencies if entry.startswith(".")]
    return _target(project.graphs[typed], python, project.folder, local, _environment(project))


def _target(spec: str, python: str | None, folder: Path, paths: list[str], environment: dict[str, str]) -> Target:
    where, _, name = spec.rpartition(":")
    if where.endswith((".js", ".ts", ".mjs")):
        raise InspectorError(f"{where} is JavaScript, and lgi can only run Python graphs. The file can still be read.")
    if not where or not name:
        raise InspectorError(f"'{spec}' needs both a file or module and a name, as in agent.py:graph.")
    if where.endswith(".py"):
        file = folder / Path(where).expanduser()
        if not file.is_file():
            advice = did_you_mean(file.name, [other.name for other in file.parent.glob("*.py")]) or " Check the path."
            raise InspectorError(f"{where} does not exist.{advice}")
        where = str(file)
    roots = [str(folder), *paths]
    return Target(
        f"{where}:{name}", _interpreter(python), str(folder), [*roots, *(f"{root}/src" for root in roots)], environment
    )


def _interpreter(typed: str | None) -> str:
    if not typed:
        return sys.executable
    path = os.path.expanduser(typed)
    inside = [os.path.join(path, name) for name in ("bin/python", "Scripts/python.exe")]
    found = next(filter(None, map(shutil.which, [path, *inside])), None)
    if found is None:
        raise InspectorError(f"{typed} is not a Python interpreter or a virtual environment. Try --python .venv.")
    return os.path.abspath(found)  # not resolved: a link out of a virtual environment would leave it


def _environment(project: Project) -> dict[str, str]:
    if not isinstance(project.env, str):
        return project.env or {}
    import io

    from dotenv import dotenv_values

    path = project.folder / project.env
    values = dotenv_values(stream=io.StringIO(_text_of(path))) if path.is_file() else {}
    return {name: value for name, value in values.items() if value is not None}


def _text_of(path: Path) -> str:
    if path.stat().st_size > _LARGEST_PROJECT_FILE:
        raise InspectorError(f"{path} is over 1 MB, too large for a configuration file. Give the graph as FILE:NAME.")
    return decoded_text(path.read_bytes())

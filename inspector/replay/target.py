"""Which graph to load, and with which interpreter and environment. Nothing here runs the user's code."""

from pathlib import Path
from typing import NamedTuple

from inspector.replay.interpreter import find_interpreter, nearby_environment
from inspector.replay.project import environment_of, nearby_project
from inspector.support.errors import InspectorError, did_you_mean, listing


class Target(NamedTuple):
    # `file.py:name` or `package.module:name`.
    spec: str
    python: str
    folder: str
    paths: list[str]
    environment: dict[str, str]
    # A virtual environment to suggest if an import fails. None if the user chose the interpreter.
    other_environment: str | None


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
    return _target(project.graphs[typed], python, project.folder, local, environment_of(project))


def _target(spec: str, python: str | None, folder: Path, paths: list[str], environment: dict[str, str]) -> Target:
    where, _, name = spec.rpartition(":")
    if where.endswith((".js", ".ts", ".mjs")):
        raise InspectorError(f"{where} is JavaScript, and lgi can only run Python graphs. The file can still be read.")
    if not where or not name:
        raise InspectorError(f"'{spec}' needs both a file or module and a name, as in agent.py:graph.")
    homes = [folder]
    if where.endswith(".py"):
        file = folder / Path(where).expanduser()
        if not file.is_file():
            advice = did_you_mean(file.name, [other.name for other in file.parent.glob("*.py")]) or " Check the path."
            raise InspectorError(f"{where} does not exist.{advice}")
        where, homes = str(file), [file.resolve().parent, folder]
    roots = [str(folder), *paths]
    return Target(
        f"{where}:{name}",
        find_interpreter(python),
        str(folder),
        [*roots, *(f"{root}/src" for root in roots)],
        environment,
        None if python else nearby_environment(homes),
    )

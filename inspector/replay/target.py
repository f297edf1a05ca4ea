"""Which graph to load, and with which interpreter and environment. Nothing here runs the user's code."""

import os
from pathlib import Path
from typing import Any, NamedTuple

from inspector.history.thread import Thread
from inspector.replay.interpreter import find_interpreter, nearby_environment
from inspector.replay.project import environment_of, nearby_project
from inspector.replay.recorded import Code, RecordedRun, UntrustedCode, recorded_run
from inspector.store.protocol import Store
from inspector.support.errors import InspectorError, did_you_mean, listing
from inspector.support.keys import Key


class UnnamedGraph(InspectorError):
    """Neither the user nor anything else says which graph it is."""


class Target(NamedTuple):
    # `file.py:name` or `package.module:name`.
    spec: str
    python: str
    folder: str
    paths: list[str]
    environment: dict[str, str]
    # A virtual environment to suggest if an import fails. None if the user chose the interpreter.
    other_environment: str | None
    arguments: tuple[str, ...] = ()
    # Whether a langgraph.json names it.
    is_served: bool = False
    # For its factory.
    config: dict[str, Any] | None = None
    context: Any = None
    # Where the thread is from, as the child can open it. It may hold a password.
    source: str | None = None
    # None unless its runs are offline. Then it names what may really be called.
    live: list[str] | None = None
    names_a_saver: bool = False


def target_for(typed: str | None, python: str | None, store: Store, thread: Thread, key: Key) -> Target:
    """Whatever is not typed is as a recording, or else a server, noted it for that step."""
    target = find_target(typed, python, store.name, recorded_run(store, thread, key), served_graph(store, thread, key))
    return target._replace(is_served=target.is_served or _is_listed(target))


def _is_listed(target: Target) -> bool:
    """Whether a langgraph.json has a graph that was named by its file or module."""
    try:
        project = nearby_project(os.path.join(target.folder, _file_of(target.spec)))
    except InspectorError:
        return False

    def place(folder: Path | str, spec: str) -> tuple[str, str]:
        where = _file_of(spec)
        path = where if where.endswith(".py") else f"{where.replace('.', '/')}.py"
        return os.path.realpath(Path(folder, path)), spec.rpartition(":")[2]

    listed = [place(project.folder, spec) for spec in project.graphs.values() if "\0" not in spec] if project else []
    return place(target.folder, target.spec) in listed


def served_graph(store: Store, thread: Thread, key: Key) -> str | None:
    """The name in its langgraph.json of the graph that a server ran. One thread may run several."""
    for place in (key, thread.head()):
        if name := thread.checkpoint(place).metadata.value.text_field("graph_id"):
            return name
    record = store.thread_records([thread.id]).get(thread.id)
    return record and record.graph


def find_target(
    typed: str | None,
    python: str | None,
    database: str,
    run: RecordedRun | None = None,
    served: str | None = None,
    folder: Path | None = None,
) -> Target:
    """`typed` is FILE:NAME, MODULE:NAME, or a name in a nearby langgraph.json. `folder` stands for the current one."""
    typed = (typed or "").strip()
    code = run.code if run and run.is_trusted else None
    if not typed and run and run.code and run.spec:
        if code is None:
            raise UntrustedCode(run, run.code)
        return _recorded_target(run.spec, code, python)
    if code and not python and os.path.isfile(code.python):
        python = code.python
    if ":" in typed:
        target = _target(typed, python, folder or Path.cwd(), [], {})
        if code is None or not os.path.isdir(code.folder):
            return target
        arguments = tuple(code.arguments) if _file_of(target.spec) == _file_of(code.spec or "") else ()
        return target._replace(folder=code.folder, paths=[*target.paths, *code.paths], arguments=arguments)
    project = nearby_project(database, folder)
    if not typed and project and served in project.graphs:
        typed = served
    if project is None or typed not in project.graphs:
        offered = f" {project.folder / 'langgraph.json'} offers {listing(list(project.graphs))}." if project else ""
        near = did_you_mean(typed, project.graphs) if project and typed else ""
        why = f"The recording does not say how to load its graph: {run.why_no_spec}. " if run and not typed else ""
        raise (InspectorError if typed else UnnamedGraph)(
            f"{why}Name the graph, as in --graph agent.py:graph or --graph package.module:graph.{near or offered}"
        )
    local = [str(project.folder / entry) for entry in project.dependencies if entry.startswith(".")]
    return _target(project.graphs[typed], python, project.folder, local, environment_of(project))._replace(
        is_served=True
    )


def _file_of(spec: str) -> str:
    return os.path.normpath(spec.rpartition(":")[0])


def _recorded_target(spec: str, code: Code, python: str | None) -> Target:
    file = _file_of(spec)
    if file.endswith(".py") and not os.path.isfile(os.path.join(code.folder, file)):
        raise InspectorError(f"The recorded graph was in {file}, which is gone. Name it with --graph FILE:NAME.")
    if not os.path.isdir(code.folder):
        raise InspectorError(f"The program ran in {code.folder}, which is gone. Name the graph with --graph FILE:NAME.")
    if not python and not os.path.isfile(code.python):
        raise InspectorError(f"The program ran on {code.python}, which is gone. Name another with --python.")
    return Target(spec, find_interpreter(python or code.python), code.folder, code.paths, {}, None, (*code.arguments,))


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

"""Naming the graph in a test, so that the name holds wherever the project is."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path

from inspector.replay.regression.verdict import Arguments
from inspector.replay.target import Target
from inspector.support.errors import InspectorError

_MARKS = ("pyproject.toml", "langgraph.json", "setup.py", "setup.cfg", "requirements.txt", ".git")


def ways_to_name(target: Target, typed: str | None, home: str) -> Iterator[Arguments]:
    """For a test in the folder `home`. Those that rely on the least come first, and the code may not load by them."""
    here, folder = Path(home).resolve(), Path(target.folder).resolve()
    where, _, name = target.spec.rpartition(":")
    if target.is_served and typed:
        _refuse_if_apart(here, folder)
        yield _arguments(typed.strip(), target, here, folder, _shared(here, folder))
        return
    file = (folder / where).resolve() if where.endswith(".py") else None
    nearest = _shared(here, file.parent) if file else here
    marked = next((each for each in (nearest, *nearest.parents) if any((each / m).exists() for m in _MARKS)), None)
    project = marked if marked and marked not in (Path.home(), Path(nearest.anchor)) else nearest
    if file:
        _refuse_if_apart(here, file.parent)
    elif here.is_relative_to(folder) and not marked and folder.name:
        project = folder
    inside = folder if folder.is_relative_to(project) else file.parent if file else project
    for root in dict.fromkeys((inside, folder)):
        if root is inside or _shared(here, root).name:
            graph = f"{_relative(file, root)}:{name}" if file else target.spec
            yield _arguments(graph, target, here, root, project if root is inside else _shared(project, root))


def _arguments(graph: str, target: Target, here: Path, root: Path, project: Path) -> Arguments:
    usual = {root, root / "src", (root / graph.rpartition(":")[0]).resolve().parent}
    paths = [] if target.is_served else [Path(each).resolve() for each in target.paths]
    own = [each for each in paths if each.is_dir() and each.is_relative_to(project) and each not in usual]
    argv = [_relative(Path(word), root) if os.path.isabs(word) else word for word in target.arguments]
    is_portable = all(Path(word).is_relative_to(project) for word in target.arguments if os.path.isabs(word))
    environment = Path(target.python).parent.parent.resolve()
    has_its_own = environment != Path(sys.prefix).resolve() and environment.is_relative_to(project)
    return Arguments(
        graph,
        _relative(root, here),
        python=_relative(environment, root) if has_its_own and environment != project else None,
        paths=[_relative(each, root) for each in dict.fromkeys(own)],
        argv=argv if is_portable else [],
    )


def _refuse_if_apart(here: Path, code: Path) -> None:
    if not _shared(here, code).name:
        raise InspectorError(
            f"A test in {here} could name the code in {code} only by a path of this machine. Give --out a place inside "
            "the project."
        )


def _shared(one: Path, other: Path) -> Path:
    return next((each for each in (one, *one.parents) if other.is_relative_to(each)), Path(one.anchor))


def _relative(path: Path, start: Path) -> str:
    return Path(os.path.relpath(path, start)).as_posix()

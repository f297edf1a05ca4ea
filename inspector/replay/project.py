"""A project's langgraph.json, and the environment variables that it names."""

from pathlib import Path
from typing import NamedTuple

from inspector.support.errors import InspectorError
from inspector.support.typed_text import decoded_text

_LARGEST_PROJECT_FILE = 1_000_000


class Project(NamedTuple):
    folder: Path
    graphs: dict[str, str]
    env: str | dict[str, str] | None
    dependencies: list[str]


def nearby_project(database: str, folder: Path | None = None) -> Project | None:
    """In the current folder, the database's, or above either. A dev server's folder belongs to its own project."""
    starts = (folder or Path.cwd(), Path(database).resolve().parent)[:: -1 if Path(database).is_dir() else 1]
    path = next(
        (
            found
            for start in starts
            for above in (start, *start.parents)
            if (found := above / "langgraph.json").is_file()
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


def environment_of(project: Project) -> dict[str, str]:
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

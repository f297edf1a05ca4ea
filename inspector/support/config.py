"""`[tool.lgi]` in pyproject.toml, and the user's own config.toml."""

import os
import re
from pathlib import Path
from typing import Any

from inspector.support.errors import InspectorError
from inspector.support.typed_text import decoded_text

_LARGEST_CONFIG = 5_000_000


def lgi_table(config: str | None = None) -> tuple[Path | None, Any]:
    """The table and its file, which is `config` or else the nearest pyproject.toml that has one."""
    return _named_table(Path(config).expanduser()) if config is not None else _nearest_table()


def user_table() -> tuple[Path, Any]:
    """All of the user's file, which is for what does not belong to a project."""
    named = os.environ.get("XDG_CONFIG_HOME", "")
    path = Path(named if os.path.isabs(named) else os.path.expanduser("~/.config"), "lgi", "config.toml")
    return path, _parsed(path, _text_of(path)) if os.path.isfile(path) else {}


def _named_table(path: Path) -> tuple[Path, Any]:
    table = _table_in(path, _text_of(path))
    if table is None:
        raise InspectorError(f'{path} has no [tool.lgi] table. Add one, with a line such as max-checkpoint = "2MB".')
    return path, table


def _nearest_table() -> tuple[Path | None, Any]:
    here = Path.cwd()
    for path in (folder / "pyproject.toml" for folder in (here, *here.parents)):
        # A fault in a file that never mentions lgi is no concern of ours.
        if (
            path.is_file()
            and "lgi" in (text := _text_of(path)).lower()
            and (table := _table_in(path, text)) is not None
        ):
            return path, table
    return None, {}


def _text_of(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(_LARGEST_CONFIG + 1)
    except OSError as error:
        raise InspectorError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    if len(data) > _LARGEST_CONFIG:
        raise InspectorError(f"{path} is over 5 MB, too large for a configuration file. Check the path.")
    return decoded_text(data)


def _parsed(path: Path, text: str) -> dict[str, Any]:
    import tomllib

    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        advice = "Correct that line."
        if "\u00a0" in text:
            advice = "It holds a no-break space, as text pasted from a page often does: retype the spaces."
        elif re.search(r"=\s*[\d.]+ ?[kmgt]", text, re.IGNORECASE):
            advice = 'A size with a unit needs quotes, as in "2MB".'
        raise InspectorError(f"{path} is not valid TOML: {error}. {advice}") from None


def _table_in(path: Path, text: str) -> Any:
    tools = _parsed(path, text).get("tool")
    return (
        next((table for name, table in tools.items() if name.lower() == "lgi"), None)
        if isinstance(tools, dict)
        else None
    )

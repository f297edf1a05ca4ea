"""What is the user's own: the keys that the configuration remaps, and the theme that was last chosen."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from inspector.support.config import lgi_table, user_table
from inspector.support.errors import InspectorError
from inspector.support.state_folder import state_folder

_LONGEST_THEME = 100


def configured_keys() -> tuple[dict[str, str], list[str]]:
    """Textual's keymap, and a sentence for each thing that was left out of it. The project's keys win."""
    tables: list[tuple[str, Any]] = []
    problems = []
    for name, read in (("[keys]", user_table), ("[tool.lgi.keys]", lgi_table)):
        try:
            path, table = read()
        except InspectorError as error:
            problems.append(f"No keys were read from it: {error}")
            continue
        given = table.items() if isinstance(table, dict) else ()
        tables += ((f"{name} in {path}", keys) for key, keys in given if key.lower() == "keys")
    if not tables:
        return {}, problems
    from inspector.tui.keymap import checked_keymap  # it imports every screen

    keymap, refused = checked_keymap(tables)
    return keymap, problems + refused


def remembered_theme() -> str | None:
    """TEXTUAL_THEME wins."""
    with suppress(OSError, UnicodeError), _theme_file().open(encoding="utf-8") as file:
        return None if os.environ.get("TEXTUAL_THEME") else file.read(_LONGEST_THEME).strip()
    return None


def remember_theme(name: str) -> None:
    """A home that cannot be written to costs only the memory."""
    with suppress(OSError):
        _theme_file().parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        _theme_file().write_text(f"{name}\n", encoding="utf-8")


def _theme_file() -> Path:
    return Path(state_folder(), "theme")

"""A project's `.lgi` folder, where recordings go that the user did not name, and `@last`."""

import os
import re
from pathlib import Path

from inspector.support.errors import InspectorError

LAST = "@last"
FOLDER = ".lgi"
# A `.link` holds the path of a recording that the user named.
OWN_NAME = re.compile(r"\d{8}-\d{6}-\d{6}Z-[\w-]*\.(?:sqlite|link)")
_PROJECT_MARKS = (FOLDER, "pyproject.toml", "langgraph.json", ".git")


def recordings_folder(start: str = ".") -> Path:
    """In the nearest folder that looks like a project's, short of the home folder, or else in `start`."""
    here, home = Path(start).absolute(), Path(os.path.expanduser("~"))
    for folder in (here, *here.parents):
        if folder != here and (folder == home or not _is_ours(folder)):
            break
        if any(os.path.lexists(folder / mark) for mark in _PROJECT_MARKS):
            return folder / FOLDER
    return here / FOLDER


def _is_ours(folder: Path) -> bool:
    """Not a place that others share, such as /tmp."""
    return os.access(folder, os.W_OK) and not folder.stat().st_mode & 0o002


def entries_in(folder: Path) -> list[Path]:
    """Newest first. Only those that lgi named."""
    names = os.listdir(folder) if os.access(folder, os.R_OK) and folder.is_dir() else []
    return [folder / name for name in sorted(filter(OWN_NAME.fullmatch, names), reverse=True)]


def recordings_in(folder: Path) -> list[str]:
    """Newest first."""
    paths = (os.fsdecode(entry.read_bytes()) if entry.suffix == ".link" else str(entry) for entry in entries_in(folder))
    return list(dict.fromkeys(filter(os.path.isfile, paths)))


def is_last(db: object) -> bool:
    return isinstance(db, str) and db == LAST and not os.path.lexists(LAST)


def last_recording() -> str:
    folder = recordings_folder()
    if found := recordings_in(folder):
        return os.path.relpath(found[0])
    raise InspectorError(
        f"There is no recording in {folder}. Make one with `lgi run app.py`, or give the path of one made with --out."
    )

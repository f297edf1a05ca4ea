"""Which folder a DB argument means."""

import os

FOLDER = ".langgraph_api"
_PREFIXES = (".langgraph_checkpoint.", ".langgraph_ops.", ".langgraphjs_")


def dev_folder(db: object) -> str | None:
    """Of a project, its `.langgraph_api` under any name, or one of the files in that."""
    typed = os.fspath(db) if isinstance(db, str | os.PathLike) else ""
    if not isinstance(typed, str) or not typed or "\0" in typed:
        return None
    path = typed if os.path.lexists(typed) else os.path.expanduser(typed)
    if os.path.isdir(inner := os.path.join(path, FOLDER)):
        return os.path.normpath(inner)
    if os.path.isfile(path):
        parent, name = os.path.split(path)
        is_part = name.startswith(_PREFIXES) or (name == "store.pckl" and _holds_its_files(parent or "."))
        return os.path.normpath(parent) if is_part else None
    is_named = os.path.basename(os.path.abspath(path)) == FOLDER
    return os.path.normpath(path) if os.path.isdir(path) and (is_named or _holds_its_files(path)) else None


def _holds_its_files(folder: str) -> bool:
    try:
        return any(name.startswith(_PREFIXES) for name in os.listdir(folder))
    except OSError:
        return False

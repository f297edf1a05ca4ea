"""Giving threads other ids, in a copy that lgi has just written."""

from collections.abc import Callable

from inspector.store.sqlite.schema import table_names
from inspector.store.writer import writing

_COLUMNS = {
    **dict.fromkeys(("checkpoints", "writes", "lgi_invocations", "lgi_attempts", "lgi_calls"), ("thread_id",)),
    "lgi_threads": ("thread_id", "name", "program_thread_id"),
}


def rename_threads(path: str, renamed: Callable[[str], str]) -> dict[str, str]:
    """Gives the new id of each thread that has one. No byte of an old id is left in the file."""
    changed: dict[str, str] = {}
    with writing(path) as new:
        for table in (name for name in _COLUMNS if name in table_names(new)):
            for column in _COLUMNS[table]:
                query = f"SELECT DISTINCT {column} FROM {table} WHERE typeof({column}) = 'text' ORDER BY 1"
                names = {old: renamed(old) for (old,) in new.execute(query).fetchall()}
                if names := {old: name for old, name in names.items() if name != old}:
                    changed |= names
                    new.create_function("renamed", 1, names.get)
                    new.execute(f"UPDATE {table} SET {column} = renamed({column}) WHERE renamed({column}) NOT NULL")
        if changed:
            new.commit()
            new.execute("VACUUM")
    return changed

"""Noticing what another process has written."""

from typing import NamedTuple

from inspector.history.database import Database
from inspector.store.protocol import Mark, ThreadRow


class News(NamedTuple):
    mark: Mark
    rows: list[ThreadRow]
    # The threads with new rows. None on the first look, and when the file has been replaced.
    touched: set[str] | None
    size: int


def look(database: Database, last: Mark | None) -> News | None:
    """None if nothing has changed since `last`."""
    store = database.store
    mark = store.mark()
    if mark == last:
        return None
    grew = last is not None and mark.last_checkpoint >= last.last_checkpoint and mark.last_write >= last.last_write
    touched = store.threads_written_since(last) if last and grew and mark.identity == last.identity else None
    if touched is None:
        database.forget()
    return News(mark, database.threads(), touched, store.size())

"""Work on a copy that lgi has just written, and that nothing else has open."""

from inspector.store.writer import writing


def drop_checkpoints(path: str) -> None:
    """And their writes. Other tables stay."""
    with writing(path) as file:
        file.executescript("PRAGMA synchronous = OFF; DELETE FROM checkpoints; DELETE FROM writes")


def shrink(path: str) -> None:
    """Each table and index takes a page, however few rows it has. No deleted byte is left."""
    with writing(path) as file:
        file.executescript("PRAGMA journal_mode = DELETE; PRAGMA page_size = 1024; VACUUM")


def is_encrypted(path: str) -> bool:
    with writing(path) as file:
        return bool(file.execute("SELECT 1 FROM checkpoints WHERE type LIKE '%+%' LIMIT 1").fetchall())

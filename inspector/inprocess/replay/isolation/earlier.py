"""Going on in a replay's own file: what that replay wrote beside its thread is in no saver or Store."""

from __future__ import annotations

from contextlib import closing
from typing import Any

from .connections import columns_of, read_only
from .layer import LOG_TABLE, THREAD, Layer, Written


def is_a_replays_file(source: str | None) -> bool:
    return source is not None and "://" not in source and columns_of(source, LOG_TABLE) == list(Written._fields)


def carry_over(source: str | None, layer: Layer) -> None:
    if source is None or not is_a_replays_file(source):
        return
    horizon = layer.horizon or "~"
    with closing(read_only(source)) as earlier:
        query = f"SELECT * FROM {LOG_TABLE} WHERE written_id < ? AND owner NOT LIKE 'memory %' ORDER BY rowid"
        for row in map(Written._make, earlier.execute(query, (horizon,)).fetchall()):
            if row.kind != THREAD:
                layer.carried.append(row)
                layer.log(*row[1:], at=row.written_id)
            elif layer.plan and row.key != layer.plan.thread_id:
                _copy_thread(earlier, layer, row.key, horizon)
                layer.log(*row[1:], at=row.written_id)
                layer.threads[row.owner, row.name] = row.key


def _copy_thread(earlier: Any, layer: Layer, name: str, horizon: str) -> None:
    for table in ("checkpoints", "writes"):
        theirs = {row[1] for row in earlier.execute(f"PRAGMA table_info({table})")}
        columns = [row[1] for row in layer.execute(f"PRAGMA table_info({table})") if row[1] in theirs]
        listed, marks = ", ".join(columns), ", ".join("?" * len(columns))
        rows = earlier.execute(
            f"SELECT {listed} FROM {table} WHERE thread_id = ? AND checkpoint_id < ?", (name, horizon)
        )
        with layer.file.cursor() as cursor:
            cursor.executemany(f"INSERT OR REPLACE INTO {table} ({listed}) VALUES ({marks})", rows)

"""Checkpoints and writes, as the rows that SqliteSaver would make of them."""

from __future__ import annotations

import sqlite3
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from langgraph.checkpoint.base import WRITES_IDX_MAP

from .encoding import Encoder
from .masking import Masker
from .values import json_blob, sealed

_COLUMNS = "thread_id, checkpoint_ns, checkpoint_id, task_id, task_path, idx, channel, type, value"


class Saved(NamedTuple):
    checkpoint: Mapping[str, Any]
    metadata: Mapping[str, Any]
    parent_id: str | None
    # Each is a task's id, a channel and a value. Only a checkpoint that was loaded has any.
    pending_writes: Sequence[tuple[str, str, Any]] = ()


class Rows:
    """Of one namespace of one thread. Encoding is apart from storing, so that it needs no lock."""

    def __init__(self, thread_id: str, ns: str, encoder: Encoder, masker: Masker, cipher: Any) -> None:
        self._place = (thread_id, ns)
        self._encoder, self._masker, self._cipher = encoder, masker, cipher

    def checkpoint_row(self, saved: Saved) -> tuple[Any, ...]:
        checkpoint = saved.checkpoint
        versions = {
            "channel_versions": _as_texts(checkpoint["channel_versions"]),
            "versions_seen": {node: _as_texts(seen) for node, seen in checkpoint["versions_seen"].items()},
        }
        blob = sealed(self._encoder.blob({**checkpoint, **versions}), self._cipher)
        metadata = json_blob(self._masker.metadata(saved.metadata)).data
        return (*self._place, checkpoint["id"], saved.parent_id, *blob, metadata)

    def write_rows(self, checkpoint_id: str, task_id: str, path: str, writes: Sequence[Any]) -> list[tuple[Any, ...]]:
        task = (*self._place, checkpoint_id, task_id, path)
        return [
            (*task, WRITES_IDX_MAP.get(channel, place), channel, *sealed(self._encoder.blob(value), self._cipher))
            for place, (channel, value) in enumerate(writes)
        ]

    def adopt(self, connection: sqlite3.Connection, saved: Saved, is_recorded: bool) -> None:
        """Add what the recording lacks of a checkpoint that a saver gave back."""
        checkpoint_id = saved.checkpoint["id"]
        if not is_recorded:
            put_checkpoint(connection, self.checkpoint_row(saved), "IGNORE")
        by_task: dict[str, list[tuple[str, Any]]] = {}
        for task_id, channel, value in saved.pending_writes:
            by_task.setdefault(task_id, []).append((channel, value))
        # A saver does not give back a write's index, so a task's ordinary writes are added all or none.
        query = (
            "SELECT task_id FROM writes WHERE thread_id = ? AND checkpoint_ns = ? AND checkpoint_id = ? AND idx >= 0"
        )
        finished = {row[0] for row in connection.execute(query, (*self._place, checkpoint_id))} if by_task else ()
        for task_id, writes in by_task.items():
            if task_id not in finished:
                ordered = sorted(writes, key=lambda write: write[0] in WRITES_IDX_MAP)
                put_writes(connection, self.write_rows(checkpoint_id, task_id, "", ordered), "IGNORE")


def put_checkpoint(connection: sqlite3.Connection, row: tuple[Any, ...], on_conflict: str = "REPLACE") -> None:
    connection.execute(f"INSERT OR {on_conflict} INTO checkpoints VALUES (?, ?, ?, ?, ?, ?, ?)", row)


def put_writes(connection: sqlite3.Connection, rows: list[tuple[Any, ...]], on_conflict: str = "") -> None:
    on_conflict = on_conflict or ("REPLACE" if all(row[5] < 0 for row in rows) else "IGNORE")
    connection.executemany(f"INSERT OR {on_conflict} INTO writes ({_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", rows)


def _as_texts(versions: Mapping[str, Any]) -> dict[str, Any]:
    """A graph with no saver counts in numbers. SqliteSaver could not run on from those, as it counts in texts."""
    return {name: f"{each:032}.0" if type(each) is int else each for name, each in versions.items()}

"""Which thread of the recording an invocation belongs to."""

from __future__ import annotations

import itertools
import os
import sqlite3
import weakref
from typing import Any

_DEFAULT_GRAPH_NAME = "LangGraph"
# By each saver's id. They outlive a recorder, since a notebook adds to one recording many times.
_labels: dict[int, tuple[Any, str]] = {}


class Threads:
    """Every method is called inside a transaction."""

    def without_a_saver(self, connection: sqlite3.Connection, thread_id: str | None, graph_name: str) -> str:
        name = thread_id or ("run" if graph_name == _DEFAULT_GRAPH_NAME else graph_name)
        return _new(connection, name, thread_id, None)

    def of_saver(
        self, connection: sqlite3.Connection, saver: Any, thread_id: str, ns: str, start: str | None
    ) -> tuple[str, bool]:
        """And whether it holds `start`, the checkpoint that was loaded.

        A thread is known by its checkpoints, since savers on one database are many objects, in many processes.
        """
        holder = start and connection.execute(
            "SELECT thread_id FROM lgi_threads CROSS JOIN checkpoints USING (thread_id) WHERE name = ?"
            " AND saver NOT NULL AND checkpoint_ns = ? AND checkpoint_id = ? ORDER BY number DESC LIMIT 1",
            (thread_id, ns, start),
        ).fetchone()  # fmt: skip
        if holder:
            return holder[0], True
        label = _label(saver)
        query = "SELECT thread_id FROM lgi_threads WHERE saver = ? AND name = ? ORDER BY number DESC LIMIT 1"
        same = connection.execute(query, (label, thread_id)).fetchone()
        if same and (start or ns or not _was_deleted(connection, same[0])):
            return same[0], False
        return _new(connection, thread_id, thread_id, label), False


def _label(saver: Any) -> str:
    key = id(saver)
    if key not in _labels:
        _labels[key] = (weakref.ref(saver, lambda _: _labels.pop(key, None)), os.urandom(4).hex())
    return f"{type(saver).__name__} {os.getpid()}-{_labels[key][1]}"


def _was_deleted(connection: sqlite3.Connection, thread_id: str) -> bool:
    """Given that its saver has nothing for it now: it had checkpoints, and no run is about to save the first."""
    (answer,) = connection.execute(
        "SELECT EXISTS (SELECT 1 FROM checkpoints WHERE thread_id = :id AND checkpoint_ns = '')"
        " AND NOT EXISTS (SELECT 1 FROM lgi_invocations WHERE thread_id = :id AND ended_at IS NULL)",
        {"id": thread_id},
    ).fetchone()
    return bool(answer)


def _new(connection: sqlite3.Connection, name: str, program_thread_id: str | None, saver: str | None) -> str:
    (last,) = connection.execute("SELECT ifnull(max(number), 0) FROM lgi_threads WHERE name = ?", (name,)).fetchone()
    for number in itertools.count(last + 1):
        thread_id = f"{name}-{number}" if program_thread_id is None else name if number == 1 else f"{name}~{number}"
        row = (thread_id, name, number, program_thread_id, saver)
        if connection.execute("INSERT OR IGNORE INTO lgi_threads VALUES (?, ?, ?, ?, ?)", row).rowcount:
            break
    return thread_id

"""Saying in a recording's copy that a replay went on in it, so that the last recorded ending no longer stands."""

import sqlite3
import time
from contextlib import closing, suppress

from inspector.store.recorded import REPLAYED, Invocation


def note_replay(path: str, of: Invocation, from_checkpoint_id: str) -> None:
    """The new row names the same code and settings, for a replay of the replay."""
    row = (of.thread_id, of.checkpoint_ns, from_checkpoint_id, now := time.time(), now, of.is_async, REPLAYED)
    # A damaged recording's copy may lack the table, and then has no ending either.
    with suppress(sqlite3.OperationalError), closing(sqlite3.connect(path)) as connection, connection:
        connection.execute(
            "INSERT INTO lgi_invocations (thread_id, checkpoint_ns, from_checkpoint_id, started_at, ended_at, is_async,"
            " outcome, process_value, graph_value, settings_value) SELECT ?, ?, ?, ?, ?, ?, ?, process_value,"
            " graph_value, settings_value FROM lgi_invocations WHERE invocation_id = ?",
            (*row, of.invocation_id),
        )

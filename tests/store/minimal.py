"""The least that a store can be: six members, here over a SqliteSaver's tables."""

from inspector.codec.blobs import read_blob
from inspector.codec.checkpoint import read_body, read_metadata
from inspector.store.protocol import Checkpoint, Link, Store, Write, missing_checkpoint, thread_rows

_AT_KEY = "WHERE thread_id = ? AND checkpoint_ns = ? AND checkpoint_id = ?"


class MinimalStore(Store):
    name = "the minimal store"

    def __init__(self, connection):
        self._connection = connection

    def threads(self, newest=None):
        columns = "thread_id, count(*), checkpoint_ns, min(checkpoint_id), max(checkpoint_id)"
        return list(thread_rows(self._rows(f"SELECT {columns} FROM checkpoints GROUP BY 1, 3")).values())

    def links(self, thread_id):
        columns = "checkpoint_ns, checkpoint_id, parent_checkpoint_id, length(checkpoint), length(metadata), rowid"
        rows = self._rows(f"SELECT {columns} FROM checkpoints WHERE thread_id = ? ORDER BY 1, 2", thread_id)
        return [Link(*row) for row in rows]

    def checkpoints(self, keys):
        query = f"SELECT parent_checkpoint_id, type, checkpoint, metadata FROM checkpoints {_AT_KEY}"
        for key in keys:
            match self._rows(query, *key):
                case [(parent_id, tag, blob, metadata)]:
                    yield Checkpoint(
                        key, parent_id, len(blob), read_body(read_blob(tag, blob)), read_metadata(metadata)
                    )
                case _:
                    yield missing_checkpoint(key)

    def writes(self, key):
        task_path = "task_path" if "task_path" in self._columns_of_writes() else "''"
        columns = f"task_id, {task_path}, idx, channel, type, value, rowid"
        rows = self._rows(f"SELECT {columns} FROM writes {_AT_KEY} ORDER BY 2, 1, 3", *key)
        return [Write(*place, read_blob(tag, data), len(data), serial) for *place, tag, data, serial in rows]

    def close(self):
        self._connection.close()

    def _columns_of_writes(self):
        return [row[1] for row in self._rows("PRAGMA table_info(writes)")]

    def _rows(self, query, *parameters):
        return self._connection.execute(query, parameters).fetchall()

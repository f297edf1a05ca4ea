"""A graph attached for looking: what the file alone leaves to inference is asked of its real `get_state_history`."""

import base64
import os
import shutil
import tempfile
import threading
import weakref

from inspector.codec.blobs import read_blob
from inspector.export.thread_copy import copy_thread
from inspector.history.thread import Exact, Thread
from inspector.inprocess.protocol import CheckState, Invalid, ReadHistory, Release
from inspector.replay.process import Child, Log
from inspector.replay.shape import mismatches, shapes_of
from inspector.replay.target import Target
from inspector.store.protocol import Store
from inspector.support.cache import Cache
from inspector.support.errors import InspectorError
from inspector.support.keys import Key

PAGE = 20
_CACHE_BYTES = 64_000_000


class Attachment:
    """LangGraph's saver writes to any file it opens, so the graph is shown a private copy of the thread."""

    def __init__(self, store: Store, target: Target, log: Log) -> None:
        self.target = target
        self._store = store
        self._log = log
        self._child = Child(target, log)
        self.shapes = shapes_of(self._child)
        self._folder = tempfile.mkdtemp(prefix="lgi-attached-")
        self._copied: tuple[str, str, int] | None = None
        self._known: Cache[Key, tuple[Exact | None]] = Cache(_CACHE_BYTES, at_least=2 * PAGE)
        self._turn = threading.RLock()
        self.close = weakref.finalize(self, _close, self._child, self._folder)

    def exact(self, thread: Thread, key: Key) -> Exact | None:
        """None where the code is not this thread's, or cannot read it."""
        with self._turn:
            if self._known.get(key) is None:
                self._known.put(key, (None,))
                try:
                    if not mismatches(self.shapes, thread.unattached(), key):
                        self._load_page(thread, key)
                except InspectorError as error:
                    self._log(str(error))
                except BaseException:
                    self._known.clear()
                    raise
            return (self._known.get(key) or (None,))[0]

    def invalid_values(self, thread: Thread, key: Key) -> list[Invalid]:
        with self._turn:
            return self._child.ask(CheckState(self._copy_of(thread), *key), keep_alive=True)

    def _copy_of(self, thread: Thread) -> str:
        version = (thread.id, max(tree.head for tree in thread.trees.values()), thread.size)
        path = os.path.join(self._folder, "thread.sqlite")
        if version != self._copied:
            self._copied = None
            self._child.ask(Release(), keep_alive=True)
            for name in os.listdir(self._folder):
                os.remove(os.path.join(self._folder, name))
            copy_thread(self._store, thread, path, None, lambda *_: None)
            self._copied = version
        return path

    def _load_page(self, thread: Thread, key: Key) -> None:
        ids, path = thread.trees[key.ns].ids, self._copy_of(thread)
        end = (ids.index(key.checkpoint_id) // PAGE + 1) * PAGE
        before = ids[end] if end < len(ids) else None
        for state in self._child.ask(ReadHistory(path, thread.id, key.ns, before, PAGE), keep_alive=True):
            values = {name: read_blob(blob.tag, base64.b64decode(blob.base64)) for name, blob in state.values.items()}
            exact = Exact([(task.id, task.name) for task in state.tasks], values)
            self._known.put(
                thread.key(key.ns, state.checkpoint_id), (exact,), 500 + sum(v.size for v in values.values())
            )


def _close(child: Child, folder: str) -> None:
    child.end()
    shutil.rmtree(folder, ignore_errors=True)

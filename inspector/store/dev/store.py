"""The Store for a dev server's folder. Its files are those of an InMemorySaver, and are read whole."""

import os
import threading
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from msgspec.structs import replace

from inspector.store.advice import GENERAL_ADVICE, Advice
from inspector.store.capabilities import Capabilities
from inspector.store.dev import javascript_files, python_files
from inspector.store.dev.address import FOLDER, dev_folder
from inspector.store.dev.files import Flushed
from inspector.store.dev.long_term import DevMemory
from inspector.store.dev.operations import no_operations
from inspector.store.long_term import LongTermMemory
from inspector.store.memory import MemoryStore
from inspector.store.records import Alert, ThreadRecord, ThreadRow
from inspector.support.errors import InspectorError, listing
from inspector.support.units import count

_ADVICE = replace(
    GENERAL_ADVICE,
    overhead="The files' own encoding, which makes bytes up to twice as long.",
    orphaned_writes=f"They go when you stop the server and delete {FOLDER}, with every thread.",
)
_UNFLUSHED = (
    "Once a thread's history has been asked for, as Studio does, `langgraph dev` saves checkpoints only when it stops. "
    "Stop it with Ctrl+C, or give lgi its address, such as http://127.0.0.1:2024. If it was killed, they are lost."
)


class _Maps(NamedTuple):
    storage: dict[str, Any]
    writes: dict[Any, Any]
    blobs: dict[Any, Any]
    transcripts: dict[Any, Any]
    transcript_entries: dict[Any, Any]


def open_dev_folder(db: object) -> "DevFolderStore":
    return DevFolderStore(dev_folder(db) or str(db))


class DevFolderStore(MemoryStore):
    capabilities = Capabilities(exact_sizes=True, following=True, disk_usage=True)

    def __init__(self, folder: str) -> None:
        super().__init__(_Maps({}, {}, {}, {}, {}))
        self._folder, self._lock = folder, threading.Lock()
        parsers = python_files.storage, python_files.writes, *[python_files.by_tuple] * 2
        self._pickles = [
            Flushed[dict[Any, Any]](folder, f".langgraph_checkpoint.{number}.pckl", parse, {})
            for number, parse in enumerate((*parsers, python_files.transcript_entries), 1)
        ]
        empty = javascript_files.Checkpoints({}, {})
        self._json = Flushed(folder, ".langgraphjs_api.checkpointer.json", javascript_files.checkpoints, empty)
        self._operations = [
            Flushed(folder, ".langgraph_ops.pckl", python_files.operations, no_operations()),
            Flushed(folder, ".langgraphjs_ops.json", javascript_files.operations, no_operations()),
        ]
        self._files: list[Flushed[Any]] = [*self._pickles, self._json, *self._operations]
        self._memory = DevMemory(folder)
        self._rows: list[ThreadRow] = []
        self._records: dict[str, ThreadRecord] = {}
        self._stamps: dict[str, object] | None = None
        self._alert: Alert | None = None
        self._ahead: list[str] = []
        self.refresh()
        if not self._rows and self._alert and self._alert.word == "damaged":
            raise InspectorError(self._alert.text)

    @property
    def name(self) -> str:
        return self._folder

    @property
    def short_name(self) -> str:
        return os.path.join(*os.path.abspath(self._folder).split(os.sep)[-2:])

    @property
    def address(self) -> tuple[str, ...]:
        return (self._folder,)

    @property
    def advice(self) -> Advice:
        return replace(_ADVICE, partial_view=self._alert.text if self._alert else None)

    @property
    def alert(self) -> Alert | None:
        return self._alert

    @property
    def long_term_memory(self) -> LongTermMemory:
        return self._memory.now()

    @property
    def location(self) -> str | None:
        return self._memory.listed()

    def close(self) -> None:
        self._memory.close()

    def is_stored_at(self, path: str) -> bool:
        return os.path.dirname(os.path.realpath(os.path.expanduser(path))) == os.path.realpath(self._folder)

    def threads(self, newest: int | None = None) -> list[ThreadRow]:
        return list(self._rows)

    def thread_records(self, thread_ids: Sequence[str]) -> Mapping[str, ThreadRecord]:
        """One that is ahead of its checkpoints would tell of another run than they do."""
        found = {each: self._records[each] for each in thread_ids if each in self._records}
        return found | {each: found[each]._replace(status=None, error=None) for each in self._ahead if each in found}

    def size(self) -> int:
        return sum(file.size for file in self._files) + sum(self._memory.file_sizes().values())

    def other_tables(self) -> dict[str, int]:
        return {file.name: file.size for file in self._operations if file.size} | self._memory.file_sizes()

    def refresh(self) -> None:
        with self._lock:
            if [file for file in self._files if file.look()]:
                self._take_files()

    def stamps(self) -> Mapping[str, object]:
        self.refresh()
        with self._lock:
            if self._stamps is None:
                sizes = Counter(key[0] for key in self._saver.blobs)
                for table in (self._saver.writes, self._saver.transcript_entries):
                    for key, rows in table.items():
                        sizes[key[0]] += len(rows)
                times = {thread_id: record.updated_at for thread_id, record in self._records.items()}
                self._stamps = {row[0]: (row, sizes[row[0]], times.get(row[0])) for row in self._rows}
            return self._stamps

    def _take_files(self) -> None:
        storage, writes, *rest = (file.contents for file in self._pickles)
        self._saver = _Maps(storage | self._json.contents.storage, writes | self._json.contents.writes, *rest)
        self._rows, self._stamps, self._write_index = super().threads(), None, (None, {})
        self._records = {key: record for file in self._operations for key, record in file.contents.threads.items()}
        rows = {row.thread_id: row for row in self._rows}
        self._ahead = [thread_id for file in self._operations for thread_id in file.contents.ahead_of(rows)]
        self._alert = self._damage() or self._staleness()

    def _damage(self) -> Alert | None:
        damaged = [
            f"{os.path.join(self._folder, f.name)} cannot be read: {f.problem}." for f in self._files if f.problem
        ]
        return Alert("damaged", " ".join([*damaged, "What it holds is left out. Copy it again."])) if damaged else None

    def _staleness(self) -> Alert | None:
        if not self._ahead:
            return None
        which = f"{count(len(self._ahead), 'thread')} ({listing(self._ahead, 2)})"
        return Alert("stale", f"This folder seems stale: it lacks the last checkpoints of {which}. {_UNFLUSHED}")

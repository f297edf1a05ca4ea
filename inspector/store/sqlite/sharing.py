"""Passes over a large file, a span of its threads to each of a few processes."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from functools import partial
from os import fsdecode, fsencode
from typing import TYPE_CHECKING

from msgspec import msgpack

from inspector.store.cipher import ENVIRONMENT_CIPHER
from inspector.store.records import ControlWrites, ScannedCheckpoint, ScannedWrite, ThreadRow
from inspector.store.sqlite import scan, usage
from inspector.store.sqlite.file import SqliteFile
from inspector.store.sqlite.reader import Reader
from inspector.store.sqlite.spans import Span
from inspector.store.sweep import Sweep
from inspector.store.usage import Orphans, Usage
from inspector.support import workers

if TYPE_CHECKING:
    from inspector.store.sqlite.store import SqliteStore

_MOST_HELPERS = 3


def helpers() -> int:
    """The processes to start, beside this one."""
    return min(workers.cores() - 1, _MOST_HELPERS)


def shared_usage(reader: Reader, spans: list[Span]) -> Iterator[list[Usage]]:
    parts, here = map(msgpack.encode, spans), partial(_measured, reader)
    decode = msgpack.Decoder(list[Usage]).decode
    with closing(workers.shared_out(measurer, fsencode(reader.source.path), parts, helpers(), here)) as replies:
        yield from map(decode, replies)


def measurer(path: bytes) -> Callable[[bytes], bytes]:
    return partial(_measured, Reader(SqliteFile(fsdecode(path)), ENVIRONMENT_CIPHER.decrypt))


def _measured(reader: Reader, part: bytes) -> bytes:
    return msgpack.encode([piece for batch in usage.usage(reader, msgpack.decode(part, type=Span)) for piece in batch])


class SpanSweep(Sweep):
    def __init__(self, store: "SqliteStore", reader: Reader, span: Span) -> None:
        super().__init__(store, [])
        self._reader, self._span = reader, span

    def threads(self) -> Sequence[ThreadRow]:
        return scan.thread_list(self._reader, self._span)

    def threads_with_errors(self) -> set[str]:
        return usage.threads_with_errors(self._reader, self._span)

    def orphans(self) -> Iterable[Orphans]:
        return usage.orphans(self._reader, self._span)

    def control_writes(self) -> Iterable[ControlWrites]:
        return usage.control_writes(self._reader, self._span)

    def scan_writes(self) -> Iterable[ScannedWrite]:
        return scan.scan_writes(self._reader, self._span)

    def scan(self) -> Iterable[ScannedCheckpoint]:
        return scan.scan_checkpoints(self._reader, self._span)

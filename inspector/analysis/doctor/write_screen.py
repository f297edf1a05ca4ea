"""One pass over the write rows, in whatever order they are stored, for the threads that are worth a closer look."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import itemgetter

from msgspec import Raw

from inspector.analysis.secrets.detection import may_hold_a_secret
from inspector.codec.channels import ERROR, is_bookkeeping
from inspector.codec.json import JsonValue
from inspector.codec.soundness import MALFORMED, check_msgpack, obstacle_in
from inspector.store.protocol import ScannedWrite

_SCREENED_AT_ONCE = 50_000
# An empty list, dict, text or set, and zero.
_EMPTY_MSGPACK = frozenset(
    {b"\x90", b"\x80", b"\xa0", b"\xc7\x0f\x00\x93\xa8builtins\xa3set\x90", b"\x00", b"\xcb" + bytes(8)}
)
_LONGEST_EMPTY = max(map(len, _EMPTY_MSGPACK))
_EMPTY_JSON = frozenset({b"[]", b"{}", b'""', b"0", b"null"})


class WriteScreen:
    def __init__(self) -> None:
        self.with_errors: set[str] = set()
        self.with_secrets: set[str] = set()
        self.with_unreadable_rows: set[str] = set()
        # The channels that were given an empty value, by a hash of the checkpoint's id, which takes less memory.
        self.empty_writes: dict[int, tuple[str, ...]] = {}
        self._names: dict[tuple[str, ...], tuple[str, ...]] = {}

    def scan(self, writes: Iterable[ScannedWrite]) -> Iterator[None]:
        """Yields now and then."""
        batch: list[ScannedWrite] = []
        size = 0
        for write in writes:
            thread_id, checkpoint_id, channel, encoding, data = write
            if channel == ERROR:
                self.with_errors.add(thread_id)
            if encoding == "msgpack":
                is_empty = len(data) <= _LONGEST_EMPTY and data in _EMPTY_MSGPACK
                try:
                    check_msgpack(data)
                except MALFORMED:
                    self.with_unreadable_rows.add(thread_id)
            elif encoding == "null":
                if not is_bookkeeping(channel):
                    self._note_empty(checkpoint_id, channel)
                continue
            else:
                is_empty = encoding == "json" and len(data) < 5 and data in _EMPTY_JSON
                if not _is_readable(encoding, data):
                    self.with_unreadable_rows.add(thread_id)
            if is_empty:
                if not is_bookkeeping(channel):
                    self._note_empty(checkpoint_id, channel)
                continue
            batch.append(write)
            size += len(data)
            if size > _SCREENED_AT_ONCE:
                self.with_secrets.update(_suspects(batch))
                batch, size = [], 0
                yield
        self.with_secrets.update(_suspects(batch))

    def _note_empty(self, checkpoint_id: str, channel: str) -> None:
        mark = hash(checkpoint_id)
        known = self.empty_writes.get(mark, ())
        if channel not in known:
            names = (*known, channel)
            self.empty_writes[mark] = self._names.setdefault(names, names)


def _is_readable(encoding: str, data: bytes) -> bool:
    return encoding == "bytes" or (encoding == "json" and obstacle_in(JsonValue(Raw(data))) is None)


def _suspects(writes: list[ScannedWrite]) -> list[str]:
    """Most batches hold no secret, so threads are told apart only in one that may."""

    def may_hold(rows: Iterable[ScannedWrite]) -> bool:
        return may_hold_a_secret(b"\0".join(map(itemgetter(4), rows)))

    if not may_hold(writes):
        return []
    threads = groupby(sorted(writes, key=itemgetter(0)), itemgetter(0))
    return [thread_id for thread_id, rows in threads if may_hold(rows)]

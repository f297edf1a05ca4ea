"""A Store's items in a temporary file, for a replay whose process cannot open the source itself."""

import os
import tempfile
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack

import msgspec
from xxhash import xxh3_128

from inspector.codec.plain import to_plain
from inspector.store.long_term import LongTermMemory, MemoryItem
from inspector.support.cancel import stop_if_cancelled
from inspector.support.errors import InspectorError
from inspector.support.scratch import scratch_folder
from inspector.support.units import format_size

MOST_ITEMS, MOST_BYTES = 10_000, 50_000_000
# The TUI prepares a replay for each preview.
_FRESH_SECONDS = 30


class ListedItems:
    def __init__(self) -> None:
        self._lock, self._scratch = threading.RLock(), ExitStack()
        self._folder: str | None = None
        self._fetched: tuple[float, str | None] | None = None

    def location(self, items: Iterable[MemoryItem]) -> str:
        return self._written(map(_line, items))

    def remote_location(self, memory: Callable[[], LongTermMemory | None]) -> str | None:
        """A Store that is too large to fetch for one replay, or that fails, gives no item and says why."""
        with self._lock:
            if self._fetched is None or time.monotonic() > self._fetched[0] + _FRESH_SECONDS:
                try:
                    lines = list(_limited(found.items())) if (found := memory()) else []
                except InspectorError as error:
                    lines = [msgspec.json.encode(f"The source's Store is left out. {error}") + b"\n"]
                self._fetched = time.monotonic(), self._written(lines) if lines else None
            return self._fetched[1]

    def close(self) -> None:
        self._folder = self._fetched = None
        self._scratch.close()

    def _written(self, lines: Iterable[bytes]) -> str:
        """Named by its contents, since a graph's process is kept for as long as the name stays the same."""
        with self._lock:
            if self._folder is None:
                self._folder = self._scratch.enter_context(scratch_folder(tempfile.gettempdir(), "lgi-store-")).path
            digest = xxh3_128()
            with open(partial := os.path.join(self._folder, "partial"), "wb") as file:
                for line in lines:
                    digest.update(line)
                    file.write(line)
            os.replace(partial, path := os.path.join(self._folder, f"{digest.hexdigest()}.jsonl"))
            return f"items://{path}"


def _line(item: MemoryItem) -> bytes:
    stop_if_cancelled()
    row = item.namespace, item.key, to_plain(item.value), item.created_at, item.updated_at
    return msgspec.json.encode(row) + b"\n"


def _limited(items: Iterable[MemoryItem]) -> Iterator[bytes]:
    size = 0
    for number, item in enumerate(items, 1):
        size += item.size
        if number > MOST_ITEMS or size > MOST_BYTES:
            raise InspectorError(
                f"It has over {MOST_ITEMS:,} items or {format_size(MOST_BYTES)}. To have them, copy the source with "
                "`lgi export DB --out FILE.sqlite`, and replay from that file."
            )
        yield _line(item)

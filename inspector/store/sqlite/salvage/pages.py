"""A file's pages as of its last commit, as far as it and its log hold them."""

import os
from typing import BinaryIO

from inspector.store.sqlite.salvage.log import PAGE_SIZES, Log

HEADER_BYTES = 100
_ENCODINGS = {2: "utf-16-le", 3: "utf-16-be"}
# SQLite never writes the page that holds this byte, which is for locking.
_LOCKED_BYTE = 1 << 30


class NothingLeft(Exception):
    pass


def locked_page(page_size: int) -> int:
    return _LOCKED_BYTE // page_size + 1


class Pages:
    def __init__(self, main: BinaryIO, wal: BinaryIO | None) -> None:
        self._main, self._wal = main, wal
        log = Log(wal) if wal else None
        self._in_log, logged_count = log.committed() if log else ({}, 0)
        stated = int.from_bytes(main.read(18)[16:])
        self.size = log.page_size if log and logged_count else 65536 if stated == 1 else stated
        header = self.read(1)[:HEADER_BYTES] if self.size in PAGE_SIZES else b""
        if len(header) < HEADER_BYTES or not header.startswith(b"SQLite format 3\0"):
            raise NothingLeft
        self.usable = self.size - header[20]
        self.encoding = _ENCODINGS.get(header[59], "utf-8")
        self._first_trunk, self._free_count = int.from_bytes(header[32:36]), int.from_bytes(header[36:40])
        whole, spare = divmod(os.fstat(main.fileno()).st_size, self.size)
        # How many there should be.
        self.count = logged_count or int.from_bytes(header[28:32]) or whole + bool(spare)
        in_main = range(1, min(whole + bool(spare), self.count) + 1)
        only_in_log = sorted(number for number in self._in_log if len(in_main) < number <= self.count)
        self.numbers = [*in_main, *only_in_log]
        self.lost = (
            self.count - len(self.numbers) + bool(spare and whole < self.count and whole + 1 not in self._in_log)
        )

    def read(self, number: int) -> bytes:
        """Short or empty if the file ends first."""
        if self._wal and number in self._in_log:
            self._wal.seek(self._in_log[number])
            return self._wal.read(self.size)
        if number < 1:
            return b""
        self._main.seek((number - 1) * self.size)
        return self._main.read(self.size)

    def free(self) -> tuple[set[int], bool]:
        """Those that are known to hold only what was deleted, and whether that is all of them."""
        found: set[int] = set()
        trunk = self._first_trunk
        while trunk and trunk not in found and len(page := self.read(trunk)) == self.size:
            listed = page[8 : 8 + 4 * int.from_bytes(page[4:8])]
            found.update((trunk, *(int.from_bytes(listed[at : at + 4]) for at in range(0, len(listed), 4))))
            trunk = int.from_bytes(page[:4])
        return found, len(found) >= self._free_count

"""Which pages a write-ahead log holds."""

import os
import struct
from collections.abc import Iterator
from typing import BinaryIO

from inspector.support.cancel import stop_if_cancelled

_HEADER = struct.Struct(">4I8s2I")
# The page's number, the database's length in pages if this frame ends a transaction, the salt and the checksum.
_FRAME = struct.Struct(">2I8s2I")
_MAGIC = 0x377F0682
PAGE_SIZES = frozenset(1 << power for power in range(9, 17))


class Log:
    """Its `page_size` is 0 if it has no sound header."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._size = os.fstat(file.fileno()).st_size
        magic, _, page_size, _, self._salt, *self._first_sums = _HEADER.unpack(file.read(32).ljust(32, b"\0"))
        self.page_size: int = page_size if magic & ~1 == _MAGIC and page_size in PAGE_SIZES else 0
        self._order = ">" if magic & 1 else "<"

    def page_numbers(self) -> set[int]:
        """From the frames' headers alone, so some may never have been committed."""
        return {number for _, number, _, _ in self._frames()}

    def ends_midway(self) -> bool:
        """Inside a frame of its own, and not among those that are left from before it was last started over."""
        whole, spare = divmod(self._size - _HEADER.size, _FRAME.size + self.page_size)
        return bool(self.page_size and spare) and sum(1 for _ in self._frames()) == whole

    def committed(self) -> tuple[dict[int, int], int]:
        """Where each page's newest content starts, and how many pages the database has: 0 if nothing is committed."""
        offsets: dict[int, int] = {}
        waiting: dict[int, int] = {}
        length, (low, high) = 0, self._first_sums
        for start, number, ends_with, sums in self._frames():
            self._file.seek(start)
            frame = self._file.read(_FRAME.size + self.page_size)
            for one, other in struct.iter_unpack(f"{self._order}2I", frame[:8] + frame[_FRAME.size :]):
                low = (low + one + high) & 0xFFFFFFFF
                high = (high + other + low) & 0xFFFFFFFF
            if [low, high] != sums:
                break
            waiting[number] = start + _FRAME.size
            if ends_with:
                offsets.update(waiting)
                waiting, length = {}, ends_with
        return offsets, length

    def _frames(self) -> Iterator[tuple[int, int, int, list[int]]]:
        stride = _FRAME.size + self.page_size
        for start in range(_HEADER.size, self._size - stride + 1, stride) if self.page_size else ():
            stop_if_cancelled()
            self._file.seek(start)
            number, ends_with, salt, *sums = _FRAME.unpack(self._file.read(_FRAME.size).ljust(_FRAME.size, b"\0"))
            if salt != self._salt:
                return
            yield start, number, ends_with, sums

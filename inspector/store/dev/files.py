"""One of the folder's files, parsed again only when it has changed."""

import os
import stat
from collections.abc import Callable
from typing import Generic, TypeVar

from xxhash import xxh3_128_digest

from inspector.support.units import format_size

T = TypeVar("T")
LARGEST_FILE = 2_000_000_000


class Flushed(Generic[T]):
    """`parse` raises ValueError with words that follow "cannot be read:". Then the last sound contents stay."""

    def __init__(self, folder: str, name: str, parse: Callable[[bytes], T], empty: T) -> None:
        self.name, self.contents, self.size = name, empty, 0
        self.problem: str | None = None
        self._path, self._parse, self._empty = os.path.join(folder, name), parse, empty
        self._stamp: object = None
        self._digest = b""

    def look(self) -> bool:
        """Whether it has changed. The server rewrites every file every few seconds, changed or not."""
        before = self._digest, self.problem
        try:
            self._read_if_touched()
        except FileNotFoundError:
            self.contents, self.size, self.problem, self._stamp, self._digest = self._empty, 0, None, None, b""
        except OSError as error:
            self.problem = str(error.strerror).lower()
        except ValueError as error:
            self.problem = str(error)
        return before != (self._digest, self.problem)

    def _read_if_touched(self) -> None:
        found = os.stat(self._path)
        stamp = found.st_ino, found.st_mtime_ns, found.st_size
        if stamp == self._stamp:
            return
        self.size = found.st_size
        if not stat.S_ISREG(found.st_mode):
            raise ValueError("it is not a file")
        if found.st_size > LARGEST_FILE:
            raise ValueError(f"it is over the limit of {format_size(LARGEST_FILE)}")
        with open(self._path, "rb") as file:
            data = file.read()
        try:
            if (digest := xxh3_128_digest(data)) != self._digest:
                self.contents, self._digest = self._parse(data), digest
        except ValueError:
            self._stamp = stamp
            raise
        self._stamp, self.problem = stamp, None

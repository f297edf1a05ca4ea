"""A pass over a database, whose results can be shown while it runs."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Self


class Scan(ABC):
    @abstractmethod
    def scan(self) -> Iterator[float]:
        """Yields the share done."""

    def run(self) -> Self:
        for _ in self.scan():
            pass
        return self

"""DuckDB does not always notice Ctrl+C, so whatever may take long runs in a thread while this one listens."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import TYPE_CHECKING, TypeVar

from inspector.support.cancel import stop_if_cancelled

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

T = TypeVar("T")
_SECONDS = 0.1


def interruptibly(connection: "DuckDBPyConnection", work: Callable[[], T]) -> T:
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(work)
        try:
            while not wait([running], _SECONDS).done:
                stop_if_cancelled()
        finally:
            while not running.done():
                connection.interrupt()
                wait([running], _SECONDS)
        return running.result()

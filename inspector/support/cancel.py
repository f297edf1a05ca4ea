"""Cooperative cancellation, so that the core needs no token in every signature."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_asked: ContextVar[Callable[[], bool] | None] = ContextVar("cancellation", default=None)


class Cancelled(Exception):
    """The caller no longer wants the result."""


@contextmanager
def cancellable(asked: Callable[[], bool]) -> Iterator[None]:
    """Inside this block, long loops and SQL stop with `Cancelled` once `asked()` is true."""
    token = _asked.set(asked)
    try:
        yield
    finally:
        _asked.reset(token)


def is_cancelled() -> bool:
    asked = _asked.get()
    return asked is not None and asked()


def stop_if_cancelled() -> None:
    if is_cancelled():
        raise Cancelled

"""Ending in good order when asked to: copies, scratch folders and child processes go, as they do on Ctrl+C."""

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress


class Terminated(BaseException):
    def __init__(self, number: int) -> None:
        self.number = number


def terminate(number: int) -> None:
    raise Terminated(number)


@contextmanager
def on_termination(react: Callable[[int], object]) -> Iterator[None]:
    """For SIGTERM and SIGHUP, in the main thread. One that is ignored, as under nohup, stays so."""
    numbers = (getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name))
    before = {number: handler for number in numbers if (handler := signal.getsignal(number)) != signal.SIG_IGN}

    def handle(number: int, _frame: object) -> None:
        # A terminal that closes may hang up twice. A second SIGTERM is an order to stop at once.
        signal.signal(number, signal.SIG_DFL if number == signal.SIGTERM else signal.SIG_IGN)
        react(number)

    for number in before:
        signal.signal(number, handle)
    try:
        yield
    finally:
        for number, handler in before.items():
            if signal.getsignal(number) is handle:
                signal.signal(number, handler)


def die_of(number: int) -> None:
    """So that whoever sent the signal sees that it was obeyed."""
    with suppress(OSError):  # SIGKILL has no handler to reset
        signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)

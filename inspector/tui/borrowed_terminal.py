"""Lending the terminal to pdb, from its first stop to the end of the run."""

import queue
import signal
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

from textual.app import App, SuspendNotSupported

from inspector.render.safe import safe
from inspector.support.cancel import stop_if_cancelled
from inspector.support.errors import InspectorError
from inspector.support.terminal import Completer, Terminal, has_terminal
from inspector.support.termination import Terminated

T = TypeVar("T")
_Errand = tuple[Callable[[Terminal], Any], Future[Any]]
_ENDED = "The run was ended with Ctrl+C."


def can_borrow(app: App[Any]) -> bool:
    return not (app.is_headless or app.is_web) and has_terminal()


class BorrowedTerminal:
    """A job calls this, and the UI thread does the work, since only it gets signals. Meanwhile the app stands still."""

    is_scripted = False

    def __init__(self, app: App[Any]) -> None:
        self._app = app
        self._errands: queue.SimpleQueue[_Errand | None] = queue.SimpleQueue()
        self._terminal: Terminal | None = None
        self._is_asked_for = False
        # Why the terminal was taken back before the run had ended.
        self._lost: str | None = None

    def during(self, run: Callable[[], T]) -> T:
        """In a job."""
        try:
            return run()
        except KeyboardInterrupt:
            raise InspectorError(_ENDED) from None
        finally:
            self._errands.put(None)

    def show(self, lines: str) -> None:
        self._do(lambda terminal: terminal.show(lines))

    def printed(self, line: str) -> None:
        if self._terminal:
            with suppress(InspectorError):
                self.show(line)

    def ask(self, prompt: str, complete: Completer) -> str | None:
        return self._do(lambda terminal: terminal.ask(prompt, complete))

    def take_interrupt(self) -> bool:
        if self._lost:
            raise InspectorError(self._lost)
        return bool(self._terminal and self._terminal.take_interrupt())

    def _do(self, errand: Callable[[Terminal], T]) -> T:
        if not self._is_asked_for:
            self._is_asked_for = True
            self._app.call_later(self._lend)
        done: Future[T] = Future()
        self._errands.put((errand, done))
        while not self._lost:
            stop_if_cancelled()
            with suppress(TimeoutError):
                return done.result(0.05)
        raise InspectorError(self._lost)

    def _lend(self) -> None:
        number = None
        try:
            with self._app.suspend():
                number = self._serve()
        except SuspendNotSupported:
            self._lost = "This terminal cannot be handed to pdb. Use `lgi debug`."
        finally:
            self._terminal, self._lost = None, self._lost or _ENDED
        if number is not None:  # the app ends in its usual way
            signal.raise_signal(number)

    def _serve(self) -> int | None:
        """Gives the signal that ended it. It never raises, since the app would then not get its terminal back."""
        try:
            with _signals_as_in_a_shell(), Terminal(safe) as self._terminal:
                while errand := self._errands.get():
                    try:
                        errand[1].set_result(errand[0](self._terminal))
                    except (Exception, KeyboardInterrupt) as error:
                        errand[1].set_exception(error)
        except Terminated as termination:
            return termination.number
        except KeyboardInterrupt:  # before the first prompt
            pass
        return None


@contextmanager
def _signals_as_in_a_shell() -> Iterator[None]:
    """The app's own handlers wait for its event loop, or draw."""

    def terminate(number: int, _frame: object) -> None:
        raise Terminated(number)

    handlers: dict[str, Any] = {
        "SIGINT": signal.default_int_handler,
        "SIGTSTP": signal.SIG_DFL,
        **dict.fromkeys(("SIGTERM", "SIGHUP"), terminate),
    }
    before = {
        number: signal.signal(number, handler)
        for name, handler in handlers.items()
        if (number := getattr(signal, name, None)) and signal.getsignal(number) != signal.SIG_IGN
    }
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)

"""The terminal, or the pipe, at which a debugger in another process is typed to. Only this process touches it."""

import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Protocol, Self, TextIO

# The words that could stand for a part of a line.
Completer = Callable[[str, int, int], list[str]]
# A dot ends no word, so that attributes complete.
_WORD_ENDS = " \t\n`@#$%^&*()=+[{]}\\|;:'\",<>?"


class Console(Protocol):
    # Whether its commands come from a pipe, so that Ctrl+C is for lgi and not for the debugger.
    is_scripted: bool

    def show(self, lines: str) -> None: ...

    def printed(self, line: str) -> None:
        """By the program. It has been logged too."""

    def ask(self, prompt: str, complete: Completer) -> str | None:
        """None at the end of the input. Ctrl+C raises KeyboardInterrupt."""

    def take_interrupt(self) -> bool:
        """Whether Ctrl+C has been pressed while the program ran. If it has been pressed twice, this raises."""


def has_terminal() -> bool:
    return _is_terminal(sys.stdin) and (_is_terminal(sys.stdout) or _is_terminal(sys.stderr))


class Terminal:
    """It does nothing until the first prompt. Leaving it puts back the terminal's modes, and what Ctrl+C does."""

    def __init__(self, safe: Callable[[str], str], owns_stdout: bool = False) -> None:
        """Unless it `owns_stdout`, it keeps out of a stdout that is redirected."""
        self._safe = safe
        self._out = sys.stdout if owns_stdout or _is_terminal(sys.stdout) else sys.stderr
        self.is_scripted = not _is_terminal(sys.stdin)
        self._undo = ExitStack()
        self._has_begun = self._is_asking = False
        self._interrupts = self._interrupts_taken = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        self._undo.close()

    def show(self, lines: str) -> None:
        print(*(self._safe(text.expandtabs()) for text in lines.split("\n")), sep="\n", file=self._out, flush=True)

    def printed(self, line: str) -> None:
        pass

    def ask(self, prompt: str, complete: Completer) -> str | None:
        prompt = self._safe(prompt)
        if self.is_scripted:
            return self._read_piped(prompt)
        self._begin()
        self._interrupts = self._interrupts_taken = 0
        try:
            self._is_asking = True
            return self._read_typed(prompt, complete)
        except (EOFError, OSError):  # OSError: the terminal has closed
            return None
        except KeyboardInterrupt:
            self.show("")
            raise
        finally:
            self._is_asking = False

    def take_interrupt(self) -> bool:
        if self._interrupts > 1:
            raise KeyboardInterrupt
        is_new, self._interrupts_taken = self._interrupts > self._interrupts_taken, self._interrupts
        return is_new

    def _read_piped(self, prompt: str) -> str | None:
        """Each command is shown after its prompt, so that the output reads as a session does."""
        try:
            typed = sys.stdin.buffer.readline().decode(errors="replace") if hasattr(sys.stdin, "buffer") else input()
        except (EOFError, OSError, ValueError):
            typed = ""
        line = typed.rstrip("\r\n")
        print(prompt + self._safe(line), end="\n" if typed else "", file=self._out, flush=True)
        return line if typed else None

    def _read_typed(self, prompt: str, complete: Completer) -> str:
        if self._out is sys.stdout and _is_terminal(sys.stdout):
            with _completing(lambda *place: [word for word in complete(*place) if word == self._safe(word)]):
                return input(prompt)
        print(prompt, end="", file=self._out, flush=True)
        if not (typed := sys.stdin.readline()):
            raise EOFError
        return typed.rstrip("\r\n")

    def _begin(self) -> None:
        if self._has_begun:
            return
        self._has_begun = True
        self._undo.enter_context(_modes_kept())
        if threading.current_thread() is threading.main_thread():
            self._undo.callback(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, self._interrupted))

    def _interrupted(self, *_: object) -> None:
        if self._is_asking:
            self._is_asking = False
            raise KeyboardInterrupt
        self._interrupts += 1


def _is_terminal(stream: TextIO | None) -> bool:
    try:
        return bool(stream and stream.isatty())
    except ValueError:  # it is closed
        return False


@contextmanager
def _modes_kept() -> Iterator[None]:
    if sys.platform == "win32":
        yield
        return
    import termios

    modes = None
    with suppress(termios.error, OSError):
        modes = termios.tcgetattr(sys.stdin)
    try:
        yield
    finally:
        with suppress(termios.error, OSError):  # the terminal may have closed
            if modes and modes != termios.tcgetattr(sys.stdin):
                termios.tcsetattr(sys.stdin, termios.TCSANOW, modes)


@contextmanager
def _completing(complete: Completer) -> Iterator[None]:
    """Importing readline is also what gives `input` its editing keys and history."""
    try:
        import readline
    except ImportError:
        yield
        return
    words: list[str] = []

    def word(_text: str, number: int) -> str | None:
        if number == 0:
            words[:] = complete(readline.get_line_buffer(), readline.get_begidx(), readline.get_endidx())
        return words[number] if number < len(words) else None

    before = readline.get_completer(), readline.get_completer_delims()
    readline.set_completer(word)
    readline.set_completer_delims(_WORD_ENDS)
    readline.parse_and_bind("bind ^I rl_complete" if "libedit" in (readline.__doc__ or "") else "tab: complete")
    try:
        yield
    finally:
        readline.set_completer(before[0])
        readline.set_completer_delims(before[1])

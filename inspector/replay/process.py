"""The child process. Whatever the user's code does to it, this side only ever sees an error."""

import os
import queue
import shlex
import signal
import subprocess
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import IO, TypeVar, assert_never

from inspector.inprocess.protocol import Load, Malformed, Rebuild, Refused, Replied, Request, decode_event, encode
from inspector.inprocess.terminal_messages import (
    LOG_MARK,
    Asked,
    Completed,
    Completing,
    Interrupt,
    Keystrokes,
    Said,
    Typed,
)
from inspector.replay.target import Target
from inspector.support.cancel import stop_if_cancelled
from inspector.support.errors import InspectorError
from inspector.support.terminal import Console

R = TypeVar("R")
Log = Callable[[str], object]
_LONGEST_LOG_LINE = 4000
# Loads the folder `inprocess` as a package of its own, so that lgi need not be installed where it runs.
_BOOTSTRAP = """
import importlib.util as u, sys
if sys.version_info < (3, 10): sys.exit("lgi needs Python 3.10 or later to run a graph")
spec = u.spec_from_file_location("_lgi_inprocess", sys.argv.pop() + "/__init__.py")
sys.modules[spec.name] = package = u.module_from_spec(spec)
spec.loader.exec_module(package)
from _lgi_inprocess.replay.main import main
main()
"""


def child_command(python: str) -> list[str]:
    # -B: bytecode is judged fresh by whole seconds, which would miss a quick edit of the same length.
    return [python, "-uBc", _BOOTSTRAP, str(Path(__file__).parent.with_name("inprocess"))]


class Child:
    """Starting one loads the user's code afresh."""

    def __init__(self, target: Target, log: Log) -> None:
        environment = {**target.environment, **os.environ, "PYTHONIOENCODING": "utf-8"}
        pipe = subprocess.PIPE
        try:
            self._process = subprocess.Popen(
                child_command(target.python),
                stdin=pipe,
                stdout=pipe,
                stderr=pipe,
                cwd=target.folder,
                env=environment,
                start_new_session=True,
            )
        except OSError as error:
            raise InspectorError(f"{target.python} cannot be started: {error.strerror}. Check --python.") from None
        self._target = target
        # Where pdb, in the child, is typed to.
        self.console: Console | None = None
        self._log_marks = threading.Semaphore(0)
        self._overtaken: deque[bytes] = deque()
        self._events: queue.Queue[bytes] = queue.Queue()
        self._asking = threading.Lock()
        self._last_logged = ""
        self._is_killed = False
        self.outlives_refusals = False
        self._readers = [
            threading.Thread(target=self._read_events, args=(self._process.stdout,), daemon=True),
            threading.Thread(target=self._read_log, args=(self._process.stderr, log), daemon=True),
        ]
        for reader in self._readers:
            reader.start()
        given = target.config, target.context, target.source, target.is_served, target.live
        self.ask(Load(target.spec, target.paths, target.arguments, *given, target.names_a_saver))

    @property
    def is_alive(self) -> bool:
        if self._process.poll() is None:
            return True
        self._kill_group()  # now, before its number can be given to another process
        return False

    def ask(self, request: Request[R], keep_alive: bool = False) -> R:
        """A refusal or a cancellation ends the process. With `keep_alive`, neither does, and the reply is awaited."""
        with self._asking:
            try:
                outcome = self._exchange(request, keep_alive)
            except BaseException:
                self.end()
                raise
        if isinstance(outcome, Refused):
            if not (keep_alive or self.outlives_refusals):
                self.end()
            cause = one_line(outcome.message)
            raise WrongInterpreter(cause, self._target) if outcome.blames_interpreter else InspectorError(cause)
        return outcome

    def end(self) -> None:
        """With anything that the user's code started."""
        self._kill_group()
        self._process.wait()
        self._readers[1].join(1)
        with suppress(OSError):
            self._process.stdin.close() if self._process.stdin else None

    def _kill_group(self) -> None:
        if not self._is_killed:
            self._is_killed = True
            with suppress(OSError):
                os.killpg(self._process.pid, signal.SIGKILL) if hasattr(os, "killpg") else self._process.kill()

    def _exchange(self, request: Request[R], keep_alive: bool) -> R | Refused:
        self._send(request)
        try:
            while True:
                line = self._overtaken.popleft() if self._overtaken else self._next_line(keep_alive)
                match event := decode_event(line):
                    case Replied():
                        return request.result(event)
                    case Refused():
                        return event
                    case Said() | Asked():
                        self._converse(event)
                    case Completed():  # Ctrl+C cut short the wait for it
                        pass
                    case _:
                        assert_never(event)
        except Malformed as fault:
            raise InspectorError(
                f"The graph's process sent what lgi cannot read: {fault}. Check that {self._target.python} prints "
                "nothing as it starts. If lgi was just upgraded, start it again."
            ) from None

    def _converse(self, event: Said | Asked) -> None:
        if self.console is None:
            raise Malformed(f"{type(event).__name__} came with no debugger")
        self._log_marks.acquire(timeout=1)  # what the program printed first is shown first
        if isinstance(event, Said):
            self.console.show(event.lines)
            return
        try:
            self._send(Typed(self.console.ask(event.prompt, self._completions)))
        except KeyboardInterrupt:
            if self.console.is_scripted:
                raise
            self._send(Typed(None, is_interrupted=True))

    def _completions(self, line: str, start: int, end: int) -> list[str]:
        self._send(Completing(line, start, end))
        while not isinstance(event := decode_event(raw := self._next_line(False)), Completed):
            self._overtaken.append(raw)
        return event.words

    def _send(self, request: Request[R] | Keystrokes) -> None:
        assert self._process.stdin is not None
        try:
            line = encode(request)
        except Malformed as fault:
            raise InspectorError(f"{fault}. Give edits, answers, the context and the config as plain JSON.") from None
        with suppress(OSError, ValueError):  # it has died, which reading will explain
            self._process.stdin.write(line)
            self._process.stdin.flush()

    def _next_line(self, keep_alive: bool) -> bytes:
        while True:
            if not keep_alive:
                stop_if_cancelled()
            if self.console and self.console.take_interrupt():
                self._send(Interrupt())
            try:
                line = self._events.get(timeout=0.05)
            except queue.Empty:
                if self.is_alive:
                    continue
                line = b""
            if line.startswith(b"{"):  # a wrapper script may print before the child takes over stdout
                return line
            if not line:
                code = self._process.wait()
                self._kill_group()
                self._readers[1].join(1)
                how = f"was killed by signal {-code}" if code < 0 else f"exited with status {code}"
                said = f" Its last words: {self._last_logged[:200]}" if self._last_logged else ""
                raise ChildDied(f"The graph's process {how}.{said}")

    def _read_events(self, stream: IO[bytes]) -> None:
        with stream:
            for line in stream:
                self._events.put(line)
        self._events.put(b"")

    def _read_log(self, stream: IO[bytes], log: Log) -> None:
        with stream:
            while line := stream.readline(_LONGEST_LOG_LINE):
                if printed := line.removesuffix(LOG_MARK):
                    text = printed.decode("utf-8", "replace").rstrip("\r\n")
                    self._last_logged = text.strip() or self._last_logged
                    log(text)
                    if self.console:
                        self.console.printed(text)
                if printed != line:
                    self._log_marks.release()


class SharedChild:
    """One process for many runs, so that the code is loaded once. A factory is called again for another config."""

    def __init__(self) -> None:
        self._child: Child | None = None
        self._target: Target | None = None
        # The config and the context that the graph was made for. None if it does not depend on them.
        self._built_for: list[object] | None = None

    @property
    def ignores_config(self) -> bool:
        """Whether it is known to have one graph for every config and context."""
        return self._child is not None and self._built_for is None

    def get(self, target: Target, log: Log) -> Child:
        code, wanted = target._replace(config=None, context=None), [target.config, target.context]
        if self._child is None or not self._child.is_alive or code != self._target:
            self.close()
            self._child, self._target, self._built_for = Child(target, log), code, wanted
            self._child.outlives_refusals = True
        elif self._built_for not in (None, wanted):
            self._built_for = []  # in case the factory raises
            self._built_for = wanted if self._child.ask(Rebuild(target.config, target.context)) else None
        return self._child

    def close(self) -> None:
        if self._child:
            self._child.end()


class ChildDied(InspectorError):
    pass


class WrongInterpreter(InspectorError):
    """The interpreter lacks something that the graph, or lgi's child, needs."""

    def __init__(self, cause: str, target: Target) -> None:
        self.cause = cause
        self.environment = target.other_environment
        if self.environment:
            advice = f"Try the environment found nearby: --python {shlex.quote(self.environment)}"
        else:
            advice = "Install what is missing, or name the project's interpreter with --python."
        super().__init__(f"{cause} {advice}")


def one_line(message: str) -> str:
    """The user's exceptions may span lines, and a notice may not."""
    return " ".join(filter(None, map(str.strip, message.splitlines())))

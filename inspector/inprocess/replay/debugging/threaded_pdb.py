"""One pdb for all of a run's threads. Each thread steps by itself, and they take turns at the prompt."""

from __future__ import annotations

import ctypes
import dis
import inspect
import pdb
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from types import FrameType, TracebackType
from typing import Any

from .console import RemoteConsole
from .frames import callers, is_own, is_users, is_within_users

# How long a thread that is stepping keeps the prompt from the others. It may be waiting for one of them.
_TURN_SECONDS = 1.0
_RESUMABLE = inspect.CO_COROUTINE | inspect.CO_GENERATOR | inspect.CO_ASYNC_GENERATOR
# bdb runs freely when it is to stop in a frame that never comes.
_NEVER: FrameType = (lambda: sys._getframe())()


class _PerThread:
    def __init__(self, default: Any = None) -> None:
        self._default, self._values = default, threading.local()

    def __get__(self, *_: object) -> Any:
        return getattr(self._values, "value", self._default)

    def __set__(self, _: object, value: Any) -> None:
        self._values.value = value


def _per_thread(default: Any = None) -> Any:
    return _PerThread(default)


class ThreadedPdb(pdb.Pdb):
    # All that bdb knows of where to stop next.
    stopframe, botframe, stoplineno = _per_thread(_NEVER), _per_thread(_NEVER), _per_thread(-1)
    returnframe, frame_returning, enterframe = _per_thread(), _per_thread(), _per_thread()
    cmdframe, cmdlineno, currentbp, trace_opcodes = _per_thread(), _per_thread(), _per_thread(0), _per_thread(False)
    # Whether it stopped with none of the user's code on the stack.
    _is_in_a_library = _per_thread(False)

    def __init__(self, console: RemoteConsole, end_run: Callable[[], None]) -> None:
        stream: Any = console
        super().__init__(stdin=stream, stdout=stream, nosigint=True)
        self.reset()
        self.botframe = _NEVER
        self.set_continue()
        self._console, self._end_run = console, end_run
        console.complete, console.interrupt = self._completions, self._interrupt
        # Makes the tool whose call it has stopped at really run. It is false if there is none.
        self.go_live: Callable[[], bool] = lambda: False
        # Whether the next line of the user's, in any thread, is a stop.
        self._stops_anywhere = False
        self._is_post_mortem = False
        self._turn = threading.Condition()
        self._holder: int | None = None
        self._is_prompting = False
        self._held_until = 0.0

    def trace_this_thread(self) -> None:
        sys.settrace(self.trace_dispatch)

    def stop_on_entering(self, frame: FrameType, note: str = "") -> None:
        """`frame` is being called, and has run no line."""
        with self._prompt():
            if note:
                self.message(note)
            self._trace(frame)
            self._is_in_a_library = not is_within_users(frame)
            self._set_stopinfo(frame, None)  # type: ignore[attr-defined]
        self.trace_this_thread()

    def set_trace(self, frame: FrameType | None = None, **_: Any) -> None:
        if self._is_prompting and self._holder == threading.get_ident():  # in something that was typed
            return
        sys.settrace(None)
        self._trace(frame)
        self.enterframe = frame
        getattr(self, "set_stepinstr", self.set_step)()  # since Python 3.13, pdb stops on the line itself
        self.trace_this_thread()

    def post_mortem(self, error: BaseException | TracebackType, note: str = "") -> None:
        if isinstance(error, BaseException) and sys.version_info < (3, 13) and error.__traceback__:
            error = error.__traceback__
        self._look(None, error, note)

    def look_at(self, frame: FrameType, note: str) -> None:
        """One that has ended."""
        self._look(frame, None, note)

    def wait_until_idle(self) -> None:
        """A run may end, as when a node fails, while another thread is at the prompt."""
        with self._prompt():
            self._stops_anywhere = False
            self.set_continue()

    def trace_dispatch(self, frame: FrameType, event: str, arg: Any) -> Any:
        file = frame.f_code.co_filename
        if self._stops_anywhere and is_users(file):
            if event == "call":
                return self.trace_dispatch
            if event == "line":
                self._stops_anywhere = False
                self.set_step()
        if (self.stopframe is _NEVER and not self.breaks) or is_own(file):
            return None
        if event == "exception" and arg[0] in (StopIteration, GeneratorExit) and not self.stop_here(frame):
            return None  # bdb takes any of these for the end of the coroutine that it is stepping in
        if event == "return" and frame is self.stopframe and _is_ending(frame):
            self.set_step()
        if self.stop_here(frame) and not (self._is_in_a_library or is_within_users(frame)):
            # The node has ended. What follows is LangGraph's, until the next edge or node.
            self.set_continue()
            self._stop_anywhere()
            return None
        return super().trace_dispatch(frame, event, arg)

    def user_call(self, frame: FrameType, argument_list: Any) -> None:
        if self.stop_here(frame):
            with self._prompt():
                super().user_call(frame, argument_list)

    def user_line(self, frame: FrameType) -> None:
        with self._prompt():
            super().user_line(frame)

    user_opcode = user_line

    def user_return(self, frame: FrameType, return_value: Any) -> None:
        with self._prompt():
            super().user_return(frame, return_value)

    def user_exception(self, frame: FrameType, exc_info: Any) -> None:
        with self._prompt():
            super().user_exception(frame, exc_info)

    def interaction(self, frame: FrameType | None, traceback: Any) -> None:
        self._stops_anywhere = False
        self._is_in_a_library = frame is not None and not is_within_users(frame)
        self._trace(frame)
        super().interaction(frame, traceback)
        if self.breaks:
            self._trace_every_thread()

    def get_stack(self, f: FrameType | None, t: TracebackType | None) -> tuple[list[tuple[FrameType, int]], int]:
        """From the user's outermost frame. A post-mortem starts in their innermost."""
        stack, place = super().get_stack(f, t)
        outer = set(callers(f))
        shown = [
            entry
            for at, entry in enumerate(stack)
            if (f is None or at >= place or entry[0] in outer) and not is_own(entry[0].f_code.co_filename)
        ] or stack
        users = [at for at, (frame, _) in enumerate(shown) if is_users(frame.f_code.co_filename)]
        current = shown.index(stack[place]) if f and stack[place] in shown else (users or [len(shown) - 1])[-1]
        first = min(current, users[0]) if users else 0
        return shown[first:], current - first

    def set_continue(self) -> None:
        """Unlike bdb it goes on tracing, so that Ctrl+C can stop any thread."""
        self._set_stopinfo(_NEVER, None, -1)  # type: ignore[attr-defined]

    def set_quit(self) -> None:
        """bdb would raise an exception, which a node, a retry or an error handler could catch."""
        if not self._is_post_mortem:
            self._end_run()

    def do_run(self, arg: str) -> None:
        """run
        A node cannot be restarted from here. Quit, and debug it again.
        """
        self.error("A node cannot be restarted from here. Quit, and debug it again.")

    do_restart = do_run

    def do_live(self, arg: str) -> bool | None:
        """live
        At an offline call of your tool: let that tool really run from now on, and stop on its first line.
        """
        if arg:  # a variable of that name
            self.default(f"live {arg}")
        elif self.go_live():
            self.set_continue()
            return True
        else:
            self.error("This is not an offline call of one of your tools. For a variable, type: p live")
        return None

    def do_interact(self, arg: str) -> None:
        """interact
        Start an interpreter with this frame's variables. Ctrl+D leaves it.
        """
        streams = sys.stdin, sys.stdout
        sys.stdin = sys.stdout = self._console
        try:
            with suppress(SystemExit):
                super().do_interact(arg)
        finally:
            sys.stdin, sys.stdout = streams

    def _look(self, frame: FrameType | None, error: BaseException | TracebackType | None, note: str) -> None:
        tracer = sys.gettrace()
        sys.settrace(None)
        with self._prompt():
            self._is_post_mortem = frame is None
            if note:
                self.message(note)
            self.interaction(frame, error)
            self._is_post_mortem = False
            self.set_continue()
        sys.settrace(tracer)

    @contextmanager
    def _prompt(self) -> Iterator[None]:
        me = threading.get_ident()
        with self._turn:
            while self._holder != me and (self._is_prompting or time.monotonic() < self._held_until):
                self._turn.wait(0.05)
            self._holder, self._is_prompting = me, True
        try:
            yield
        finally:
            with self._turn:
                self._is_prompting = False
                self._held_until = 0.0 if self.stopframe is _NEVER else time.monotonic() + _TURN_SECONDS
                self._turn.notify_all()

    def _trace(self, frame: FrameType | None) -> None:
        for each in callers(frame):
            each.f_trace = self.trace_dispatch

    def _trace_every_thread(self) -> None:
        """A frame that is already running tells of its lines only once it is asked to."""
        for top in sys._current_frames().values():
            for frame in callers(top):
                if is_users(frame.f_code.co_filename):
                    frame.f_trace = self.trace_dispatch

    def _stop_anywhere(self) -> None:
        self._stops_anywhere, self._held_until = True, 0.0
        self._trace_every_thread()

    def _interrupt(self) -> None:
        """Ctrl+C, while no line is being read."""
        holder = self._holder
        if not (self._is_prompting and holder):
            self.message("Interrupted. It stops at the next line of your code; Ctrl+C again ends the run.")
            self._stop_anywhere()
        elif not self._console.is_reading and getattr(self, "allow_kbdint", False):
            _raise_interrupt_in(holder)

    def _completions(self, line: str, start: int, end: int) -> list[str]:
        text, command = line[start:end], self.parseline(line)[0]
        try:
            of_command = getattr(self, f"complete_{command}", None) if line[:start].strip() else None
            commands = [] if line[:start].strip() else self.completenames(text, line, start, end)
            words = (of_command or self.complete_p)(text, line, start, end)
            return sorted({str(word) for word in (*commands, *words)})
        except Exception:  # a property may raise anything
            return []


def _is_ending(frame: FrameType) -> bool:
    """A coroutine "returns" at each `await` too, so bdb passes over its real end."""
    code = frame.f_code
    return bool(code.co_flags & _RESUMABLE) and dis.opname[code.co_code[frame.f_lasti]].startswith("RETURN_")


def _raise_interrupt_in(thread: int) -> None:
    is_heard = signal.getsignal(signal.SIGINT) is signal.default_int_handler and hasattr(signal, "pthread_kill")
    if is_heard and thread == threading.main_thread().ident:
        signal.pthread_kill(thread, signal.SIGINT)  # which also ends a sleep
    else:
        ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread), ctypes.py_object(KeyboardInterrupt))

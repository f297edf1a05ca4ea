"""Sharing long work among a few processes.

`multiprocessing` would pickle, and either run the user's main script again or fork a process that has threads.
"""

import gc
import os
import subprocess
import sys
from collections import deque
from collections.abc import Callable, Generator, Iterable
from contextlib import suppress
from queue import Empty, SimpleQueue
from threading import Thread
from typing import IO

from inspector.support.cancel import stop_if_cancelled
from inspector.support.errors import InspectorError
from inspector.support.tuning import tune_for_reading

_PATIENCE_SECONDS = 0.05
_HEADER = 8
# Results that wait for an earlier one.
_MOST_HELD = 32
_ASKED_AHEAD = 2
# The first byte of a reply.
_ANSWER, _REFUSAL, _FAULT = b"a", b"r", b"f"
# It imports from where this process does, and so never from the working folder by accident.
_PROGRAM = "import sys; sys.path[:] = sys.argv[1:]; import {0}, {1}; {0}.serve({1}.{2})"
_ENDED_EARLY = (
    "A process that lgi started to share the work has ended early. If memory is short, free some and try again."
)
Worker = Callable[[bytes], Callable[[bytes], bytes]]


def cores() -> int:
    """Those that this process may use. 1 if it cannot start another Python."""
    if not sys.executable or getattr(sys, "frozen", False):
        return 1
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def shared_out(
    worker: Worker, setup: bytes, items: Iterable[bytes], processes: int, here: Callable[[bytes], bytes] | None = None
) -> Generator[bytes, None, None]:
    """Each process calls `worker(setup)` once, and what that returns on some of the items. Results come in order.

    `setup` goes through a pipe, so it may hold a password. Leaving early, or being cancelled, ends the processes.
    With `here`, this process does an item whenever it would otherwise wait.
    """
    program = _PROGRAM.format(__name__, worker.__module__, worker.__name__)
    children: list[_Child] = []
    # A result, or who will give it.
    coming: deque[bytes | _Child] = deque()

    def free_child() -> "_Child | None":
        """One that is still starting would hold up all the results behind its own."""
        free = (child for child in children if child.unanswered < _ASKED_AHEAD and (child.is_up or not here))
        return min(free, key=lambda child: child.unanswered, default=None) if len(coming) < _MOST_HELD else None

    def would_wait() -> bool:
        return not coming or (isinstance(coming[0], _Child) and not coming[0].has_reply)

    def first() -> bytes:
        stop_if_cancelled()
        source = coming.popleft()
        return source.reply() if isinstance(source, _Child) else source

    try:
        children.extend(_Child(program, setup) for _ in range(processes))
        for item in items:
            while not (child := free_child()) and not (here and would_wait() and len(coming) < _MOST_HELD):
                yield first()
            if child:
                child.ask(item)
                coming.append(child)
            elif here:
                coming.append(here(item))
        while coming:
            yield first()
    finally:
        for child in children:
            child.end()


class _Child:
    """It is asked ahead, so that it never waits for this process, which may be busy with an item of its own."""

    def __init__(self, program: str, setup: bytes) -> None:
        command, pipe = [sys.executable, "-P", "-c", program, *sys.path], subprocess.PIPE
        # In a session of its own, Ctrl+C reaches only this process, which then ends it.
        self._process = subprocess.Popen(command, stdin=pipe, stdout=pipe, start_new_session=True)
        # None once it has ended.
        self._replies: SimpleQueue[bytes | None] = SimpleQueue()
        self._asked = self._answered = 0
        self.is_up = False
        self._listener = Thread(target=self._listen, name="lgi-worker")
        self._listener.start()
        self._tell(setup)

    @property
    def unanswered(self) -> int:
        return self._asked - self._answered

    @property
    def has_reply(self) -> bool:
        return not self._replies.empty()

    def ask(self, item: bytes) -> None:
        self._asked += 1
        self._tell(item)

    def reply(self) -> bytes:
        while True:
            with suppress(Empty):
                reply = self._replies.get(timeout=_PATIENCE_SECONDS)
                break
            stop_if_cancelled()
        if reply is None:
            raise InspectorError(_ENDED_EARLY)
        if reply[:1] == _ANSWER:
            return reply[1:]
        raise (InspectorError if reply[:1] == _REFUSAL else RuntimeError)(reply[1:].decode())

    def end(self) -> None:
        self._process.kill()
        self._listener.join()
        with suppress(OSError), self._process:  # closes its pipes, and waits for it
            pass

    def _tell(self, message: bytes) -> None:
        assert self._process.stdin is not None
        with suppress(OSError):  # `reply` says that it has ended
            _send(self._process.stdin, message)

    def _listen(self) -> None:
        assert self._process.stdout is not None
        with suppress(OSError, EOFError):
            _receive(self._process.stdout)
            self.is_up = True
            while True:
                reply = _receive(self._process.stdout)
                self._answered += 1
                self._replies.put(reply)
        self._replies.put(None)


def serve(worker: Worker) -> None:
    """In a child, until its parent has gone."""
    requests, replies, work = sys.stdin.buffer, os.dup(1), None
    os.dup2(2, 1)  # so that nothing printed can pass for a reply
    tune_for_reading()
    with suppress(EOFError, BrokenPipeError), open(replies, "wb") as out:
        setup = _receive(requests)
        _send(out, b"")  # it is up
        while True:
            item = _receive(requests)
            try:
                if work is None:
                    work = worker(setup)
                    gc.freeze()
                reply = _ANSWER + work(item)
            except InspectorError as error:
                reply = _REFUSAL + str(error).encode(errors="replace")
            except Exception:
                import traceback

                reply = _FAULT + traceback.format_exc().encode(errors="replace")
            _send(out, reply)
            gc.collect()


def _send(pipe: IO[bytes], message: bytes) -> None:
    pipe.write(len(message).to_bytes(_HEADER) + message)
    pipe.flush()


def _receive(pipe: IO[bytes]) -> bytes:
    header = pipe.read(_HEADER)
    message = pipe.read(length := int.from_bytes(header))
    if len(header) < _HEADER or len(message) < length:
        raise EOFError
    return message

"""Sharing long work among a few processes.

`multiprocessing` would pickle, and either run the user's main script again or fork a process that has threads.
"""

import gc
import os
import subprocess
import sys
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from queue import SimpleQueue
from typing import IO

from inspector.support.cancel import stop_if_cancelled
from inspector.support.errors import InspectorError
from inspector.support.tuning import tune_for_reading

_PATIENCE_SECONDS = 0.05
_HEADER = 8
# Results that wait for an earlier one.
_MOST_HELD = 32
# The first byte of a reply.
_ANSWER, _REFUSAL, _FAULT = b"a", b"r", b"f"
# It imports from where this process does, and so never from the working folder by accident.
_PROGRAM = "import sys; sys.path[:] = sys.argv[1:]; import {0}, {1}; {0}.serve({1}.{2})"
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
    With `here`, this process does an item whenever the others have enough.
    """
    program = _PROGRAM.format(__name__, worker.__module__, worker.__name__)
    children: list[subprocess.Popen[bytes]] = []
    idle: SimpleQueue[subprocess.Popen[bytes]] = SimpleQueue()
    coming: deque[Future[bytes]] = deque()

    def work(item: bytes) -> bytes:
        child = idle.get()
        try:
            return _ask(child, setup, item)
        finally:
            idle.put(child)

    def first() -> bytes:
        stop_if_cancelled()
        while not wait([coming[0]], _PATIENCE_SECONDS).done:
            stop_if_cancelled()
        return coming.popleft().result()

    pool = ThreadPoolExecutor(processes, "lgi-worker")
    try:
        for _ in range(processes):
            command, pipe = [sys.executable, "-P", "-c", program, *sys.path], subprocess.PIPE
            # In a session of its own, Ctrl+C reaches only this process, which then ends it.
            children.append(subprocess.Popen(command, stdin=pipe, stdout=pipe, start_new_session=True))
            idle.put(children[-1])
        for item in items:
            if here and sum(not future.done() for future in coming) >= 2 * processes:
                coming.append(Future())
                coming[-1].set_result(here(item))
            else:
                coming.append(pool.submit(work, item))
            while coming and (coming[0].done() or len(coming) > (_MOST_HELD if here else 2 * processes)):
                yield first()
        while coming:
            yield first()
    finally:
        for child in children:
            child.kill()
        pool.shutdown(cancel_futures=True)
        for child in children:
            with suppress(OSError), child:  # closes its pipes, and waits for it
                pass


def _ask(child: "subprocess.Popen[bytes]", setup: bytes, item: bytes) -> bytes:
    assert child.stdin is not None
    assert child.stdout is not None
    try:
        _send(child.stdin, setup)
        _send(child.stdin, item)
        reply = _receive(child.stdout)
    except (OSError, EOFError):
        raise InspectorError(
            "A process that lgi started to share the work has ended early. If memory is short, free some and try again."
        ) from None
    if reply[:1] == _ANSWER:
        return reply[1:]
    raise (InspectorError if reply[:1] == _REFUSAL else RuntimeError)(reply[1:].decode())


def serve(worker: Worker) -> None:
    """In a child, until its parent has gone."""
    import traceback

    requests, replies, work = sys.stdin.buffer, os.dup(1), None
    os.dup2(2, 1)  # so that nothing printed can pass for a reply
    tune_for_reading()
    with suppress(EOFError, BrokenPipeError), open(replies, "wb") as out:
        while True:
            setup, item = _receive(requests), _receive(requests)
            try:
                if work is None:
                    work = worker(setup)
                    gc.freeze()
                reply = _ANSWER + work(item)
            except InspectorError as error:
                reply = _REFUSAL + str(error).encode(errors="replace")
            except Exception:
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

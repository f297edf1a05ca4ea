"""Answers one request a line. Events go to the original stdout, and the user's prints to stderr."""

from __future__ import annotations

import os
import queue
import re
import signal
import sys
import threading
import traceback
from contextlib import suppress
from importlib import metadata
from typing import TYPE_CHECKING

from ..protocol import Event, Load, Malformed, Refused, decode_request, encode
from . import Refusal, WrongInterpreter

if TYPE_CHECKING:
    from .session import Session

_NEEDED = "Time travel needs LangGraph 0.6 or later, and langgraph-checkpoint-sqlite."


def main() -> None:
    requests, events = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    lock = threading.Lock()
    inbox: queue.Queue[bytes] = queue.Queue()

    def send(event: Event) -> None:
        with lock:
            events.write(encode(event))
            events.flush()

    def listen() -> None:
        for line in requests:
            inbox.put(line)
        if hasattr(os, "killpg"):  # lgi has gone, so nobody could stop a node that hangs
            os.killpg(0, signal.SIGKILL)
        os._exit(0)

    threading.Thread(target=listen, daemon=True).start()
    session: Session | None = None
    while True:
        line = inbox.get()
        try:
            request = decode_request(line)
            if session is not None:
                replied = session.answer(request)
            elif isinstance(request, Load):
                session, replied = _start(request), request.reply(None)
            else:
                raise Malformed(f"{type(request).__name__} came before Load")
            sys.stdout.flush()
            send(replied)
        except Refusal as refusal:
            send(Refused(str(refusal), isinstance(refusal, WrongInterpreter)))
        except Malformed as fault:
            send(Refused(f"The graph's process cannot answer lgi: {fault}. If lgi was just upgraded, start it again."))
        except BaseException as error:
            traceback.print_exc()
            send(Refused(f"LangGraph could not do this: {error!r:.300}. Is this the graph that wrote the thread?"))


def _start(request: Load) -> Session:
    with suppress(metadata.PackageNotFoundError):
        release = metadata.version("langgraph")
        if [int(number) for number in re.findall(r"\d+", release)[:2]] < [0, 6]:
            raise WrongInterpreter(f"{sys.executable} has LangGraph {release}. {_NEEDED}")
    try:
        from .session import Session
    except ImportError as error:
        raise WrongInterpreter(f"{sys.executable} cannot import {error.name}. {_NEEDED}") from None
    return Session(request.spec, request.import_paths)

"""Answers one request a line. Events go to the original stdout, and the user's prints to stderr."""

from __future__ import annotations

import os
import queue
import re
import signal
import sys
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from importlib import metadata
from typing import TYPE_CHECKING, NoReturn

from ..installing import install_command
from ..protocol import Event, Load, Malformed, Refused, Replied, decode_keystrokes, decode_request, encode
from . import Refusal, WrongInterpreter
from .debugging.console import RemoteConsole
from .debugging.debugger import Debugger

if TYPE_CHECKING:
    import asyncio

    from .saver_session import SaverSession
    from .session import Session

_NEEDED = "Time travel needs LangGraph 0.6 or later, and langgraph-checkpoint-sqlite."


def _lacking(module: str | None) -> Refusal:
    if module == "langgraph.checkpoint.sqlite":  # a project of `langgraph dev`, or on Postgres, has no other use for it
        command = install_command("langgraph-checkpoint-sqlite")
        return Refusal(f"A replay is saved with langgraph-checkpoint-sqlite, which this Python lacks. Run: {command}")
    return WrongInterpreter(f"{sys.executable} cannot import {module}. {_NEEDED}")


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
            console.receive(keys) if (keys := decode_keystrokes(line)) else inbox.put(line)
        if hasattr(os, "killpg"):  # lgi has gone, so nobody could stop a node that hangs
            os.killpg(0, signal.SIGKILL)
        os._exit(0)

    console, listener = RemoteConsole(send), threading.Thread(target=listen, daemon=True)
    # An editor pauses every thread but its own.
    vars(listener).update(pydev_do_not_trace=True, is_pydev_daemon_thread=True)
    listener.start()
    _Server(inbox, send, Debugger(console, send)).serve()


class _Server:
    def __init__(self, inbox: queue.Queue[bytes], send: Callable[[Event], None], debugger: Debugger) -> None:
        self._inbox, self._send, self._debugger = inbox, send, debugger
        self._session: Session | SaverSession | None = None

    def serve(self) -> NoReturn:
        while True:
            self._respond(partial(self._answer, self._inbox.get()))

    def _answer(self, line: bytes) -> Replied:
        request = decode_request(line)
        if self._session is not None:
            return self._session.answer(request)
        if not isinstance(request, Load):
            raise Malformed(f"{type(request).__name__} came before Load")
        return self._load(request)

    def _load(self, request: Load) -> Replied:
        with suppress(metadata.PackageNotFoundError):
            release = metadata.version("langgraph")
            if [int(number) for number in re.findall(r"\d+", release)[:2]] < [0, 6]:
                raise WrongInterpreter(f"{sys.executable} has LangGraph {release}. {_NEEDED}")
        if request.names_a_saver:
            return self._load_saver(request)
        try:
            from .loading import Loaded, load_graph
            from .offline.keys import supply_missed_keys
            from .offline.seams import go_offline
            from .session import Session
        except ImportError as error:
            raise _lacking(error.name) from None

        def start(loaded: Loaded) -> Replied:
            self._debugger.module = request.spec.rpartition(":")[0]
            self._session = Session(loaded, request.live is not None, self._debugger)
            return request.reply(None)

        def carry_on(find: Callable[[], Loaded]) -> NoReturn:
            self._respond(lambda: start(find()))
            self.serve()

        if request.live is not None:
            go_offline(request.live)
        while True:
            try:
                return start(load_graph(request, carry_on))
            except Refusal:
                if not supply_missed_keys():
                    raise

    def _load_saver(self, request: Load) -> Replied:
        try:
            from .loading import load
            from .saver_session import SaverSession, saver_in
        except ImportError as error:
            raise _lacking(error.name) from None

        def start(found: object, loop: asyncio.AbstractEventLoop) -> Replied:
            self._session = SaverSession(saver_in(found, request.spec, loop), loop)
            return request.reply(None)

        def carry_on(find: Callable[[], Replied]) -> NoReturn:
            self._respond(find)
            self.serve()

        return load(request, start, carry_on)

    def _respond(self, work: Callable[[], Replied]) -> None:
        send = self._send
        try:
            replied = work()
            sys.stdout.flush()
            send(replied)
        except Refusal as refusal:
            send(Refused(str(refusal), isinstance(refusal, WrongInterpreter)))
        except Malformed as fault:
            send(Refused(f"The graph's process cannot answer lgi: {fault}. If lgi was just upgraded, start it again."))
        except BaseException as error:
            traceback.print_exc()
            send(Refused(f"LangGraph could not do this: {error!r:.300}. Is this the graph that wrote the thread?"))

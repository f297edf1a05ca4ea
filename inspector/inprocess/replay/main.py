"""Answers one JSON request a line. Replies go to the original stdout, and the user's prints to stderr."""

from __future__ import annotations

import json
import os
import queue
import re
import signal
import sys
import threading
import traceback
from contextlib import suppress
from importlib import metadata
from typing import Any

from . import Refusal, WrongInterpreter

_NEEDED = "Time travel needs LangGraph 0.6 or later, and langgraph-checkpoint-sqlite."


def main() -> None:
    requests, replies = os.fdopen(os.dup(0), encoding="utf-8"), os.fdopen(os.dup(1), "w", encoding="utf-8")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    lock = threading.Lock()
    inbox: queue.Queue[dict[str, Any]] = queue.Queue()

    def send(**event: Any) -> None:
        with lock:
            replies.write(json.dumps(event, default=repr) + "\n")
            replies.flush()

    def listen() -> None:
        for line in requests:
            inbox.put(json.loads(line))
        if hasattr(os, "killpg"):  # lgi has gone, so nobody could stop a node that hangs
            os.killpg(0, signal.SIGKILL)
        os._exit(0)

    threading.Thread(target=listen, daemon=True).start()
    session = None
    while True:
        request = inbox.get()
        try:
            if session is None:
                session = _start(request)
                result: Any = None
            else:
                result = getattr(session, request.pop("do"))(**request)
            sys.stdout.flush()
            send(result=result)
        except Refusal as refusal:
            send(refusal=str(refusal), blames_interpreter=isinstance(refusal, WrongInterpreter))
        except BaseException as error:
            traceback.print_exc()
            send(refusal=f"LangGraph could not do this: {error!r:.300}. Is this the graph that wrote the thread?")


def _start(request: dict[str, Any]) -> Any:
    with suppress(metadata.PackageNotFoundError):
        release = metadata.version("langgraph")
        if [int(number) for number in re.findall(r"\d+", release)[:2]] < [0, 6]:
            raise WrongInterpreter(f"{sys.executable} has LangGraph {release}. {_NEEDED}")
    try:
        from .session import Session
    except ImportError as error:
        raise WrongInterpreter(f"{sys.executable} cannot import {error.name}. {_NEEDED}") from None
    return Session(request["graph"], request["paths"])

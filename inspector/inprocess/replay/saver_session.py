"""What lgi can ask of the saver that `saver:FILE:NAME` names."""

from __future__ import annotations

import asyncio
import inspect
import threading
from typing import Any

from langgraph.checkpoint.base import BaseCheckpointSaver

from ..protocol import AnyRequest, ListThreads, Malformed, OutlineThread, ReadRows, Replied
from ..saved_rows import SaverFailed
from ..savers import SaverReader
from . import Refusal

_kept_open: list[Any] = []


class SaverSession:
    def __init__(self, saver: Any, loop: asyncio.AbstractEventLoop) -> None:
        is_turning = threading.Event()
        loop.call_soon(is_turning.set)
        threading.Thread(target=loop.run_forever, daemon=True).start()
        is_turning.wait()
        self._reader = SaverReader(saver, loop)

    def answer(self, request: AnyRequest) -> Replied:
        try:
            match request:
                case ListThreads():
                    return request.reply(self._reader.threads())
                case OutlineThread():
                    return request.reply(self._reader.outline(request.thread_id))
                case ReadRows():
                    return request.reply(self._reader.rows(request.keys))
        except SaverFailed as failure:
            raise Refusal(str(failure)) from None
        raise Malformed(f"{type(request).__name__} needs a graph")


def saver_in(found: Any, spec: str, loop: asyncio.AbstractEventLoop) -> Any:
    for _ in range(5):
        if isinstance(found, BaseCheckpointSaver):
            return found
        if isinstance(getattr(found, "checkpointer", None), BaseCheckpointSaver):
            found = found.checkpointer
        elif inspect.isawaitable(found):
            found = loop.run_until_complete(found)
        elif hasattr(type(found), "__aenter__") or hasattr(type(found), "__enter__"):
            _kept_open.append(found)
            found = found.__aenter__() if hasattr(found, "__aenter__") else found.__enter__()
        elif callable(found):
            found = found()
        else:
            break
    raise Refusal(
        f"{spec} gives a {type(found).__name__}. Name a saver, a graph that has one, or a function or context manager "
        "that gives one."
    )

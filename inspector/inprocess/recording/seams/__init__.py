"""All that the recorder knows of LangGraph's and LangChain's insides. It is tested on 0.6 and the newest release.

A name that is gone is an error as this is imported or installed, and the recorder then gives up with a warning.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from langgraph.checkpoint.serde import jsonplus

from ..encoding import Serializer
from . import callbacks, loop, stores, tasks, updates

if TYPE_CHECKING:
    from ..recorder import Recorder

SERIALIZER = Serializer(jsonplus._msgpack_default, jsonplus._option)


def install(recorder: Recorder) -> None:
    running: loop.Running = {}
    loop.install(recorder, running)
    tasks.install(recorder, running, (callbacks.install(recorder), stores.install(recorder)))
    updates.install(recorder)

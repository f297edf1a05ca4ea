"""Counting the model and tool calls of a run that is not offline."""

from __future__ import annotations

import threading
from contextvars import ContextVar
from typing import Any

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.tracers.context import register_configure_hook


class LiveCalls(BaseCallbackHandler):
    run_inline = True

    def __init__(self) -> None:
        self.count = 0
        self._lock = threading.Lock()
        # As a default it is seen in every thread, and in a call that is passed no config.
        register_configure_hook(ContextVar("lgi_live_calls", default=self), inheritable=True)

    def _note(self, *_: Any, **__: Any) -> None:
        with self._lock:
            self.count += 1

    on_chat_model_start = on_llm_start = on_tool_start = _note

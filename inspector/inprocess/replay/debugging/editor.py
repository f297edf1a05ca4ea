"""An editor's debugger, through debugpy."""

from __future__ import annotations

import importlib
import os
import sys
from types import FrameType
from typing import Any

from ...installing import install_command
from .. import Refusal

# Whoever connects can run any code, so it is never another address.
_LOOPBACK = "127.0.0.1"


class Editor:
    shows_libraries = False

    def __init__(self, port: int) -> None:
        os.environ.setdefault("PYDEVD_DISABLE_FILE_VALIDATION", "1")  # a warning about Python's frozen modules
        try:
            self._debugpy = importlib.import_module("debugpy")
        except ImportError:
            raise Refusal(
                f"--listen needs debugpy in the graph's Python. Install it with: {install_command('debugpy')}"
            ) from None
        try:
            self._debugpy.configure(subProcess=False)
            self.port = int(self._debugpy.listen((_LOOPBACK, port))[1])
        except RuntimeError as error:
            cause = str(error).rpartition(": ")[2]
            raise Refusal(f"Port {port} cannot be listened on: {cause}. Choose another, or 0 for any.") from None
        self._pydevd = importlib.import_module("pydevd")

    def wait(self) -> None:
        self._debugpy.wait_for_client()

    def stop_on_entering(self, frame: FrameType, note: str) -> None:
        if note:
            print(f"lgi: {note}", file=sys.stderr)
        self.set_trace(frame)

    def stop_after(self, label: str, note: str, values: dict[str, Any]) -> None:
        print(f"lgi: {note}", file=sys.stderr)

    def set_trace(self, frame: FrameType) -> None:
        """As `debugpy.breakpoint` does, which can stop only in its own caller."""
        if self._debugpy.is_client_connected():
            self._pydevd.settrace(trace_only_current_thread=True, stop_at_frame=frame, notify_stdin=False)

"""How an invocation, a task or a call ended, and the traceback if it failed."""

from __future__ import annotations

import os
import sysconfig
import traceback
from contextlib import suppress
from typing import Any

from langgraph.errors import GraphBubbleUp, GraphInterrupt

from .masking import Masker, Plain

_PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep
_STANDARD_LIBRARY = sysconfig.get_path("stdlib")
_LONGEST_TEXT = 100_000
_MOST_FRAMES = 200
_TELLING = ("status_code", "status", "code", "type", "message", "retry_after", "retryable")


def is_library(file: str) -> bool:
    return "site-packages" in file or "dist-packages" in file or file.startswith((_STANDARD_LIBRARY, _PACKAGE, "<fro"))


def hide_this_frame(error: BaseException) -> None:
    """For a wrapper's `except`, before a bare `raise`, so that the program prints the traceback that it always did."""
    if error.__traceback__:
        BaseException.with_traceback(error, error.__traceback__.tb_next)


def outcome_of(error: BaseException | None) -> str:
    if error is None:
        return "done"
    if isinstance(error, GraphBubbleUp):
        is_command = type(error).__name__ == "ParentCommand"
        return "interrupted" if isinstance(error, GraphInterrupt) else "handed_off" if is_command else "drained"
    if isinstance(error, GeneratorExit):
        return "abandoned"
    return "failed" if isinstance(error, Exception) else "cancelled"


def error_record(error: BaseException | None, masker: Masker) -> dict[str, Any] | None:
    """None for what only steers the run, such as an interrupt. It holds no variable's value."""
    if error is None or outcome_of(error) not in ("failed", "cancelled"):
        return None
    report = traceback.TracebackException(type(error), error, error.__traceback__)
    frames = [
        {
            "file": os.path.abspath(frame.filename) if os.path.exists(frame.filename) else frame.filename,
            "line": frame.lineno,
            "function": frame.name,
            "code": masker.text((frame.line or "")[:500]),
            "is_library": is_library(frame.filename),
        }
        for frame in report.stack[-_MOST_FRAMES:]
        if not frame.filename.startswith(_PACKAGE)
    ]
    return {
        "type": type(error).__name__,
        "module": type(error).__module__,
        "message": masker.text(str(report)[: 2 * _LONGEST_TEXT])[:_LONGEST_TEXT],
        "traceback": masker.text("".join(report.format())[-2 * _LONGEST_TEXT :])[-_LONGEST_TEXT:],
        "frames": frames,
        **_for_raising_again(error, masker),
    }


def _for_raising_again(error: BaseException, masker: Masker) -> dict[str, Any]:
    """A ToolNode tells the model the `repr`, and retries go by such things as the status code."""
    attributes = {name: value for name, value in vars(error).items() if name in _TELLING and _is_short(value)}
    with suppress(Exception):
        attributes["response"] = {"status_code": int(vars(error)["response"].status_code)}
    spelled = None
    with suppress(Exception):
        spelled = masker.text(repr(error)[: 2 * _LONGEST_TEXT])[:_LONGEST_TEXT]
    return {"repr": spelled, "attributes": Plain(masker).of(attributes, ())}


def _is_short(value: object) -> bool:
    return type(value) in (int, float, bool) or (type(value) is str and len(value) < _LONGEST_TEXT)

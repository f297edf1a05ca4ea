"""Whose code a frame runs: the user's, a library's or lgi's."""

from __future__ import annotations

import os
import sys
import traceback
from collections.abc import Iterator
from types import FrameType

from ...recording.endings import is_library

_REPLAY = os.path.dirname(os.path.dirname(__file__))
_OWN = os.path.dirname(_REPLAY) + os.sep
_SERVER = os.path.join(_REPLAY, "main.py")
# The folders and files of a project that is installed among the libraries.
_installed: set[str] = set()


def adopt(module: str) -> None:
    """Counts that module's package as the user's, wherever it is installed."""
    top = sys.modules.get(module.partition(".")[0])
    if top is None or is_framework(module):
        return
    folders = [os.path.join(folder, "") for folder in getattr(top, "__path__", ())]
    _installed.update(folders or filter(None, [getattr(top, "__file__", None)]))


def is_framework(module: str) -> bool:
    return module.partition(".")[0].partition("_")[0] in ("langgraph", "langchain", "langsmith", "deepagents")


def is_own(file: str) -> bool:
    return file.startswith(_OWN)


def is_users(file: str) -> bool:
    return not (file.startswith("<") or is_library(file)) or file.startswith(tuple(_installed))


def callers(frame: FrameType | None) -> Iterator[FrameType]:
    """From `frame` outward, as far as lgi's server. Beyond that is a script that was stopped as it loaded."""
    while frame and frame.f_code.co_filename != _SERVER:
        yield frame
        frame = frame.f_back


def is_within_users(frame: FrameType) -> bool:
    return any(is_users(each.f_code.co_filename) for each in callers(frame))


def telling_error(error: BaseException) -> BaseException:
    """The one that passed through the user's code. LangGraph may have wrapped it."""
    left, seen = [error], set()
    while left:
        each = left.pop(0)
        if any(is_users(frame.f_code.co_filename) for frame, _ in traceback.walk_tb(each.__traceback__)):
            return each
        seen.add(id(each))
        inner = (each.__cause__, *(getattr(each, "exceptions", None) or ()))
        left += [one for one in inner if isinstance(one, BaseException) and id(one) not in seen]
    return error


def short_traceback(error: BaseException) -> str:
    """With only the user's frames, or else the last."""
    report = traceback.TracebackException.from_exception(error)
    each: traceback.TracebackException | None = report
    while each:
        each.stack[:] = [frame for frame in each.stack if is_users(frame.filename)] or each.stack[-1:]
        each = each.__cause__ or each.__context__
    return "".join(report.format()).rstrip("\n")

"""What a tool returned, worked out from a plain checkpoint file, which holds only what its task wrote."""

from __future__ import annotations

import json
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from langchain_core.messages import BaseMessage, ToolMessage
from langgraph.types import Command

from ...past import PastCall, Write
from .run import OfflineRun, RunningTask

_BRANCH, _SENDS = "branch:to:", "__pregel_tasks"


def inferred_result(run: OfflineRun, running: RunningTask | None, call: PastCall, message: Any) -> Any:
    """`message` is the stored result. A ToolNode writes nothing of its own, so its other writes are its tools'."""
    if running is None or call.task is None or not _is_tool_node(running.task):
        return message
    writes = run.past.tasks[call.task].writes
    if running.parent and call.task == running.parent.past:  # only the outer graph has it, so it was handed off
        targets = [w.channel.removeprefix(_BRANCH) for w in writes if w.channel.startswith(_BRANCH)]
        sends = [run.requests.revived(write.value) for write in writes if write.channel == _SENDS]
        return Command(graph=Command.PARENT, update=dict(_updates(run, writes)), goto=[*targets, *sends])
    tools = run.calls_of(call.task)
    if call.task != running.past or call is not tools[0]:
        return message
    updates = _updates(run, writes)
    running.guessed = [(channel, value) for channel, value in updates if not _holds_a_result(value)]
    running.task.writes.extend(running.guessed)
    more = {channel: value for channel, value in updates if _holds_a_result(value) and len(value) > 1}
    return Command(update=more) if more and len(tools) == 1 else message


def bare_result(tool: Any, message: Any) -> Any:
    """For a node that calls a tool with its arguments alone, and makes the message itself, often with `json.dumps`."""
    content = getattr(message, "content", message)
    function = getattr(tool, "func", None) or getattr(tool, "coroutine", None) or type(tool)._run
    gives_text = getattr(function, "__annotations__", {}).get("return") in (str, "str")
    with suppress(ValueError, TypeError, RecursionError):
        parsed = json.loads(content)
        return parsed if isinstance(parsed, str) or not gives_text else content
    return content


def settle_writes(run: OfflineRun, running: RunningTask) -> None:
    """Once the task has ended, it is known which of the past's writes it makes by itself."""
    past, task = run.past_task(running), running.task
    if not (past and past.writes and running.used and _is_tool_node(task)):
        return
    own = [write for write in task.writes if not any(write is guess for guess in running.guessed)]
    written = {channel for channel, _ in own}
    routes = [write for write in past.writes if _is_route(write.channel)]
    # More routes than its edges give means that a tool returned a `goto`.
    jumps = routes if len(routes) > sum(_is_route(channel) for channel, _ in own) else []
    task.writes.clear()
    task.writes.extend([*(guess for guess in running.guessed if guess[0] not in written), *own])
    task.writes.extend((w.channel, run.requests.revived(w.value)) for w in jumps if w.channel not in written)


def _updates(run: OfflineRun, writes: Sequence[Write]) -> list[tuple[str, Any]]:
    own = (write for write in writes if not write.channel.startswith(("__", "branch:", "join:")))
    return [(write.channel, run.requests.revived(write.value)) for write in own]


def _is_route(channel: str) -> bool:
    return channel.startswith(_BRANCH) or channel == _SENDS


def _holds_a_result(value: Any) -> bool:
    if isinstance(value, (list, tuple)):
        return any(isinstance(each, ToolMessage) for each in value)
    return isinstance(value, BaseMessage)


def _is_tool_node(task: Any) -> bool:
    node = getattr(task.proc, "steps", [task.proc])[0]
    return any(kind.__name__.lstrip("_") == "ToolNode" for kind in type(getattr(node, "runnable", node)).__mro__)

"""A Send holds its own copy of what its node is given, so an edit of the state does not reach it."""

from __future__ import annotations

from typing import Any

from langchain_core.messages import AIMessage

from .editing import with_value

SENDS = "__pregel_tasks"


def with_edited_calls(before: dict[str, Any], after: dict[str, Any]) -> list[Any] | None:
    """The Sends, with the tool calls in them as they now stand in the messages. None if no Send is affected."""
    old = _tool_calls(before)
    edited = {id_: call for id_, call in _tool_calls(after).items() if old.get(id_, call) != call}
    sends = list(after.get(SENDS) or ())
    places = [(place, call) for index, send in enumerate(sends) for place, call in _calls_in(send.arg, [index, "arg"])]
    affected = [(place, edited[call["id"]]) for place, call in places if call["id"] in edited]
    for place, call in affected:
        for field in ("name", "args"):
            sends = with_value(sends, [*place, field], call[field])
    return sends if affected else None


def changed_sends(before: dict[str, Any], after: dict[str, Any]) -> set[int]:
    pairs = zip(before.get(SENDS) or (), after.get(SENDS) or (), strict=False)
    return {index for index, (old, new) in enumerate(pairs) if not _is_same(old, new)}


def _is_same(old: Any, new: Any) -> bool:
    try:
        return old is new or bool(old == new)
    except ValueError:  # an array has no single truth value
        return False


def _tool_calls(values: dict[str, Any]) -> dict[Any, Any]:
    items = (item for value in values.values() if isinstance(value, list) for item in value)
    return {call["id"]: call for item in items if isinstance(item, AIMessage) for call in item.tool_calls}


def _calls_in(value: Any, place: list[Any]) -> list[tuple[list[Any], Any]]:
    if isinstance(value, dict) and {"name", "args"} <= value.keys() and isinstance(value.get("id"), str):
        return [(place, value)]
    parts = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    return [found for part, inner in parts for found in _calls_in(inner, [*place, part])]

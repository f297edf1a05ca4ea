"""A new input, as the graph takes it."""

from __future__ import annotations

from typing import Any

from langchain_core.messages import HumanMessage
from pydantic import BaseModel

from ..description import fixed_edges, reducer_of
from ..protocol import Input, PlannedEdit
from . import Refusal, quoted, suggestion
from .state import apply_edits

_ROOT = "__root__"


def graph_input(graph: Any, given: Input, values: dict[str, Any]) -> tuple[Any, list[str]]:
    """And warnings. `values` is the state that it will be sent to."""
    if not hasattr(graph, "builder"):  # an entrypoint takes anything
        return given.value, []
    builder, warnings = graph.builder, []
    fields = [name for name in builder.schemas[builder.input_schema] if name in builder.channels]
    if isinstance(given.value, dict) and fields != [_ROOT]:
        update = given.value
        if unknown := [name for name in update if name not in fields]:  # LangGraph would drop it without a word
            advice = suggestion(unknown[0], fields) or f" It takes {quoted(fields)}."
            raise Refusal(f"The graph's input has no field '{unknown[0]}'.{advice}")
    else:
        name = _messages_channel(graph, fields)
        earlier = values.get(name) or []
        update = {name: given.value if given.text is None else [_user_message(given.text, earlier)]}
        if earlier and reducer_of(graph.channels[name]) is None:
            warnings.append(f"'{name}' has no reducer, so the new message replaces those before it.")
    edits = [PlannedEdit(name, (), value, True, name) for name, value in update.items()]
    # On a copy, since a reducer may change its arguments.
    apply_edits(graph, {name: _copied(value) for name, value in values.items()}, edits, "input for")
    if unanswered := [call["name"] for value in values.values() for call in _last_calls(value)]:
        warnings.append(f"The call of {quoted(unanswered)} has no result yet. Most providers refuse such a history.")
    return update.get(_ROOT, update), warnings


def first_nodes(graph: Any) -> set[str]:
    """Those that an input starts. A conditional entry has not chosen yet."""
    if not hasattr(graph, "builder"):
        return set(graph.nodes)
    if graph.builder.branches.get("__start__"):
        return {"__start__"}
    return {target for source, target in fixed_edges(graph) if source == "__start__"}


def _messages_channel(graph: Any, fields: list[str]) -> str:
    reduced = [name for name in fields if "messages" in getattr(reducer_of(graph.channels[name]), "__name__", "")]
    named = [name for name in fields if name in ("messages", _ROOT)] or reduced
    if len(named) == 1:
        return named[0]
    has = f"several channels of messages ({quoted(named)})" if named else "no channel of messages"
    raise Refusal(
        f"The graph's input has {has}, so give it as an object, such as "
        f'{{"{next(iter(named or fields), "field")}": ...}}. It takes {quoted(fields)}.'
    )


def _user_message(text: str, earlier: Any) -> Any:
    """In the form that the thread's messages have."""
    last = earlier[-1] if isinstance(earlier, list) and earlier else None
    if isinstance(last, dict):
        return {"role": "user", "content": text}
    return text if isinstance(last, str) else HumanMessage(text)


def _copied(value: Any) -> Any:
    return value.copy() if isinstance(value, list | dict | set) else value


def _last_calls(value: Any) -> list[Any]:
    last = value[-1] if isinstance(value, list) and value else None
    return list(getattr(last, "tool_calls", ())) if isinstance(last, BaseModel) else []

"""A stored state against the classes that the nodes are given it as."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator
from contextlib import suppress
from types import SimpleNamespace
from typing import Any

from langgraph.errors import EmptyChannelError
from pydantic import BaseModel, ValidationError

from ...faults import Fault
from .. import quoted
from ..editing import complaint
from ..sends import SENDS
from ..state import INPUT_TASK
from .routes import Awaited

_MOST_COMPLAINTS = 3


def schema_faults(graph: Any, saved: Any, values: dict[str, Any], awaited: Awaited) -> Iterator[Fault]:
    if not hasattr(graph, "builder"):
        return
    builder = graph.builder
    schemas = {name: node.input_schema for name, node in builder.nodes.items()}
    live = {
        name: channel.from_checkpoint(values[name]) if name in values else channel.copy()
        for name, channel in builder.channels.items()
    }
    due, refusing = {schemas[node]: node for node in awaited.due if node in schemas}, set()
    for schema, node in due.items():
        if why := _refusal(schema, _input(builder, schema, live)):
            refusing.add(schema)
            message = f"'{node}' cannot start, since the state is not a valid {schema.__name__}: {why[1]}."
            yield Fault("invalid-state", why[1], message, path=why[0])
    yield from _send_faults(builder, schemas, awaited)
    if refusing:
        return
    _apply_finished(live, saved)
    # A field that is missing may be written yet. It had been, though, if a node that needs it has run.
    seen = saved.checkpoint["versions_seen"]
    ran = {schema for node, schema in schemas.items() if seen.get(node)}
    for schema in {builder.state_schema, *ran}:
        if why := _refusal(schema, _input(builder, schema, live), is_partial=schema not in ran):
            message = f"The state is not a valid {schema.__name__}: {why[1]}. The next node that takes one would fail."
            yield Fault("invalid-state", why[1], message, "warning", True, why[0])


def dropped_values(graph: Any, saved: Any) -> Iterator[Fault]:
    stored = saved.checkpoint["channel_values"]
    names = [name for name in stored if name not in graph.channels and ":" not in name and not name.startswith("__")]
    if names := [name for name in names if name not in saved.checkpoint["versions_seen"]]:
        message = f"The code has no field {quoted(names)}, so its stored value would be dropped."
        yield Fault("dropped-value", "", message, "info", path=(names[0],))


def _send_faults(builder: Any, schemas: dict[str, Any], awaited: Awaited) -> Iterator[Fault]:
    """LangGraph hands a Send's argument over as it is, so only a subgraph is sure to check it."""
    for index, send in enumerate((*awaited.sends, *awaited.later_sends)):
        if send.node not in schemas or not isinstance(send.arg, dict):
            continue
        schema, inner = schemas[send.node], getattr(builder.nodes[send.node].runnable, "builder", None)
        # A node that declares nothing has the state's schema, and may be sent any part of that.
        is_partial = inner is None and schema is builder.state_schema
        schema = inner.input_schema if inner else schema
        given = {name: value for name, value in send.arg.items() if name in _fields_of(schema)}
        if why := _refusal(schema, given, is_partial):
            message = f"The argument of a Send to '{send.node}' is not a valid {schema.__name__}: {why[1]}."
            path = (SENDS, index, "arg") if index < len(awaited.sends) else ()
            yield Fault("invalid-state", why[1], message, "warning", path=path)


def _apply_finished(live: dict[str, Any], saved: Any) -> None:
    written: dict[str, list[Any]] = {}
    for task_id, name, value in saved.pending_writes or ():
        if name in live and task_id != INPUT_TASK:
            written.setdefault(name, []).append(value)
    for name, writes in written.items():
        for write in writes:  # one at a time, since a clash between them is not the code's change
            live[name].update([write])


def _input(builder: Any, schema: Any, live: dict[str, Any]) -> dict[str, Any]:
    given = {}
    for name in builder.schemas.get(schema, ()):
        with suppress(EmptyChannelError):
            given[name] = (
                live[name].get() if name in live else builder.managed[name].get(SimpleNamespace(step=0, stop=9))
            )
    return given


def _fields_of(schema: Any) -> Any:
    return getattr(schema, "model_fields", None) or getattr(schema, "__dataclass_fields__", ())


def _refusal(schema: Any, given: dict[str, Any], is_partial: bool = False) -> tuple[tuple[str, ...], str] | None:
    """The field, and what is wrong. LangGraph builds only these two kinds, and a TypedDict takes anything."""
    if not (isinstance(schema, type) and (issubclass(schema, BaseModel) or dataclasses.is_dataclass(schema))):
        return None
    try:
        schema(**given)
    except ValidationError as invalid:
        errors = [each for each in invalid.errors() if not (is_partial and _is_an_absent_field(each))]
        path = tuple(str(part) for each in errors[:1] for part in each["loc"][:1])
        return (path, "; ".join(map(complaint, errors[:_MOST_COMPLAINTS]))) if errors else None
    except Exception as error:
        return None if is_partial else ((), " ".join(str(error).split())[:200].rstrip("."))
    return None


def _is_an_absent_field(error: Any) -> bool:
    return error["type"] == "missing" and len(error["loc"]) == 1

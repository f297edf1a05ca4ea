"""Putting JSON into live values, so that every object keeps its type."""

from __future__ import annotations

import dataclasses
import uuid
from collections.abc import Sequence
from typing import Any

from langchain_core.messages import BaseMessage, convert_to_messages
from langgraph.types import Send
from pydantic import BaseModel, TypeAdapter, ValidationError

from . import Refusal, suggestion

ABSENT: Any = object()


def fields_of(value: Any) -> dict[Any, Any] | None:
    if isinstance(value, BaseModel):
        return dict(value)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, Send):
        return {"node": value.node, "arg": value.arg}
    if isinstance(value, tuple) and hasattr(value, "_asdict"):
        return dict(value._asdict())
    return dict(value) if isinstance(value, dict) else None


def _key_in(fields: dict[Any, Any], part: Any) -> Any:
    """lgi shows every key as text."""
    return part if part in fields else next((key for key in fields if str(key) == str(part)), str(part))


def value_at(value: Any, path: Sequence[str | int]) -> Any:
    for part in path:
        fields = fields_of(value)
        if fields is not None:
            value = fields.get(_key_in(fields, part), ABSENT)
        elif isinstance(value, list | tuple) and isinstance(part, int) and -len(value) <= part < len(value):
            value = value[part]
        else:
            return ABSENT
    return value


def with_value(value: Any, path: Sequence[str | int], new: Any) -> Any:
    """A copy in which `path` holds `new`."""
    if not path:
        return retyped(value, new)
    part, fields = path[0], fields_of(value)
    if fields is not None:
        key = _key_in(fields, part)
        if key not in fields and (len(path) > 1 or not isinstance(value, dict)):
            raise Refusal(f"there is no '{part}' in it.{suggestion(part, fields)}")
        return _rebuilt(value, {**fields, key: with_value(fields.get(key, ABSENT), path[1:], new)})
    if isinstance(value, list | tuple) and str(part).lstrip("-").isdigit() and -len(value) <= int(part) < len(value):
        items = list(value)
        items[int(part)] = with_value(items[int(part)], path[1:], new)
        return type(value)(items)
    raise Refusal(f"there is no [{part}] in it")


def retyped(old: Any, new: Any) -> Any:
    """`new` is JSON, perhaps an edited copy of what lgi showed of `old`."""
    fields = fields_of(old)
    if isinstance(new, dict) and {"$type", "digest"} <= new.keys() and old is not ABSENT:
        return old  # the label of something that was never opened
    if isinstance(new, dict) and fields is not None:
        keys = {name: _key_in(fields, name) for name in new if name != "$type"}
        edited = {key: retyped(fields.get(key, ABSENT), new[name]) for name, key in keys.items()}
        if isinstance(old, BaseMessage):
            if edited.get("type", old.type) != old.type or "role" in edited:
                return _message({"id": old.id, **new})
            edited = {**fields, **edited}
        return _rebuilt(old, edited)
    if isinstance(new, list) and isinstance(old, list):
        return _retyped_list(old, new)
    if isinstance(new, str) and isinstance(old, BaseMessage):
        return _rebuilt(old, {**dict(old), "content": new})
    if type(old) is float and type(new) is int:
        return float(new)
    if new is None or old is None or old is ABSENT or type(old) in (str, int, float, bool, list, dict):
        return _untagged(new)
    return TypeAdapter(type(old)).validate_python(new)  # a date, a UUID, an enum, a set


def _retyped_list(old: list[Any], new: list[Any]) -> list[Any]:
    by_id = {own: item for item in old if isinstance(own := (fields_of(item) or {}).get("id"), str | int)}
    holds_messages = bool(old) and all(isinstance(item, BaseMessage) for item in old)
    items = []
    for index, item in enumerate(new):
        own = item.get("id") if isinstance(item, dict) else None
        if isinstance(own, str | int) and own in by_id:
            items.append(retyped(by_id[own], item))
        elif holds_messages:
            items.append(_message(item))
        elif old and (len(old) == len(new) or len({type(each) for each in old}) == 1):
            items.append(retyped(old[min(index, len(old) - 1)], item))
        else:
            items.append(_untagged(item))
    return items


def _untagged(new: Any) -> Any:
    if isinstance(new, dict):
        is_message = "messages." in str(new.get("$type", ""))
        return _message(new) if is_message else {key: _untagged(value) for key, value in new.items() if key != "$type"}
    return [_untagged(item) for item in new] if isinstance(new, list) else new


def _message(given: Any) -> BaseMessage:
    plain = {key: value for key, value in given.items() if key != "$type"} if isinstance(given, dict) else given
    message = convert_to_messages([plain])[0]
    message.id = message.id or str(uuid.uuid4())
    return message


def _rebuilt(old: Any, fields: dict[Any, Any]) -> Any:
    if isinstance(old, BaseModel):
        declared = type(old).model_fields
        if (unknown := fields.keys() - declared.keys()) and old.model_config.get("extra") != "allow":
            raise Refusal(f"{type(old).__name__} has no field '{min(unknown)}'")
        return type(old).model_validate(
            {getattr(declared.get(name), "alias", None) or name: v for name, v in fields.items()}
        )
    return fields if isinstance(old, dict) else type(old)(**fields)


def checked(schema: Any, values: dict[str, Any], channel: str) -> Any:
    """The channel's value as a pydantic state schema takes it. Faults in other channels are not this edit's."""
    if not (isinstance(schema, type) and issubclass(schema, BaseModel) and channel in schema.model_fields):
        return values[channel]
    try:
        return getattr(
            schema.model_validate({name: v for name, v in values.items() if name in schema.model_fields}), channel
        )
    except ValidationError as invalid:
        errors = invalid.errors()
        if own := [error for error in errors if error["loc"][:1] in ((), (channel,))]:
            raise Refusal(complaint(own[0])) from None
        return values[channel]


def complaint(error: Any) -> str:
    return ": ".join(filter(None, [".".join(map(str, error["loc"])), error["msg"]]))

"""A message as one line of JSON, and back. Whatever is read is checked against the annotations of its class.

A message is a dataclass. A field may be str, int, float, bool, None, Any, a list, `tuple[X, ...]`, a dict with str
keys, a dataclass (an object), a NamedTuple (a list), or a union whose members are different types of JSON.
No error quotes a value, since a config may hold a credential.
"""

import dataclasses
import json
from functools import cache
from types import NoneType, UnionType
from typing import Any, Union, get_args, get_origin, get_type_hints

_JSON_NAMES = {
    NoneType: "null",
    bool: "true or false",
    int: "an integer",
    float: "a number",
    str: "a text",
    list: "a list",
    dict: "an object",
}


class Malformed(Exception):
    """A message that cannot be written, or is not what its reader takes. The text says which part, and why."""


def encode(message: object) -> bytes:
    name = type(message).__name__
    try:
        return json.dumps({name: message}, default=_fields).encode() + b"\n"
    except (TypeError, ValueError, RecursionError) as error:
        raise Malformed(f"{name} cannot be written as JSON: {error}") from None


def decode(kinds: Any, line: bytes) -> Any:
    """`kinds` is a union of the classes that the line may hold."""
    try:
        data = json.loads(line)
    except (ValueError, RecursionError):
        raise Malformed("the line is not JSON") from None
    if not isinstance(data, dict) or len(data) != 1:
        raise Malformed("the line is not an object with one key, the message's name")
    ((name, fields),) = data.items()
    known = {kind.__name__: kind for kind in get_args(kinds)}
    if name not in known:
        raise Malformed(f"{name!r:.60} is none of {', '.join(known)}")
    return convert(known[name], fields, name)


def convert(kind: Any, data: Any, where: str) -> Any:
    """Builds a `kind` from parsed JSON. `where` names it in an error."""
    if kind is Any:
        return data
    options = get_args(kind) if get_origin(kind) in (Union, UnionType) else (kind,)
    for option in options:
        if type(data) is _json_type(option) or (option is float and type(data) is int):
            return _built(option, data, where) if isinstance(data, list | dict) else data
    expected = " or ".join(_JSON_NAMES[_json_type(option)] for option in options)
    raise Malformed(f"{where} is {_JSON_NAMES[type(data)]}, and should be {expected}")


def _fields(value: Any) -> dict[str, object]:
    if isinstance(value, type) or not dataclasses.is_dataclass(value):
        raise TypeError(f"it holds a value of type {type(value).__name__}")
    return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}


@cache
def _json_type(kind: Any) -> type:
    plain: type = get_origin(kind) or kind
    return dict if dataclasses.is_dataclass(plain) else list if issubclass(plain, tuple) else plain


@cache
def _field_types(kind: Any) -> dict[str, Any]:
    return get_type_hints(kind)


def _built(kind: Any, data: Any, where: str) -> Any:
    origin, arguments = get_origin(kind), get_args(kind)
    if origin is dict:
        return {key: convert(arguments[1], value, f"{where}[{key!r:.60}]") for key, value in data.items()}
    if origin:
        return origin(convert(arguments[0], item, f"{where}[{index}]") for index, item in enumerate(data))
    fields = _field_types(kind)
    if isinstance(data, list):  # a NamedTuple
        if len(data) != len(fields):
            raise Malformed(f"{where} should have {len(fields)} items, and has {len(data)}")
        data = dict(zip(fields, data, strict=True))
    if missing := fields.keys() - data.keys():
        raise Malformed(f"{where} lacks '{min(missing)}'")
    if unknown := data.keys() - fields.keys():
        raise Malformed(f"{where} has no field {min(unknown)!r:.60}")
    return kind(**{name: convert(field, data[name], f"{where}.{name}") for name, field in fields.items()})

"""Stored objects that no longer come back as they were. LangGraph's serializer gives None or plain data for them."""

from __future__ import annotations

import importlib
import json
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from typing import Any, NamedTuple

import ormsgpack
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from pydantic import ValidationError

from ...faults import Fault
from ...protocol import Path
from ..editing import complaint

_SINGLE_ARG, _POSITIONAL, _KEYWORDS, _METHOD, _PYDANTIC_V1, _PYDANTIC_V2, _NUMPY, _DELTA_SNAPSHOT = range(8)
# Their classes are in every release, and every serializer lets them through.
_STEADY = ("langchain_core.messages", "langgraph.types", "builtins", "datetime", "uuid", "decimal")
_MOST_COMPLAINTS = 3


class _Broken(NamedTuple):
    rule: str
    name: str
    # The end of a sentence about the class.
    why: str


def unloadable_objects(saver: Any, saved: Any, deltas: list[str]) -> Iterator[Fault]:
    """In the checkpoint, in its tasks' rows, and in the earlier rows that the file holds for `deltas`."""
    serde = getattr(saver.serde, "serde", saver.serde)
    if not isinstance(serde, JsonPlusSerializer):
        return
    place = saved.config["configurable"]
    where, head = (place["thread_id"], place["checkpoint_ns"]), place["checkpoint_id"]
    for table, columns in (("checkpoints", "NULL, type, checkpoint"), ("writes", "channel, type, value")):
        query = f"SELECT checkpoint_id, {columns} FROM {table} WHERE thread_id = ? AND checkpoint_ns = ?"
        for checkpoint_id, channel, tag, data in saver.conn.execute(query, where):
            if channel is not None and checkpoint_id != head and channel not in deltas:
                continue
            if "+" in (tag or ""):
                tag, cipher = tag.split("+", 1)
                data = saver.serde.cipher.decrypt(cipher, data)
            if (marked := _Marker(serde).marked(tag, data)) is None:
                continue
            channels = marked.get("channel_values", {}) if channel is None else {channel: marked}
            wanted = {name: value for name, value in channels.items() if checkpoint_id == head or name in deltas}
            for path, broken in _broken_in(wanted, ()):
                is_in_state = channel is None and checkpoint_id == head
                message = f"The stored class {broken.name} {broken.why}"
                yield Fault(broken.rule, broken.name, message, path=path if is_in_state else path[:1])


class _Marker:
    def __init__(self, serde: Any) -> None:
        self._serde = serde
        self._has_found = False

    def marked(self, tag: str, data: bytes) -> Any:
        """Plain data, with a `_Broken` in the place of each such object. None if it has none."""
        with suppress(ValueError):  # a key that is an object
            value = self._unpacked(data) if tag == "msgpack" else tag == "json" and self._parsed(data)
            return value if self._has_found else None

    def _unpacked(self, data: bytes) -> Any:
        return ormsgpack.unpackb(data, ext_hook=self._object, option=ormsgpack.OPT_NON_STR_KEYS)

    def _parsed(self, data: bytes) -> Any:
        def old_object(value: dict[str, Any]) -> Any:
            if value.get("lc") != 2 or value.get("type") != "constructor" or not value.get("id"):
                return value
            loaded = self._serde.loads_typed(("json", json.dumps(value).encode()))
            if loaded is not None and not (isinstance(loaded, dict) and "lc" in loaded):
                return value
            self._has_found = True
            return _Broken("missing-class", ".".join(value["id"]), f"cannot be loaded from JSON. {_given(loaded)}")

        return json.loads(data, object_hook=old_object)

    def _object(self, code: int, data: bytes) -> Any:
        if code > _PYDANTIC_V2:
            return self._unpacked(data) if code == _DELTA_SNAPSHOT else None
        module, name, contents, *_ = self._unpacked(data)
        if name == "Send" and isinstance(contents, list):
            return dict(zip(("node", "arg"), contents, strict=False))
        broken = None if module.startswith(_STEADY) else self._judged(module, name, code, data)
        self._has_found |= broken is not None
        return broken or contents

    def _judged(self, module: str, name: str, code: int, data: bytes) -> _Broken | None:
        loaded, whole = self._serde._unpack_ext_hook(code, data), f"{module}.{name}"
        is_plain = loaded is None or type(loaded) in (dict, list, tuple, str, int, float, bool)
        if not is_plain and code not in (_PYDANTIC_V1, _PYDANTIC_V2):
            return None
        allowed = getattr(self._serde, "_allowed_msgpack_modules", True)
        # What a strict serializer would not import is not imported here.
        if is_plain and allowed is not True and (module, name) not in (allowed or ()):
            if module in sys.modules and not hasattr(sys.modules[module], name):
                return _Broken("missing-class", whole, f"is no longer in its module. {_given(loaded)}")
            return _Broken("missing-class", whole, f"is not on the strict serializer's allowlist. {_given(loaded)}")
        kind = _imported(module, name)
        if isinstance(kind, str):
            return _Broken("missing-class", whole, f"{kind}. {_given(loaded)}")
        contents = ormsgpack.unpackb(data, ext_hook=self._serde._unpack_ext_hook, option=ormsgpack.OPT_NON_STR_KEYS)[2]
        why = _refusal(kind, code, contents)
        ending = _given(loaded) if is_plain else "LangGraph builds it anyway, unchecked."
        return _Broken("invalid-state", whole, f"no longer accepts its stored value: {why}. {ending}") if why else None


@cache
def _imported(module: str, name: str) -> Any:
    """Or else a text that says why not."""
    try:
        found = getattr(importlib.import_module(module), name, None)
    except Exception as error:
        return f"cannot be imported ({type(error).__name__}: {str(error)[:200]})"
    return found if callable(found) else "is no longer in its module"


def _refusal(kind: Any, code: int, contents: Any) -> str | None:
    try:
        if code == _PYDANTIC_V2 and hasattr(kind, "model_validate"):
            return _complaints(kind, contents)
        if code in (_KEYWORDS, _PYDANTIC_V1, _PYDANTIC_V2):
            kind(**contents)
        elif code != _METHOD:
            kind(*contents) if code == _POSITIONAL else kind(contents)
    except ValidationError as invalid:
        return "; ".join(map(complaint, invalid.errors()[:_MOST_COMPLAINTS]))
    except Exception as error:
        return " ".join(str(error).split())[:200].rstrip(".")
    return None


def _complaints(kind: Any, dumped: Any) -> str | None:
    """A dump ignores aliases, has the computed fields and lacks the excluded ones, so it need never have fit."""
    try:
        kind(**dumped) if isinstance(dumped, dict) and not kind.__pydantic_root_model__ else kind(dumped)
    except ValidationError as invalid:
        errors = [error for error in invalid.errors() if not _is_of_the_dump(kind, error)]
        return "; ".join(map(complaint, errors[:_MOST_COMPLAINTS]))
    return None


def _is_of_the_dump(kind: Any, error: Any) -> bool:
    name, given = error["loc"][-1] if error["loc"] else None, error.get("input")
    models = list(_models_in(kind, set()))
    fields = [pair for model in models for pair in model.model_fields.items()]
    if error["type"] == "extra_forbidden":
        return any(name in model.model_computed_fields for model in models) or any(
            name == own and field.validation_alias for own, field in fields
        )
    return error["type"] == "missing" and any(
        (field.validation_alias == name and isinstance(given, dict) and own in given) or (own == name and field.exclude)
        for own, field in fields
    )


def _models_in(annotation: Any, seen: set[int]) -> Iterator[Any]:
    if id(annotation) in seen:
        return
    seen.add(id(annotation))
    is_a_model = isinstance(annotation, type) and hasattr(annotation, "model_fields")
    if is_a_model:
        yield annotation
    inner = [each.annotation for each in annotation.model_fields.values()] if is_a_model else ()
    for each in (*inner, *getattr(annotation, "__args__", ())):
        yield from _models_in(each, seen)


def _given(loaded: Any) -> str:
    return f"LangGraph gives {'None' if loaded is None else f'a plain {type(loaded).__name__}'} in its place."


def _broken_in(value: Any, path: Path) -> Iterator[tuple[Path, _Broken]]:
    if isinstance(value, _Broken):
        yield path, value
    elif isinstance(value, dict):
        for key, part in value.items():
            yield from _broken_in(key, path)
            yield from _broken_in(part, (*path, key if isinstance(key, str) else str(key)))
    elif isinstance(value, list | tuple):
        for index, part in enumerate(value):
            yield from _broken_in(part, (*path, index))

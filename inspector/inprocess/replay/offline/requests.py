"""Requests as plain data, the same whether they are read from the past or are being made now."""

from __future__ import annotations

import base64
import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import ormsgpack
from langgraph.checkpoint.serde import jsonplus

from ...past import PastCall, Stored
from ...recording.encoding import Encoder, KnownMessage
from ...recording.format import LIST
from ...recording.masking import Masker
from ...recording.parameters import tools_and_parameters
from ...recording.seams import SERIALIZER

# How a request travels, and not what it asks.
_TRANSPORT = (
    *("stream", "streaming", "stream_usage", "stream_options", "max_retries", "timeout", "request_timeout"),
    *("default_request_timeout", "base_url", "extra_headers", "headers", "default_headers", "_type"),
)
_IDS = ("id", "tool_use_id", "call_id", "tool_call_id", "index")
_DEEPEST_LIST = 32


class Requests:
    def __init__(self, values: Sequence[Stored]) -> None:
        self.blobs = [(each.tag, base64.b64decode(each.base64)) for each in values]
        self._masker = Masker()
        self._encoder = Encoder(SERIALIZER, self._masker)
        self._messages: dict[int | KnownMessage, Any] = {}
        self._serde = jsonplus.JsonPlusSerializer(pickle_fallback=True)

    def of_model(self, messages: Sequence[Any], given: Mapping[str, Any] | None) -> dict[str, Any]:
        """`given` is LangChain's invocation parameters, which a model that is not for chat does not report whole."""
        request = {"messages": [self._new_message(message) for message in messages]}
        if given is None:
            return request
        return {**request, **_settings(*map(self.plain, tools_and_parameters(given, self._masker)))}

    def of_past(self, call: PastCall) -> Any:
        if call.kind == "tool":
            return self.stored(call.arguments)
        assert call.messages is not None
        messages = list(self._past_messages(call.messages, 0))
        if messages and isinstance(messages[0], str):
            return {"messages": messages}
        return {"messages": messages, **_settings(self.stored(call.tools), self.stored(call.arguments))}

    def plain(self, value: Any) -> Any:
        return _inert(*self._encoder.blob(value))

    def encoded(self, value: Any) -> bytes:
        return self._encoder.blob(value).data

    def stored(self, place: int | None) -> Any:
        """As plain data."""
        return None if place is None else _inert(*self.blobs[place])

    def revived(self, place: int) -> Any:
        """As the objects that they were. Each time it is a new copy, since a node may change what it is given."""
        return self._serde.loads_typed(self.blobs[place])

    def _new_message(self, message: Any) -> Any:
        known = self._encoder.known(message) if hasattr(message, "content") else None
        if known is None:
            return _said(self.plain(message))
        if known not in self._messages:
            self._messages[known] = _said(self.plain(known.ext))
        return self._messages[known]

    def _past_messages(self, place: int, depth: int) -> Iterator[Any]:
        tag, data = self.blobs[place]
        if tag == LIST and depth < _DEEPEST_LIST:
            for inner in json.loads(data):
                yield from self._past_messages(inner, depth + 1)
            return
        if place not in self._messages:
            self._messages[place] = _said(self.stored(place))
        yield self._messages[place]


def without_ids(value: Any) -> Any:
    """A state, with each message reduced to what it says."""
    if isinstance(value, dict):
        is_message = {"content", "type", "response_metadata"} <= value.keys()
        return _said(value) if is_message else {key: without_ids(part) for key, part in value.items()}
    return [without_ids(part) for part in value] if isinstance(value, list) else value


def _said(message: Any) -> Any:
    if not isinstance(message, dict):
        return message
    content = message.get("content")
    if isinstance(content, list):
        content = [{k: v for k, v in b.items() if k not in _IDS} if isinstance(b, dict) else b for b in content]
    calls = [*(message.get("tool_calls") or ()), *(message.get("invalid_tool_calls") or ())]
    optional = {
        "name": message.get("name"),
        "tool_calls": [{"name": call.get("name"), "args": call.get("args")} for call in calls],
        "status": "error" if message.get("status") == "error" else None,
    }
    role = str(message.get("role") or message.get("type")).removesuffix("MessageChunk").lower()
    return {"role": role, "content": content, **{key: part for key, part in optional.items() if part}}


def _settings(tools: Any, parameters: Any) -> dict[str, Any]:
    given = parameters.items() if isinstance(parameters, dict) else ()
    return {"tools": tools, "parameters": {k: v for k, v in given if v is not None and k not in _TRANSPORT}}


def _inert(tag: str, data: bytes) -> Any:
    if tag == "msgpack":
        return ormsgpack.unpackb(data, ext_hook=_fields, option=ormsgpack.OPT_NON_STR_KEYS)
    return json.loads(data) if tag == "json" else None if tag == "null" else data


def _fields(_code: int, data: bytes) -> Any:
    """An object is stored after its module and class. A script's module is `__main__` only the first time."""
    parts = _inert("msgpack", data)
    return parts[2] if isinstance(parts, list) and len(parts) > 2 and isinstance(parts[0], str) else parts

"""A message reduced to what tells how a conversation runs. A pass over a file reads every message, so this is quick."""

from typing import Any

import msgspec
from msgspec import Raw, Struct
from xxhash import xxh3_64_intdigest

from inspector.codec.messages import role_of, tool_calls
from inspector.codec.msgpack import MsgpackValue
from inspector.codec.plain import to_plain
from inspector.codec.value import DAMAGE, Fields, Value


class Call(Struct, gc=False):
    name: str
    args: Any = None
    id: str | None = None


class MessageSummary(Struct, gc=False):
    role: str
    id: str | None
    # Equal for equal contents.
    content: int
    calls: list[Call]
    # The id of the call that a tool's result answers.
    answers: str | None
    # True for a tool's result whose status is `error`.
    failed: bool = False


class _Fields(Struct, gc=False):
    type: str
    content: Raw
    id: str | None = None
    tool_calls: list[Call] = []
    invalid_tool_calls: list[Call] = []
    tool_call_id: str | None = None
    status: str | None = None


class _Model(Struct, array_like=True, gc=False):
    module: str
    name: str
    fields: _Fields


class _Id(Struct, gc=False):
    id: str | None = None


class _ModelWithId(Struct, array_like=True, gc=False):
    module: Raw
    name: Raw
    fields: _Id


_decode_id = msgspec.msgpack.Decoder(_ModelWithId).decode
_decode_model = msgspec.msgpack.Decoder(_Model).decode
_PYDANTIC_HEADERS = {0xC7: 3, 0xC8: 4, 0xC9: 6}
_PLAIN_ROLES = frozenset({"human", "ai", "tool", "system"})


def summary_of(value: Value) -> MessageSummary | None:
    """None if the value is not a message."""
    if type(value) is MsgpackValue:
        view = memoryview(value.raw)
        if header := _PYDANTIC_HEADERS.get(view[0]):
            try:
                fields = _decode_model(view[header:]).fields
            except (*DAMAGE, RecursionError):
                pass
            else:
                if fields.type in _PLAIN_ROLES:
                    calls = fields.tool_calls + fields.invalid_tool_calls
                    digest = xxh3_64_intdigest(fields.content)
                    return MessageSummary(
                        fields.type, fields.id, digest, calls, fields.tool_call_id, fields.status == "error"
                    )
    role = None if value.is_text else role_of(value)
    if role is None:
        return None
    content = value.fields.get("content")
    digest = xxh3_64_intdigest(msgspec.msgpack.encode(content and to_plain(content)))
    calls = [Call(call.name, call.args and to_plain(call.args), call.id) for call in tool_calls(value)]
    failed = role == "tool" and value.text_field("status") == "error"
    return MessageSummary(role, value.text_field("id"), digest, calls, value.text_field("tool_call_id"), failed)


def id_of(message: Value) -> str | None:
    """Without keeping the message open."""
    if type(message) is MsgpackValue:
        view = memoryview(message.raw)
        if header := _PYDANTIC_HEADERS.get(view[0]):
            try:
                return _decode_id(view[header:]).fields.id
            except (*DAMAGE, RecursionError):
                pass
    shape = message.open()
    return shape.fields["id"].text if isinstance(shape, Fields) and "id" in shape.fields else None

"""A message reduced to what tells how a conversation runs. A pass over a file reads every message, so this is quick."""

from typing import Any

import msgspec
from msgspec import Raw, Struct
from xxhash import xxh3_64_intdigest

from inspector.codec.broken_calls import Breakage, breakage_of, may_name_a_bad_stop
from inspector.codec.content_blocks import content_text
from inspector.codec.messages import pair_role, role_of, tool_calls
from inspector.codec.msgpack import MsgpackValue
from inspector.codec.plain import to_plain
from inspector.codec.value import DAMAGE, Fields, Value

TEXT_KEPT = 300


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
    # The start of what a tool's result says.
    text: str = ""
    breakage: Breakage | None = None


class _Fields(Struct, gc=False):
    type: str
    content: Raw
    id: str | None = None
    tool_calls: list[Call] = []
    invalid_tool_calls: list[Call] = []
    tool_call_id: str | None = None
    status: str | None = None
    response_metadata: Raw = Raw()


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
                    summary = MessageSummary(fields.type, fields.id, digest, calls, fields.tool_call_id)
                    if fields.type == "tool":
                        summary.failed = fields.status == "error"
                        said = MsgpackValue(fields.content).text_start(TEXT_KEPT)
                        summary.text = content_text(value, TEXT_KEPT) if said is None else said
                    elif fields.invalid_tool_calls or (
                        len(fields.response_metadata) > 1 and may_name_a_bad_stop(fields.response_metadata)
                    ):
                        summary.breakage = breakage_of(value)
                    return summary
    role = None if value.is_text else role_of(value)
    if role is None:
        return None
    content = value.fields.get("content")
    digest = xxh3_64_intdigest(msgspec.msgpack.encode(content and to_plain(content)))
    calls = [Call(call.name, call.args and to_plain(call.args), call.id) for call in tool_calls(value)]
    summary = MessageSummary(role, value.text_field("id"), digest, calls, value.text_field("tool_call_id"))
    if role == "tool":
        summary.failed, summary.text = value.text_field("status") == "error", content_text(value, TEXT_KEPT)
    elif role == "ai":
        summary.breakage = breakage_of(value)
    return summary


def summary_of_item(item: Value) -> MessageSummary | None:
    """In a list, a pair such as `("user", "Hello")` is a message too. Only a reducer would have made it an object."""
    summary = summary_of(item)
    if summary is None and not item.is_text and (role := pair_role(item)):
        return MessageSummary(role, None, xxh3_64_intdigest(msgspec.msgpack.encode(item.items[1].text)), [], None)
    return summary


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

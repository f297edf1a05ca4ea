"""Chat messages, read the same way whichever release, language or provider wrote them."""

from msgspec import Struct

from inspector.codec.value import Fields, Value

_ROLES = {"user": "human", "assistant": "ai", "developer": "system", "model": "ai"}
_TYPES = frozenset({"human", "ai", "system", "tool", "function", "chat", "remove"})


class ToolCall(Struct, frozen=True):
    name: str
    args: Value | None
    id: str | None
    value: Value
    # Where the call is inside its message.
    path: tuple[str | int, ...]


class Usage(Struct, frozen=True):
    input_tokens: int
    output_tokens: int


def role_of(value: Value) -> str | None:
    """`human`, `ai`, `tool` and so on, or None if the value is not a message."""
    shape = value.shape
    if not isinstance(shape, Fields):
        return None
    if "content" not in shape.fields and not ("role" in shape.fields and "tool_calls" in shape.fields):
        return None
    kind = value.text_field("type")
    if kind in _TYPES and kind != "chat":
        return kind
    role = value.text_field("role")
    return _ROLES.get(role, role) if role else None


def pair_role(value: Value) -> str | None:
    """The role of a message written as the pair `("user", "Hello")`."""
    parts = value.items
    role = parts[0].text_start(20) if len(parts) == 2 and parts[1].is_text else None
    role = _ROLES.get(role or "", role)
    return role if role in _TYPES else None


def is_transcript(value: Value) -> bool:
    """Whether a value is a list of messages, judged by its ends."""
    items = value.items
    return bool(items) and all(role_of(end) or pair_role(end) for end in (items[0], items[-1]))


def tool_calls(message: Value) -> list[ToolCall]:
    fields = message.fields
    places: list[tuple[tuple[str, ...], Value | None]] = [
        (("tool_calls",), fields.get("tool_calls")),
        (("invalid_tool_calls",), fields.get("invalid_tool_calls")),
    ]
    if "additional_kwargs" in fields and not any(place and place.items for _, place in places):
        places.append((("additional_kwargs", "tool_calls"), fields["additional_kwargs"].fields.get("tool_calls")))
    calls = []
    for path, place in places:
        for index, call in enumerate(place.items if place else ()):
            function = call.fields.get("function", call)  # OpenAI nests the name and arguments
            args = function.fields.get("args") or function.fields.get("arguments")
            calls.append(
                ToolCall(function.text_field("name") or "?", args, call.text_field("id"), call, (*path, index))
            )
    return calls


_USAGE_PLACES = (
    (("usage_metadata",), "input_tokens", "output_tokens"),
    (("response_metadata", "token_usage"), "prompt_tokens", "completion_tokens"),
    (("response_metadata", "usage"), "input_tokens", "output_tokens"),
    (("response_metadata", "tokenUsage"), "promptTokens", "completionTokens"),
)


def usage_of(message: Value) -> Usage | None:
    for path, *names in _USAGE_PLACES:
        fields = message.fields
        for name in path:
            fields = fields[name].fields if name in fields else {}
        read, written = (fields[name].primitive if name in fields else None for name in names)
        if isinstance(read, int) and isinstance(written, int):
            return Usage(read, written)
    return None

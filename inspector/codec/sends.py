"""The tool call that a Send carries, known by its shape whatever the node is called."""

from inspector.codec.messages import ToolCall
from inspector.codec.value import Fields, Items, Value

# Where LangGraph's prebuilt agent, and LangChain.js's, put the call beside a copy of the state.
_CALL_FIELDS = ("tool_call", "lg_tool_call")


def argument_of(send: Value) -> Value | None:
    return send.fields.get("arg") or send.fields.get("args")


def call_in(send: Value) -> ToolCall | None:
    given = argument_of(send)
    shape = None if given is None or given.is_text else given.open()
    if isinstance(shape, Items):
        call = shape.items[0] if len(shape.items) == 1 else None
    elif isinstance(shape, Fields):
        call = next((shape.fields[name] for name in _CALL_FIELDS if name in shape.fields), given)
    else:
        return None
    if call is None or call.is_text or "args" not in call.fields or call.text_field("type") != "tool_call":
        return None
    name = call.text_field("name")
    return ToolCall(name, call.fields["args"], call.text_field("id"), call, ()) if name else None


def tools_called(sends: list[Value], nodes: tuple[str, ...]) -> tuple[str | None, ...]:
    """The tool of each Send, or nothing if none has one. A node's first Send tells whether it takes calls at all."""
    takes_calls: dict[str, bool] = {}
    tools = []
    for send, node in zip(sends, nodes, strict=True):
        call = call_in(send) if takes_calls.get(node, True) else None
        takes_calls.setdefault(node, call is not None)
        tools.append(call.name if call else None)
    return tuple(tools) if any(tools) else ()

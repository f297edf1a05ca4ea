"""Any value on one line."""

from rich.text import Text

from inspector.analysis.diff.values import type_label
from inspector.codec.content_blocks import Block, blocks_of
from inspector.codec.messages import ToolCall, role_of, tool_calls
from inspector.codec.value import Fields, Items, Opaque, Scalar, Value
from inspector.render.text import Piece, line
from inspector.support.units import count, format_size

ROOM = 200
ROLE_STYLES = {"human": "good", "ai": "node", "tool": "key", "system": "warning", "remove": "bad"}
_PREVIEW_ORDER = {"refusal": -1, "reasoning": 1}


def preview(value: Value, room: int = ROOM) -> Text:
    """About `room` characters at most, decoding no more than that needs."""
    return line(*_parts(value, room, nested=False))


def preview_parts(value: Value, room: int = ROOM) -> list[Piece]:
    """As `preview`, not yet made safe or joined."""
    return _parts(value, room, nested=False)


def heading(value: Value) -> Text:
    """For a value whose parts are listed under it."""
    if role := role_of(value):
        return line((role[:20], ROLE_STYLES.get(role, "strong")))
    name = f"{type_label(value)}  " if value.shape.type_name else ""
    return line((name + (count(len(value.items), "item") if value.items else count(len(value.fields), "field")), "dim"))


def call_preview(call: ToolCall, room: int = ROOM) -> Text:
    return line(*call_parts(call, room))


def call_parts(call: ToolCall, room: int = ROOM, role: str = "strong") -> list[Piece]:
    args = call.args
    if args is None:
        inside: list[Piece] = []
    elif isinstance(args.shape, Fields):
        inside = _listed([(f"{name}=", field) for name, field in list(args.fields.items())[:40]], room)
    else:
        inside = [(args.text_start(room) or "", "")]
    return [(call.name[:room], role), ("(", ""), *inside, (")", "")]


def _parts(value: Value, room: int, nested: bool) -> list[Piece]:
    room = max(room, 8)
    if value.size > 1000 and (start := value.text_start(room)) is not None:
        return [(f'"{start}…', "")]
    shape = value.shape
    if isinstance(shape, Scalar):
        return _scalar(shape, value, room, nested)
    if isinstance(shape, Opaque):
        details = "".join(f" {detail}" for detail in shape.details.values())
        label = f"<{shape.type_name}{details}, {format_size(len(shape.data))}>"
        return [
            (label, "warning" if shape.reason else "dim"),
            (f" {shape.reason}" if shape.reason and not nested else "", "dim"),
        ]
    if isinstance(shape, Items):
        name = f"{type_label(value)} " if shape.type_name else ""
        if len(shape.items) == 1 and role_of(shape.items[0]) and room > 8:
            return [("[", ""), *_parts(shape.items[0], room - 8, nested=True), ("]", "")]
        if shape.items and (role_of(shape.items[0]) or room <= 8):
            return [(name + count(len(shape.items), "message" if role_of(shape.items[0]) else "item"), "dim")]
        length = f"{count(len(shape.items), 'item')} " if len(shape.items) > 3 and not nested else ""
        return [(name + length, "dim"), ("[", ""), *_listed([("", item) for item in shape.items[:60]], room), ("]", "")]
    if role := role_of(value):
        return _message(value, role, room)
    name = f"{type_label(value)} " if shape.type_name else ""
    if room <= 8 and shape.fields:
        return [(name, "dim"), ("{…}", "")]
    named = [
        (f"{key[:60]}: ", field) for key, field in zip(shape.fields, list(shape.fields.values())[:60], strict=False)
    ]
    return [(name, "dim"), ("{", ""), *_listed(named, room), ("}", "")]


def _scalar(shape: Scalar, value: Value, room: int, nested: bool) -> list[Piece]:
    primitive = shape.value
    if shape.type_name and not isinstance(primitive, str):
        return [(f"{type_label(value)}(", "dim"), (str(primitive), "number"), (")", "dim")]
    if shape.type_name:
        return [(str(primitive)[:room], "number"), ("" if nested else f" {type_label(value)}", "dim")]
    if isinstance(primitive, str):
        return [(f'"{primitive}"' if len(primitive) <= room else f'"{primitive[:room]}…', "")]
    return [(str(primitive), "dim" if primitive is None else "number")]


def block_text(block: Block, most: int) -> tuple[str, str]:
    """About `most` characters of anything but a call, and their role."""
    text = block.text(most)
    if block.kind == "reasoning":
        return f"[reasoning] {text}" if text else "[reasoning, not disclosed]", "dim"
    if block.kind == "refusal":
        return f"[refusal{block.name and ': '}{block.name}] {text}".rstrip(" "), "warning"
    if block.kind == "result" and not text:
        return preview(block.data).plain if block.data else "(failed)" if block.failed else "(empty)", ""
    return f"[{block.name}]" if block.kind == "other" else text, ""


def _message(message: Value, role: str, room: int) -> list[Piece]:
    """The answer comes before the reasoning, which would leave it no room."""
    parts: list[Piece] = [(role[:20], ROLE_STYLES.get(role, "strong")), ("  ", "")]
    if role == "remove":
        return [*parts, ((message.text_field("id") or "")[:room], "")]
    blocks = sorted(blocks_of(message), key=lambda block: _PREVIEW_ORDER.get(block.kind, 0))
    for call in [*tool_calls(message), *(block.call for block in blocks if block.kind == "call")][:5]:
        parts += [*call_parts(call, room // 2), (" ", "")]
    between = ""
    for block in blocks:
        if block.kind == "call" or (block.kind == "result" and role == "ai"):
            continue
        text, style = block_text(block, room + 1)
        text = ("  " if between and style else between) + text
        if len(text) > room:
            return [*parts, (f"{text[:room]}…", style)]
        parts.append((text, style))
        room, between = room - len(text), "\n"
    return parts


def _listed(named: list[tuple[str, Value]], room: int) -> list[Piece]:
    parts: list[Piece] = []
    for name, value in named:
        if room <= 0:
            return [*parts, (", …", "")]
        inner = _parts(value, room // 2 if len(named) > 1 else room - 8, nested=True)
        shown = [(", " if parts else "", ""), (name, "dim"), *inner]
        parts += shown
        room -= sum([len(text) for text, _ in shown])
    return parts

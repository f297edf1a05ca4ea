"""Any value in full, for reading or copying."""

import base64
from collections.abc import Iterator

import msgspec
from rich.text import Text

from inspector.codec.plain import to_plain
from inspector.codec.value import Opaque, Scalar, Value
from inspector.render.previews import preview

_HEX_ROW = 16
_PRINTABLE = bytes(code if 32 <= code < 127 else ord(".") for code in range(256))
_MOST_HIGHLIGHTED = 300_000
MOST_BYTES_DUMPED = 1_000_000


def copied_text(value: Value) -> str:
    """Text as it is, binary data as base64, and the rest as JSON."""
    shape = value.open()
    if isinstance(shape, Scalar) and isinstance(shape.value, str):
        return shape.value
    if isinstance(shape, Opaque):
        return base64.b64encode(memoryview(shape.data)).decode()
    return msgspec.json.format(msgspec.json.encode(to_plain(value))).decode()


def document(value: Value, most_bytes: int | None = MOST_BYTES_DUMPED) -> str:
    """As `copied_text`, but binary data as a hex dump. Not yet made safe."""
    shape = value.open()
    if not isinstance(shape, Opaque):
        return copied_text(value)
    data = memoryview(shape.data)
    lines = [preview(value).plain, "", *_hex_dump(data[:most_bytes])]
    if most_bytes is not None and len(data) > most_bytes:
        lines.append(f"… {len(data) - most_bytes:,} more bytes; y copies all of it, as base64")
    return "\n".join(lines)


def highlighted(value: Value) -> Iterator[str | Text]:
    """As `document`, with JSON in colour unless there is too much of it."""
    from inspector.render.highlight import json_lines

    text = document(value)
    yield from json_lines(text) if value.has_parts and len(text) <= _MOST_HIGHLIGHTED else [text]


def _hex_dump(data: memoryview) -> Iterator[str]:
    for offset in range(0, len(data), _HEX_ROW):
        row = bytes(data[offset : offset + _HEX_ROW])
        yield f"{offset:06x}  {row.hex(' '):<47}  {row.translate(_PRINTABLE).decode()}"

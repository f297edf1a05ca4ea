"""JSON on stdout."""

import re
import sys
from collections.abc import Iterable

import msgspec

from inspector.codec.plain import to_plain
from inspector.codec.value import Items, Value
from inspector.support.cache import Cache

# JSON lets DEL and the C1 controls through, and a terminal would act on them.
_RAW_CONTROLS = re.compile(rb"\x7f|\xc2[\x80-\x9f]")
_CACHE_BYTES = 32_000_000


def print_json(result: object) -> None:
    _write(_encoded(result) + b"\n")


def print_json_list(results: Iterable[object]) -> None:
    """Streams, so that a long history never has to fit in memory. If reading fails midway, the list is still closed."""
    opener = b"[\n"
    try:
        for result in results:
            _write(opener)
            _write(_encoded(result))
            opener = b",\n"
    except Exception:
        if opener != b"[\n":
            _write(b"\n]\n")
        raise
    _write(b"[]\n" if opener == b"[\n" else b"\n]\n")


class ValueEncoder:
    """Encodes each distinct channel value or list item once, however many checkpoints repeat it."""

    def __init__(self) -> None:
        self._known: Cache[bytes, bytes] = Cache(_CACHE_BYTES, at_least=2)

    def __call__(self, value: Value) -> msgspec.Raw:
        shape = value.open() if not value.is_text else None
        if isinstance(shape, Items) and value.size > 50 * len(shape.items):
            return msgspec.Raw(b"[" + b",".join(map(self._whole, shape.items)) + b"]")
        return msgspec.Raw(self._whole(value))

    def _whole(self, value: Value) -> bytes:
        encoded = self._known.get(value.digest)
        if encoded is None:
            encoded = msgspec.json.encode(to_plain(value))
            self._known.put(value.digest, encoded, 200 + len(encoded))
        return encoded


def _encoded(result: object) -> bytes:
    encoded = msgspec.json.encode(result)
    if sys.stdout.isatty():
        encoded = msgspec.json.format(encoded)
    if b"\x7f" in encoded or b"\xc2" in encoded:
        encoded = _RAW_CONTROLS.sub(lambda match: b"\\u%04x" % match[0][-1], encoded)
    return encoded


def _write(data: bytes) -> None:
    sys.stdout.buffer.write(data)

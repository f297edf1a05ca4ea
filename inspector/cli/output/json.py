"""JSON on stdout."""

import re
import sys
from collections.abc import Iterable

import msgspec

# JSON lets DEL and the C1 controls through, and a terminal would act on them.
_RAW_CONTROLS = re.compile(rb"\x7f|\xc2[\x80-\x9f]")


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


def _encoded(result: object) -> bytes:
    encoded = msgspec.json.encode(result)
    if sys.stdout.isatty():
        encoded = msgspec.json.format(encoded)
    if b"\x7f" in encoded or b"\xc2" in encoded:
        encoded = _RAW_CONTROLS.sub(lambda match: b"\\u%04x" % match[0][-1], encoded)
    return encoded


def _write(data: bytes) -> None:
    sys.stdout.buffer.write(data)

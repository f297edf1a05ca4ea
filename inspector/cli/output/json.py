"""JSON on stdout."""

import re
import sys
from collections.abc import Iterable

import msgspec

# JSON lets DEL and the C1 controls through, and a terminal would act on them.
_RAW_CONTROLS = re.compile(rb"\x7f|\xc2[\x80-\x9f]")


def print_json(result: object) -> None:
    sys.stdout.buffer.write(_encoded(result, sys.stdout.isatty()) + b"\n")


def print_json_list(results: Iterable[object]) -> None:
    """Streams, so that a long history never has to fit in memory. If reading fails midway, the list is still closed."""
    opener, write, is_indented = b"[\n", sys.stdout.buffer.write, sys.stdout.isatty()
    try:
        for result in results:
            encoded = _encoded(result, is_indented)
            write(opener)
            write(encoded)
            opener = b",\n"
    except Exception:
        if opener != b"[\n":
            write(b"\n]\n")
        raise
    write(b"[]\n" if opener == b"[\n" else b"\n]\n")


def _encoded(result: object, is_indented: bool) -> bytes:
    encoded = msgspec.json.encode(result)
    if is_indented:
        encoded = msgspec.json.format(encoded)
    if 0x7F in encoded or 0xC2 in encoded:
        encoded = _RAW_CONTROLS.sub(lambda match: b"\\u%04x" % match[0][-1], encoded)
    return encoded

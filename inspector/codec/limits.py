"""How much the decoder will open. A value past a limit is labelled, and its neighbours still show."""

import functools
import os

from inspector.support.errors import InspectorError
from inspector.support.units import format_size, parse_size

MAX_DEPTH = 128
MAX_ITEMS = 2_000_000
DEFAULT_MAX_VALUE_BYTES = 256_000_000
MAX_VALUE_VARIABLE = "LGI_MAX_VALUE_SIZE"


@functools.cache
def max_value_bytes() -> int:
    typed = os.environ.get(MAX_VALUE_VARIABLE, "").strip()
    try:
        return parse_size(typed) if typed else DEFAULT_MAX_VALUE_BYTES
    except InspectorError as error:
        raise InspectorError(f"{MAX_VALUE_VARIABLE}: {error}") from None


def too_large() -> str:
    return f"over the limit of {format_size(max_value_bytes())}; raise {MAX_VALUE_VARIABLE} to open it"

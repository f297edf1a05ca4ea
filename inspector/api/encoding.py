"""Values as JSON, for a pass over many checkpoints."""

import msgspec

from inspector.codec.plain import to_plain
from inspector.codec.value import Items, Value
from inspector.support.cache import Cache

_CACHE_BYTES = 32_000_000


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

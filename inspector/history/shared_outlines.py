"""Outlining a heavy thread's checkpoints with the help of another process."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from os import fsdecode, fsencode

from msgspec import Raw, msgpack

from inspector.codec.json import JsonValue
from inspector.codec.msgpack import MsgpackValue
from inspector.codec.value import Value
from inspector.history.checkpoint_cache import CheckpointCache
from inspector.history.outline import Outline, outline_of
from inspector.store.opening import open_store
from inspector.store.protocol import Checkpoint, Link
from inspector.support.keys import Key
from inspector.support.workers import shared_out

_Rows = list[tuple[Key, Link]]
_ENCODINGS = (MsgpackValue, JsonValue)


def shared_outlines(path: str, cache: CheckpointCache, batches: Iterable[_Rows]) -> Iterator[Outline]:
    """As `cache.outlines`. One helper is enough, since the rest of a step's work stays here."""
    asked: deque[_Rows] = deque()
    made_here: deque[list[Outline]] = deque()

    def parts() -> Iterator[bytes]:
        for rows in batches:
            asked.append(rows)
            yield msgpack.encode([key for key, _ in rows])

    def here(_: bytes) -> bytes:
        made_here.append(list(cache.outlines(asked[-1])))
        return b""

    decode = msgpack.Decoder(list[Outline | None], dec_hook=_value).decode
    with closing(shared_out(outliner, fsencode(path), parts(), 1, here)) as replies:
        for reply in replies:
            rows = asked.popleft()
            if not reply:
                yield from made_here.popleft()
                continue
            for (key, link), outline in zip(rows, decode(reply), strict=True):
                yield cache.remember(outline, link) if outline else cache.outline(key, link)


def outliner(path: bytes) -> Callable[[bytes], bytes]:
    store = open_store(fsdecode(path))
    return lambda part: msgpack.encode(list(store.reduced(msgpack.decode(part, type=list[Key]), _encoded)))


def _encoded(checkpoint: Checkpoint) -> Raw | None:
    """None for the odd row that cannot be sent, which the other process then reads for itself."""
    try:
        return Raw(msgpack.encode(outline_of(checkpoint), enc_hook=_stored))
    except (ValueError, OverflowError):
        return None


def _stored(value: Value) -> tuple[int, int, bytes]:
    if not isinstance(value, _ENCODINGS):
        raise ValueError("it has no bytes of its own")
    return _ENCODINGS.index(type(value)), value.depth, value.stored


def _value(_: type, stored: tuple[int, int, bytes]) -> Value:
    encoding, depth, data = stored
    return _ENCODINGS[encoding](Raw(data), depth)

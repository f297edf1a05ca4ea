"""What the application said of a thread: its config's metadata, as the checkpoints and a server keep it."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

import msgspec
from msgspec import Raw

from inspector.codec.json import JsonValue
from inspector.codec.plain import to_plain
from inspector.codec.value import DAMAGE, Primitive, Value
from inspector.store.protocol import Store, ThreadRow
from inspector.support.cancel import stop_if_cancelled
from inspector.support.keys import Key

ABSENT: Any = object()
# These describe one checkpoint, and not the thread.
LANGGRAPHS_KEYS = frozenset(
    {"source", "step", "parents", "writes", "counters_since_delta_snapshot"}
    | {"thread_id", "checkpoint_id", "checkpoint_ns", "checkpoint_map"}
)
_BATCH = 300  # three parameters each, within the 999 of older SQLite builds
# Nearly always, the only object is an empty `parents`.
_decode_flat = msgspec.json.Decoder(dict[str, Primitive | dict[str, Raw]]).decode


def thread_metadata(
    store: Store, rows: Sequence[ThreadRow], only: Collection[str] | None = None
) -> Iterator[dict[str, Any]]:
    """One for each row: its first checkpoint's, under its last one's, under a server's record of the thread.

    A resume or an edit is often made with the thread's id alone, and must not make the thread nobody's. With `only`,
    other keys may be left out.
    """
    for start in range(0, len(rows), _BATCH):
        stop_if_cancelled()
        batch = rows[start : start + _BATCH]
        found = list(map(own_metadata, store.metadata([Key(row.thread_id, row.ns, row.head_id) for row in batch])))
        if records := store.thread_records([row.thread_id for row in batch]):
            for row, metadata in zip(batch, found, strict=True):
                if (record := records.get(row.thread_id)) and record.metadata.fields:
                    metadata.update(to_plain(record.metadata))
        lacking = [
            place
            for place, row in enumerate(batch)
            if row.first_id != row.head_id and (only is None or not all(map(found[place].__contains__, only)))
        ]
        keys = [Key(batch[place].thread_id, batch[place].ns, batch[place].first_id) for place in lacking]
        for place, first in zip(lacking, store.metadata(keys) if keys else (), strict=True):
            found[place] = own_metadata(first) | found[place]
        yield from found


def own_metadata(value: Value) -> dict[str, Any]:
    """One checkpoint's, without LangGraph's keys."""
    if isinstance(value, JsonValue):
        try:
            stored = _decode_flat(value.raw)
        except (*DAMAGE, RecursionError):
            pass
        else:
            if LANGGRAPHS_KEYS.issuperset(stored):
                return {}
            for name in LANGGRAPHS_KEYS.intersection(stored):
                del stored[name]
            if dict not in map(type, stored.values()):
                return stored
    return {name: to_plain(part) for name, part in value.fields.items() if name not in LANGGRAPHS_KEYS}


def value_at(metadata: Mapping[str, Any], key: str) -> Any:
    """A dot goes into an object, unless a key has that dot in it. `ABSENT` if there is no such key."""
    if key in metadata:
        return metadata[key]
    for name, inner in metadata.items():
        is_inside = isinstance(inner, dict) and key.startswith(f"{name}.")
        if is_inside and (found := value_at(inner, key[len(name) + 1 :])) is not ABSENT:
            return found
    return ABSENT


def metadata_key(typed: str) -> str:
    """Where `day` or `node` means something else, `meta.day` or `metadata.day` is the metadata's."""
    prefix, _, key = typed.partition(".")
    return key if key and prefix in ("meta", "metadata") else typed


def dotted_keys(metadata: Mapping[str, Any]) -> Iterator[str]:
    for name, inner in metadata.items():
        yield name
        if isinstance(inner, dict):
            yield from (f"{name}.{key}" for key in dotted_keys(inner))


def spelled(value: Any) -> str:
    """As it is typed after `KEY=`: a text as it is, and anything else as JSON."""
    return value if isinstance(value, str) else msgspec.json.encode(value, enc_hook=str).decode()


def is_among(value: Any, wanted: Sequence[Any]) -> bool:
    """As JSON compares: 1 is 1.0, and is not true."""
    return value in wanted and any(value == each and (type(value) is bool) == (type(each) is bool) for each in wanted)

"""Reading lgi_values many rows at a time, and following prompts' lists to the messages."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import msgspec

from inspector.inprocess.recording.format import LIST
from inspector.store.records import BATCH_BYTES
from inspector.store.sqlite.reader import DamagedPages, Reader
from inspector.store.sqlite.usage import stored_length

_BATCH_ROWS = 500
VALUE_COLUMNS = {"value_id", "digest", "type", "value"}
VALUE_BYTES = " + ".join(map(stored_length, ("digest", "type", "value")))


class Reached(NamedTuple):
    # The column that first led to it, less `_value`.
    use: str
    bytes: int
    # The ids in it, if it is a list.
    inside: list[int] | None


class StoredValue(NamedTuple):
    value_id: int
    digest: bytes | None
    type: str
    data: bytes


class Reach:
    """The values that some rows lead to. Each is looked up once, and only the lists are read."""

    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self.found: dict[int, Reached] = {}
        # Absent or damaged.
        self.lost: set[int] = set()

    def add(self, values: Iterable[tuple[int, str]]) -> list[int]:
        """Gives the ids that are new."""
        new: list[int] = []
        selected = f"{VALUE_BYTES}, type IS '{LIST}', CASE type WHEN '{LIST}' THEN CAST(value AS BLOB) END"
        while wanted := {each: use for each, use in values if each not in self.found and each not in self.lost}:
            values = []
            for value_id, size, is_list, data in self._rows(selected, list(wanted)):
                inside = listed_ids(data) if is_list else None
                if inside is not None or not is_list:
                    self.found[value_id] = Reached(wanted[value_id], size, inside)
                    new.append(value_id)
                    values += ((each, wanted[value_id]) for each in inside or ())
            self.lost.update(each for each in wanted if each not in self.found)
        return new

    def stored(self, ids: Iterable[int]) -> Iterator[StoredValue]:
        """Of ids that were found, in the order given. One that cannot be read after all joins `lost`."""
        for batch in self._batches(ids):
            selected = "CAST(digest AS BLOB), CAST(type AS TEXT), CAST(value AS BLOB)"
            rows = {row[0]: StoredValue(*row) for row in self._rows(selected, batch) if None not in row[2:]}
            self.lost.update(each for each in batch if each not in rows)
            yield from (rows[each] for each in batch if each in rows)

    def _batches(self, ids: Iterable[int]) -> Iterator[list[int]]:
        batch: list[int] = []
        size = 0
        for value_id in ids:
            batch.append(value_id)
            size += self.found[value_id].bytes
            if size > BATCH_BYTES or len(batch) == _BATCH_ROWS:
                yield batch
                batch, size = [], 0
        yield batch

    def _rows(self, selected: str, ids: Sequence[int]) -> Iterator[Any]:
        if not self._reader.schema.recording_columns.get("lgi_values", set()) >= VALUE_COLUMNS:
            return
        ids = [each for each in ids if -(2**63) <= each < 2**63]
        query = f"SELECT value_id, {selected} FROM lgi_values WHERE value_id IN "
        for start in range(0, len(ids), _BATCH_ROWS):
            batch = ids[start : start + _BATCH_ROWS]
            try:
                yield from self._reader.rows(f"{query}({', '.join('?' * len(batch))})", batch)
            except DamagedPages:
                yield from filter(None, (self._reader.sound_row(f"{query}(?)", (each,)) for each in batch))


def listed_ids(data: bytes | None) -> list[int] | None:
    """None if the list is damaged."""
    try:
        return msgspec.json.decode(data or b"", type=list[int])
    except msgspec.DecodeError:
        return None

"""The table of SqliteStore, in short reads: without a WAL, the application cannot write during one."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from inspector.codec.blobs import read_blob, unreadable
from inspector.store.long_term import LongTermMemory, MemoryItem, MemoryUsage, Namespace, joined, summed
from inspector.store.records import BATCH_BYTES
from inspector.store.sqlite.reader import DAMAGED_PAGE, DamagedPages, Reader
from inspector.store.sqlite.schema import MemoryTable
from inspector.store.sqlite.usage import stored_length
from inspector.support.times import parse_time

_MOST_ITEMS = 2000
_SUMMED_ROWS = 20_000
# As bytes, so that a name which is not UTF-8 still marks a place.
_PLACE = "CAST(prefix AS BLOB), CAST(key AS BLOB)"
_ORDER = "ORDER BY prefix, key"
_TEXT = "CAST(? AS TEXT)"


class _Span(NamedTuple):
    """Consecutive rows: those of the prefix `low` or, with a `high`, of all from `low` until that."""

    low: str
    # SQLite sorts every text before any blob.
    high: str | bytes | None = None

    def between(self, after: Any = None, last: Any = None) -> tuple[str, list[Any]]:
        """The rows past one place, up to and with another. Each end is given once, or the index would not serve it."""
        source = "FROM store WHERE typeof(key) = 'text' AND "
        if self.high is None:
            keys = [(f" AND key {test} {_TEXT}", end[1]) for test, end in ((">", after), ("<=", last)) if end]
            return f"{source}prefix = ?{''.join(test for test, _ in keys)}", [self.low, *(key for _, key in keys)]
        start = f"(prefix, key) > ({_TEXT}, {_TEXT})" if after else "prefix >= ?"
        end = f"(prefix, key) <= ({_TEXT}, {_TEXT})" if last else "prefix < ?"
        return f"{source}{start} AND {end}", [*(after or [self.low]), *(last or [self.high])]


class SqliteMemory(LongTermMemory):
    tables = ("store", "store_vectors")

    def __init__(self, reader: Reader, table: MemoryTable) -> None:
        self._reader, self._table = reader, table
        self._vectors = "0"
        if table.has_vectors:
            self._vectors = (
                f"(SELECT ifnull(sum({stored_length('embedding')}), 0) FROM store_vectors AS v"
                " WHERE v.prefix = store.prefix AND v.key = store.key)"
            )
        times = (f"CAST({column} AS TEXT)" for column in (table.created_at, table.updated_at, table.expires_at))
        self._columns = f"{_PLACE}, {', '.join(times)}, {self._vectors}, CAST(value AS BLOB)"

    def items(self, prefix: Namespace = ()) -> Iterator[MemoryItem]:
        yield from self.items_in(prefix)
        for span in _below(prefix):
            yield from self._items(span)

    def items_in(self, namespace: Namespace) -> Iterator[MemoryItem]:
        return (item for span in _own(namespace) for item in self._items(span))

    def item(self, namespace: Namespace, key: str) -> MemoryItem | None:
        if (prefix := joined(namespace)) is None:
            return None
        row = self._row((prefix.encode(), key.encode(errors="surrogatepass")))
        return _item(row) if row else None

    def children(self, prefix: Namespace = ()) -> Iterator[MemoryUsage]:
        # `a-b` sorts between `a` and `a.b`, so a label's sum stays open until the rows have passed its dot.
        open_: dict[str, MemoryUsage] = {}
        for span in _below(prefix):
            rest = f"substr(prefix, {len(span.low) + 1})"
            for sums, reached in self._sums(span, f"substr({rest}, 1, instr({rest} || '.', '.') - 1)"):
                for label, *figures in sums:
                    usage = MemoryUsage((*prefix, label), *figures)
                    if open_.setdefault(label, usage) is not usage:
                        open_[label].add(usage)
                passed = [label for label in open_ if reached is None or f"{span.low}{label}/" <= reached]
                yield from map(open_.pop, sorted(passed))

    def usage(self, prefix: Namespace = ()) -> MemoryUsage:
        sums = (row for span in (*_own(prefix), *_below(prefix)) for rows, _ in self._sums(span, "''") for row in rows)
        return summed(prefix, (MemoryUsage(prefix, *row[1:]) for row in sums))

    def _items(self, span: _Span) -> Iterator[MemoryItem]:
        after, limit = None, 1
        while True:
            source, parameters = span.between(after)
            rest = f"{source} {_ORDER} LIMIT {limit}"
            try:
                rows = self._light_rows(f"SELECT {self._columns} {rest}", parameters)
            except DamagedPages:
                places = self._reader.rows(f"SELECT {_PLACE} {rest}", parameters)
                rows = [row for place in places if (row := self._row(place))]
            if not rows or rows[-1][:2] == after:
                return
            yield from map(_item, rows)
            after, limit = rows[-1][:2], min(8 * limit, _MOST_ITEMS)

    def _light_rows(self, query: str, parameters: list[Any]) -> list[Any]:
        def read(connection: Any) -> list[Any]:
            cursor, rows, weight = connection.execute(query, parameters), [], 0
            for row in cursor:
                rows.append(row)
                if (weight := weight + len(row[-1] or b"")) > BATCH_BYTES:
                    break
            cursor.close()
            return rows

        return self._reader.read(read)

    def _row(self, place: Any) -> Any:
        query = f"SELECT {self._columns} FROM store WHERE prefix = {_TEXT} AND key = {_TEXT}"
        try:
            return next(iter(self._reader.rows(query, place)), None)
        except DamagedPages:
            return (*place, None, None, None, 0, DAMAGED_PAGE)

    def _sums(self, span: _Span, label: str) -> Iterator[tuple[list[Any], str | None]]:
        """For each stretch of rows, its sums by `label`, and the prefix that it ends in. The last has none."""
        table, after = self._table, None
        figures = (
            f"sum({stored_length('value')}), sum({self._vectors}),"
            f" count(CASE WHEN julianday({table.expires_at}) < julianday('now') THEN 1 END),"
            f" round((julianday(max({table.updated_at})) - 2440587.5) * 86400, 3)"
        )
        while True:
            source, parameters = span.between(after)
            ends = self._reader.rows(f"SELECT {_PLACE} {source} {_ORDER} LIMIT 1 OFFSET {_SUMMED_ROWS}", parameters)
            last = ends[0] if ends and ends[0] != after else None
            source, parameters = span.between(after, last)
            query = f"SELECT CAST({label} AS BLOB), count(*), {{}} {source} GROUP BY 1"
            try:
                rows = self._reader.rows(query.format(figures), parameters)
            except DamagedPages:  # the index still counts them
                rows = self._reader.rows(query.format("0, 0, 0, NULL"), parameters)
            yield [(_text(row[0]), *row[1:]) for row in rows], last and _text(last[0])
            if (after := last) is None:
                return


def _own(namespace: Namespace) -> list[_Span]:
    return [_Span(text)] if namespace and (text := joined(namespace)) is not None else []


def _below(prefix: Namespace) -> list[_Span]:
    return [_Span(f"{span.low}.", f"{span.low}/") for span in _own(prefix)] if prefix else [_Span("", b"")]


def _item(row: Any) -> MemoryItem:
    prefix, key, created_at, updated_at, expires_at, vector_size, data = row
    value = unreadable(data) if isinstance(data, str) else read_blob("json", data)
    created = parse_time(created_at)
    updated = created if updated_at == created_at else parse_time(updated_at)
    expires = parse_time(expires_at) if expires_at else None
    size = len(data) if isinstance(data, bytes) else 0
    return MemoryItem(tuple(_text(prefix).split(".")), _text(key), value, size, created, updated, expires, vector_size)


def _text(data: bytes | None) -> str:
    return (data or b"").decode(errors="replace")

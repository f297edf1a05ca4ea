"""A query's rows as plain data, and as CSV, JSON Lines or Parquet."""

import json
import math
import os
import re
import unicodedata
from base64 import b64encode
from collections.abc import Callable, Iterator
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import msgspec

from inspector.export.query.waiting import interruptibly
from inspector.support.cancel import stop_if_cancelled
from inspector.support.errors import InspectorError

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection, DuckDBPyRelation

_FORMATS = {".csv": "csv", ".parquet": "parquet", ".pq": "parquet", ".jsonl": "jsonl", ".ndjson": "jsonl"}
_NESTED = ("list", "array", "struct", "map", "union", "variant")
_json = msgspec.json.encode
_ROWS_AT_ONCE = 1000
# A group is held in memory, and a row may be a whole message.
_ROWS_IN_A_GROUP = 16_384
# A spreadsheet may skip spaces and invisible marks before it decides.
_FORMULA = re.compile(r"[\t\r\n]|[\s\x00-\x1f\u200b-\u200f\ufeff]*[-=+@]")


class Result(NamedTuple):
    """It is worked out as it is read."""

    connection: "DuckDBPyConnection"
    relation: "DuckDBPyRelation"


def format_of(path: str) -> str:
    if (found := _FORMATS.get(os.path.splitext(path)[1].lower())) is None:
        raise InspectorError(f"The end of '{path}' names no format. Use .csv, .parquet or .jsonl.")
    return found


def column_names(result: Result) -> list[str]:
    """A name that comes twice, as in a join, is numbered."""
    names: dict[str, None] = {}
    for name in result.relation.columns:
        tries = (f"{name}_{number}" if number else name for number in range(len(names) + 1))
        names[next(each for each in tries if each not in names)] = None
    return list(names)


def plain_rows(result: Result) -> Iterator[list[Any]]:
    """Times are ISO texts in UTC, lengths of time are seconds, and bytes are base64."""
    expressions: list[str] = []
    converters: list[Callable[[Any], Any]] = []
    for place, kind in enumerate(result.relation.types, 1):
        is_json = kind.id in _NESTED or str(kind) == "JSON"
        # Python would need pytz for a time with a zone.
        cast = "::TIMESTAMP" if str(kind).startswith("TIMESTAMP") else ""
        expressions.append(f"to_json(#{place})" if is_json else f"#{place}{cast}")
        converters.append(_from_json if is_json else _plain)
    # A cursor streams, where a relation would hold all its rows.
    connection, query = result.connection, result.relation.select(", ".join(expressions)).sql_query()
    cursor = interruptibly(connection, lambda: connection.execute(query))
    while rows := interruptibly(connection, lambda: cursor.fetchmany(_ROWS_AT_ONCE)):
        stop_if_cancelled()
        for row in rows:
            yield [None if cell is None else convert(cell) for convert, cell in zip(converters, row, strict=True)]


def write_rows(result: Result, kind: str, path: str) -> int:
    """How many were written."""
    if kind == "parquet":
        write = partial(result.relation.write_parquet, path, compression="zstd", row_group_size=_ROWS_IN_A_GROUP)
        interruptibly(result.connection, write)
        counted = result.connection.execute("SELECT num_rows FROM parquet_file_metadata(?)", [path])
        return int(counted.fetchall()[0][0])
    names, written = column_names(result), 0
    with open(path, "wb") as file:
        if kind == "csv":
            file.write(_csv_line(names))
        for row in plain_rows(result):
            file.write(_csv_line(row) if kind == "csv" else _json(dict(zip(names, row, strict=True))) + b"\n")
            written += 1
    return written


def _csv_line(row: list[Any]) -> bytes:
    return (",".join(map(_csv_cell, row)) + "\r\n").encode()


def _csv_cell(cell: Any) -> str:
    """Every text is quoted, so that NULL is told from '', and no other separator can split one."""
    if cell is None or isinstance(cell, int | float):
        return "" if cell is None else _json(cell).decode()
    text = cell if isinstance(cell, str) else _json(cell).decode()
    is_formula = _FORMULA.match(text if text.isascii() else unicodedata.normalize("NFKC", text))
    return '"' + "'" * bool(is_formula) + text.replace('"', '""') + '"'


def _plain(cell: Any) -> Any:
    if isinstance(cell, str | int):
        return cell
    if isinstance(cell, float):
        return cell if math.isfinite(cell) else json.dumps(cell)
    if isinstance(cell, Decimal):
        return int(cell) if cell.as_tuple().exponent == 0 else float(cell)
    if isinstance(cell, datetime):
        return cell.replace(tzinfo=UTC).isoformat()
    if isinstance(cell, date | time):
        return cell.isoformat()
    if isinstance(cell, timedelta):
        return cell.total_seconds()
    return b64encode(cell).decode() if isinstance(cell, bytes) else str(cell)


def _from_json(text: str) -> Any:
    try:
        return json.loads(text, parse_constant=str)
    except (ValueError, RecursionError):
        return text

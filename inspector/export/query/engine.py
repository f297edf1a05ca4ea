"""A DuckDB database in a scratch folder. It has no way to the source, to any other file, or to the network."""

import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import duckdb
import msgspec

from inspector.export.query.rows import Result
from inspector.export.query.waiting import interruptibly
from inspector.support.errors import InspectorError, did_you_mean, listing
from inspector.support.termination import Terminated
from inspector.support.units import format_size

# Each table's columns, and their types.
Schema = Mapping[str, Mapping[str, str]]
# Rows wait in a file until there are this many bytes of them.
_CHUNK_BYTES = 8_000_000
_LONGEST_QUERY = 1_000_000
_LONGEST_MESSAGE = 1500
_SHUT = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "allow_community_extensions": False,
    "allow_persistent_secrets": False,
    "python_enable_replacements": False,
}
_encode = msgspec.json.Encoder(enc_hook=str).encode


class Engine:
    def __init__(self, folder: str, schema: Schema, memory: int, out: str | None) -> None:
        """`out` is the one file outside `folder` that it may write."""
        self._folder, self._schema, self._memory = folder, schema, memory
        self._waiting: dict[str, bytearray] = {}
        # Each thread needs buffers of its own, which cannot spill.
        threads = max(min(os.cpu_count() or 1, memory // 250_000_000), 1)
        config: dict[str, Any] = {**_SHUT, "memory_limit": f"{memory}B", "threads": threads}
        with self.explaining():
            self._connection = run = duckdb.connect(os.path.join(folder, "lgi.duckdb"), config=config)
            run.execute("SET temp_directory = ?", [os.path.join(folder, "spilled")])
            run.execute("SET allowed_directories = ?", [[folder + os.sep]])
            run.execute("SET allowed_paths = ?", [[out] if out else []])
            run.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false; SET enable_external_access = false")
            for table, columns in schema.items():
                run.execute(f"CREATE TABLE {table} ({', '.join(f'{_named(n)} {kind}' for n, kind in columns.items())})")

    def needs(self, query: str) -> dict[str, set[str]]:
        """The columns that a query reads, by table. One that is wrong is refused here, before anything is read."""
        with self.explaining():
            statement = self._one_select(query)
            if statement.type.name != "SELECT":  # a PIVOT, whose columns depend on the rows
                words = set(re.findall(r"\w+", query.lower()))
                return {table: set(columns) for table, columns in self._schema.items() if table in words}
            run = self._connection
            run.sql(query)
            # Other optimizers would see that the tables are still empty, and read none.
            others = run.execute("SELECT name FROM duckdb_optimizers() WHERE name <> 'unused_columns'").fetchall()
            run.execute("SET disabled_optimizers = ?", [",".join(name for (name,) in others)])
            plan = run.execute(f"EXPLAIN (FORMAT JSON) {statement.query}").fetchall()[0][1]
            run.execute("RESET disabled_optimizers")
        needed: dict[str, set[str]] = {}
        for scan in _scans(json.loads(plan)):
            if (table := scan["Table"].rpartition(".")[2].strip('"')) in self._schema:
                words = set(
                    re.findall(r"\w+", str([scan.get("Projections", self._schema[table]), scan.get("Filters")]))
                )
                needed.setdefault(table, set()).update(words.intersection(self._schema[table]))
        return needed

    def add(self, table: str, rows: Iterable[Mapping[str, Any]]) -> None:
        for row in rows:
            waiting = self._waiting.setdefault(table, bytearray())
            waiting += _json_line(row)
            if len(waiting) > _CHUNK_BYTES:
                self._load(table)

    def run(self, query: str) -> Result:
        for table in list(self._waiting):
            self._load(table)
        with self.explaining():
            self._connection.execute("CHECKPOINT; SET lock_configuration = true")
            relation = interruptibly(self._connection, lambda: self._connection.sql(query))
        if relation is None:
            raise InspectorError("This statement gives no rows. Write a SELECT.")
        return Result(self._connection, relation)

    def close(self) -> None:
        self._connection.close()

    @contextmanager
    def explaining(self) -> Iterator[None]:
        try:
            yield
        except duckdb.Error as error:
            raise InspectorError(self._explained(error)) from None
        except RuntimeError as error:
            # DuckDB wraps what a signal's handler raised.
            if isinstance(cause := error.__cause__ or error.__context__, KeyboardInterrupt | Terminated):
                raise cause from None
            raise

    def _one_select(self, query: str) -> Any:
        if len(query) > _LONGEST_QUERY:
            raise InspectorError(f"The query is over the limit of {_LONGEST_QUERY:,} characters. Shorten it.")
        if "\0" in query or not _is_unicode(query):
            raise InspectorError("The query has a NUL, or bytes that are not UTF-8. Retype it.")
        statements = self._connection.extract_statements(query)
        if not statements:
            raise InspectorError("The query is empty. Try: SELECT status, count(*) FROM threads GROUP BY ALL")
        if len(statements) > 1:
            raise InspectorError(f"That is {len(statements)} statements. Give one; WITH can name its steps.")
        if (kind := statements[0].type.name) not in ("SELECT", "MULTI"):
            advice = "To write a file, use --out." if kind in ("COPY", "EXPORT") else "Write a SELECT."
            raise InspectorError(f"A query can only read, and this is a statement of the kind {kind}. {advice}")
        return statements[0]

    def _load(self, table: str) -> None:
        waiting, path = self._waiting.pop(table), os.path.join(self._folder, "rows.jsonl")
        with open(path, "wb") as file:
            file.write(waiting)
        reading = "read_json(?, format = 'newline_delimited', columns = ?, maximum_object_size = ?)"
        with self.explaining():
            parameters = [path, dict(self._schema[table]), len(waiting) + 1024]
            del waiting
            self._connection.execute(f"INSERT INTO {table} SELECT * FROM {reading}", parameters)
        os.remove(path)

    def _explained(self, error: duckdb.Error) -> str:
        said = " ".join(str(error).partition("\n\nLINE ")[0].split())[:_LONGEST_MESSAGE]
        tables = listing(list(self._schema), len(self._schema))
        if isinstance(error, duckdb.PermissionException):
            return f"A query cannot read or write files, or reach the network. It has the tables {tables}."
        if isinstance(error, duckdb.OutOfMemoryException):
            limit = format_size(self._memory)
            return f"The query needs more than {limit} of memory, or more disk. Raise --memory, or set TMPDIR."
        if missing := re.search(r"Table with name (.+?) does not exist", said):
            return f"There is no table {missing[1]}.{did_you_mean(missing[1], self._schema) or f' They are {tables}.'}"
        if " extension" in said and "INSTALL" in said:
            return f"{said.partition(' Please try')[0]} lgi downloads and loads no extension."
        advice = ""
        if re.search(r'column "?.* not found|not have a column', said):
            advice = " A text takes 'single' quotes, and `DESCRIBE calls` lists a table's columns."
        return said + ("" if said.endswith((".", "!", "?")) else ".") + advice


def _scans(nodes: Sequence[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    waiting = list(nodes)
    while waiting:
        node = waiting.pop()
        waiting += node.get("children", ())
        if "Table" in (about := node.get("extra_info", {})):
            yield about


def _json_line(row: Mapping[str, Any]) -> bytes:
    try:
        return _encode(row) + b"\n"
    except UnicodeEncodeError:  # half of a surrogate pair, as JavaScript may store
        return json.dumps(row, ensure_ascii=False, default=str).encode(errors="replace") + b"\n"


def _is_unicode(text: str) -> bool:
    return text.encode(errors="replace").decode() == text


def _named(column: str) -> str:
    return f'"{column}"'

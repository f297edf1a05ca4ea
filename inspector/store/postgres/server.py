"""Short read-only transactions, each sent in one round trip, that can be cancelled and outlive a lost connection."""

import getpass
import logging
import os
import re
import threading
import time
from collections.abc import Mapping
from typing import Any, TypeAlias
from urllib.parse import quote, urlencode

import psycopg
from psycopg import errors
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from inspector.store.postgres.address import Address, is_address
from inspector.store.postgres.guard import Connection, Guard
from inspector.support.cancel import stop_if_cancelled
from inspector.support.errors import InspectorError
from inspector.support.units import format_duration, parse_duration

TIMEOUT_VARIABLE = "LGI_STATEMENT_TIMEOUT"
_DEFAULT_TIMEOUT_SECONDS = 60
_LONGEST_TIMEOUT_SECONDS = 24 * 86400  # the server counts milliseconds in 31 bits
_MOST_IDLE = 3
_RETRY_SECONDS = 1.0
_DEFAULTS = {
    "connect_timeout": "5",
    "fallback_application_name": "lgi",
    "keepalives_idle": "10",
    "keepalives_interval": "5",
    "keepalives_count": "2",
    "tcp_user_timeout": "20000",
}
# All local to the transaction, since a pooler may hand the connection to the application next. With only pg_catalog
# on the path, no function or operator that the database defines can stand in for a built-in one.
SETTINGS = (
    "SELECT pg_catalog.set_config('statement_timeout', %s, true), pg_catalog.set_config('jit', 'off', true),"
    " pg_catalog.set_config('lock_timeout', '5s', true), pg_catalog.set_config('search_path', 'pg_catalog', true),"
    " pg_catalog.set_config('max_parallel_workers_per_gather', '0', true)"
)
_SECRET_OPTION = re.compile("password|secret|_key$")
_INTRODUCTION = "SELECT current_user, pg_catalog.current_schemas(false)"
Parameters: TypeAlias = Mapping[str, object]
# With no handler, what the driver logs about an interrupted read would be printed over the screen.
logging.getLogger("psycopg").addHandler(logging.NullHandler())


class Unspellable(InspectorError):
    """A text that the database's encoding cannot hold."""


class TooSlow(InspectorError):
    """A statement ran into its timeout."""


class Server:
    def __init__(self, address: Address) -> None:
        self._secrets = address.secrets
        self._timeout = _timeout_seconds()
        try:
            self._options: dict[str, Any] = conninfo_to_dict(address.conninfo)
        except (psycopg.Error, UnicodeError) as error:
            raise InspectorError(
                f"That is not a Postgres address: {self._said(error)}. Write postgresql://USER@HOST:PORT/DATABASE."
            ) from None
        if not all(port.isdigit() for port in str(self._options.get("port", "")).split(",") if port):
            # Most likely a password whose `@HOST` was left out, so it is not repeated.
            raise InspectorError(
                "The port in that address is not a number. Write postgresql://USER@HOST:PORT/DATABASE."
            )
        self.name = _name(self._options)
        # Unlike the name, it keeps the parameters that connecting needs.
        shown = {name: value for name, value in self._options.items() if not _SECRET_OPTION.search(name)}
        self.address = address.conninfo.strip() if shown == self._options else make_conninfo("", **shown)
        self.address = self.address if is_address(self.address) else self.name
        defaults = {k: v for k, v in _DEFAULTS.items() if f"PG{k.upper()}" not in os.environ}
        self._options = {**defaults, **self._options, **address.secrets, "client_encoding": "UTF8"}
        self._idle: list[Connection] = []
        self._lock = threading.Lock()
        self._refusal = ("", 0.0)
        self._guard = Guard()

    def read(self, *queries: str, patience: float | None = None, **parameters: object) -> list[list[Any]]:
        """The rows of each query, all as of one moment."""
        seconds = min(patience or self._timeout, self._timeout)
        while True:
            stop_if_cancelled()
            with self._lock:
                connection = self._idle.pop() if self._idle else None
            was_idle = connection is not None
            connection = connection or self._connect()
            started = time.monotonic()
            try:
                with self._guard.watching(connection, seconds * len(queries)):
                    results = _transaction(connection, seconds, queries, parameters)
            except BaseException as error:
                was_lost = connection.broken
                connection.close()
                if not isinstance(error, psycopg.Error):
                    raise
                stop_if_cancelled()
                is_late = time.monotonic() - started >= seconds
                if was_lost and was_idle and not is_late:
                    continue  # it was dropped while nobody was using it
                raise self._explained(error, was_lost, seconds if is_late else None) from None
            self._keep(connection)
            return results

    def rows(self, query: str, patience: float | None = None, **parameters: object) -> list[Any]:
        return self.read(query, patience=patience, **parameters)[0]

    def introduce(self) -> tuple[str, list[str]]:
        """The role, and its own search path, which a transaction no longer sees once `SETTINGS` has run."""
        connection = self._connect()
        if self._options.get("service") or os.environ.get("PGSERVICE"):  # only libpq knows what that stands for
            self.name = _name(connection.info.get_parameters())
        try:
            with self._guard.watching(connection, self._timeout):
                role, schemas = connection.execute(_INTRODUCTION).fetchall()[0]
        except psycopg.Error as error:
            connection.close()
            raise self._explained(error, was_lost=False, waited=None) from None
        self._keep(connection)
        return role, schemas

    def url_with_password(self) -> str:
        return f"postgresql://?{urlencode(self._options, quote_via=quote)}"

    def close(self) -> None:
        with self._lock:
            while self._idle:
                self._idle.pop().close()

    def _keep(self, connection: Connection) -> None:
        with self._lock:
            if len(self._idle) < _MOST_IDLE:
                self._idle.append(connection)
                return
        connection.close()

    def _connect(self) -> Connection:
        message, until = self._refusal
        if time.monotonic() < until:  # a view that follows the database would otherwise knock five times a second
            raise InspectorError(message)
        try:
            return psycopg.connect(autocommit=True, prepare_threshold=None, **self._options)
        except (psycopg.Error, UnicodeError) as error:
            message = self._refused(error)
        self._refusal = (message, time.monotonic() + _RETRY_SECONDS)
        raise InspectorError(message)

    def _refused(self, error: Exception) -> str:
        """libpq gives no code for a failed connection, only its words."""
        said = self._said(error)
        if "no password supplied" in said:
            return f"{self.name} asks for a password. Set PGPASSWORD, use ~/.pgpass, or put it in the URL."
        if "authentication failed" in said or said.startswith("role "):
            return f"{self.name} refused the login: {said}. Check the user and the password."
        if said.startswith("database "):
            return f"Cannot open {self.name}: {said}. Check the database's name, which ends the URL."
        if "SSL" in said or "ssl" in said or "certificate" in said:
            return f"Cannot connect to {self.name}: {said}. Check sslmode, in the URL or in PGSSLMODE."
        if said.startswith(("invalid ", "definition of service", "service file")):
            return f"Cannot connect to {self.name}: {said}. Check the URL's parameters and the PG* variables."
        if "FATAL" in str(error):
            return f"{self.name} refused the connection: {said}. Try again, or ask its administrator."
        return f"Cannot reach {self.name}: {said}. Check the host and the port, and that the server is running."

    def _explained(self, error: psycopg.Error, was_lost: bool, waited: float | None) -> InspectorError:
        if waited and (was_lost or isinstance(error, errors.QueryCanceled)):
            longer = f"To wait longer, set {TIMEOUT_VARIABLE}, as in {TIMEOUT_VARIABLE}=10m."
            advice = longer if waited == self._timeout else "Trying again."
            return TooSlow(f"{self.name} did not answer within {format_duration(waited)}. {advice}")
        if isinstance(error, errors.UntranslatableCharacter):
            return Unspellable(f"{self.name} cannot hold that text: {self._said(error)}. Check the spelling.")
        if was_lost:
            return InspectorError(f"The connection to {self.name} was lost: {self._said(error)}. Try again.")
        advice = "Try again, or ask its administrator."
        if isinstance(error, errors.LockNotAvailable):
            advice = "A migration or VACUUM FULL holds the tables: try again when it has ended."
        elif isinstance(error, errors.InsufficientPrivilege):
            advice = "Ask for USAGE on the schema, and SELECT on its checkpoint tables."
        return InspectorError(f"Postgres cannot read {self.name}: {self._said(error)}. {advice}")

    def _said(self, error: Exception) -> str:
        text = str(error).strip().partition("\n")[0].rpartition("failed: ")[2].removeprefix("FATAL:")
        text = text.removeprefix("connection is bad: ")
        for secret in filter(None, self._secrets.values()):
            text = text.replace(f'"{secret}"', '"***"')
        return text.strip(" .")


def _transaction(
    connection: Connection, seconds: float, queries: tuple[str, ...], parameters: Parameters
) -> list[list[Any]]:
    with connection.pipeline():
        connection.execute("BEGIN ISOLATION LEVEL REPEATABLE READ, READ ONLY")
        connection.execute(SETTINGS, (f"{max(seconds * 1000, 1):.0f}",))
        cursors = [connection.execute(query.encode(), parameters, binary=True) for query in queries]
        connection.execute("COMMIT")
    return [cursor.fetchall() for cursor in cursors]


def _timeout_seconds() -> float:
    typed = os.environ.get(TIMEOUT_VARIABLE, "").strip()
    number = re.fullmatch(r"(\d{1,9}(?:\.\d+)?) *(ms)?", typed or str(_DEFAULT_TIMEOUT_SECONDS), re.IGNORECASE)
    try:
        seconds = float(number[1]) / (1000 if number[2] else 1) if number else parse_duration(typed)
    except InspectorError:
        raise InspectorError(f"{TIMEOUT_VARIABLE}: '{typed}' is not a length of time. Write 30s or 10m.") from None
    return min(seconds or _LONGEST_TIMEOUT_SECONDS, _LONGEST_TIMEOUT_SECONDS)


def _name(options: Mapping[str, Any]) -> str:
    def given(option: str, variable: str) -> str:
        return str(options.get(option) or os.environ.get(variable, ""))

    if (service := given("service", "PGSERVICE")) and not {"host", "dbname"} & options.keys():
        return f"postgresql://?service={service}"
    user, host, port = given("user", "PGUSER"), given("host", "PGHOST"), given("port", "PGPORT")
    database = given("dbname", "PGDATABASE") or user or getpass.getuser()
    host = f"[{host}]" if ":" in host else host
    return f"postgresql://{user}{'@' if user else ''}{host}{':' if port else ''}{port}/{database}"

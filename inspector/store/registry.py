"""Which store reads which DB argument: the built-in list, and then other packages' entry points."""

from collections.abc import Callable
from importlib import import_module
from typing import Any, NamedTuple

from inspector.store.dev.address import dev_folder
from inspector.store.mongodb.address import is_address as is_mongodb
from inspector.store.postgres.address import is_address
from inspector.store.protocol import Store
from inspector.store.recordings_folder import is_last, last_recording
from inspector.store.server.headers import is_server
from inspector.store.sqlite.address import names_a_file
from inspector.store.sqlite.borrowed import is_sqlite_saver
from inspector.store.sqlite.store import open_file, open_saver
from inspector.support.errors import InspectorError
from inspector.support.extras import how_to_install

ENTRY_POINT_GROUP = "lgi.stores"
_SOURCES = {"postgres": "Postgres", "mongodb": "MongoDB", "server": "a LangGraph server"}
NO_SCHEMAS = "Only Postgres has schemas. Give a postgresql:// URL, or leave the schema out."


class StoreKind(NamedTuple):
    # What to pass, in the message that lists what lgi reads. It may be empty.
    label: str
    # Given the DB argument: a text, a path or any object. It is asked about others' arguments, so it stays cheap.
    claims: Callable[[object], bool]
    # Given the same, and then the schema if `has_schemas`.
    open: Callable[..., Store]
    has_schemas: bool = False

    def opened(self, db: object, schema: str | None) -> Store:
        if self.has_schemas:
            return self.open(db, schema)
        if schema is not None:
            raise InspectorError(NO_SCHEMAS)
        return self.open(db)


def _lazy(module: str, name: str, extra: str = "", requirement: str = "") -> Callable[..., Store]:
    """A store that is imported only to be opened. `extra` installs its driver, which is `requirement`."""

    def open_(*arguments: Any) -> Store:
        try:
            opener: Callable[..., Store] = getattr(import_module(f"inspector.store.{module}"), name)
        except ImportError:
            if not extra:
                raise
            title, driver = _SOURCES[extra], requirement.partition("[")[0]
            advice = how_to_install(extra, requirement)
            raise InspectorError(f"Reading {title} needs the driver {driver}. {advice}") from None
        return opener(*arguments)

    return open_


def _is_postgres(db: object) -> bool:
    return isinstance(db, str) and is_address(db)


def _is_memory_saver(db: object) -> bool:
    return all(isinstance(getattr(db, name, None), dict) for name in ("storage", "writes", "blobs"))


def _is_memory_store(db: object) -> bool:
    return all(isinstance(getattr(db, name, None), dict) for name in ("_data", "_vectors"))


def _is_a_saver(db: object) -> bool:
    return not isinstance(db, type) and all(hasattr(db, name) for name in ("get_tuple", "list", "serde"))


_open_postgres = _lazy("postgres.store", "open_postgres", extra="postgres", requirement="psycopg[binary]")

# The first that claims an argument opens it.
STORE_KINDS = [
    StoreKind("", lambda db: isinstance(db, Store), lambda store: store),
    StoreKind("a postgresql:// URL", _is_postgres, _open_postgres, has_schemas=True),
    StoreKind("a mongodb:// URL", is_mongodb, _lazy("mongodb.store", "MongoStore", "mongodb", "pymongo")),
    StoreKind("a LangGraph server's URL", is_server, _lazy("server.store", "ServerStore", "server", "httpx")),
    StoreKind("", is_last, lambda _: open_file(last_recording())),
    StoreKind("a langgraph dev folder", lambda db: dev_folder(db) is not None, _lazy("dev.store", "open_dev_folder")),
    StoreKind("a path", names_a_file, open_file),
    StoreKind("an InMemorySaver", _is_memory_saver, _lazy("memory", "MemoryStore")),
    StoreKind("", _is_memory_store, _lazy("held_memory", "InMemoryStoreSource")),
    StoreKind("a SqliteSaver", is_sqlite_saver, open_saver),
]
# Plug-ins are asked before this, since one may know a saver better.
ANY_SAVER = StoreKind("any other saver", _is_a_saver, _lazy("any_saver", "open_any_saver"))


class Unclaimed(NamedTuple):
    # Of the plug-ins that were asked.
    labels: list[str]
    # A sentence for each that is broken.
    faults: list[str]


def open_with_plug_in(db: object, schema: str | None) -> Store | Unclaimed:
    """A broken plug-in is passed over, and the next is asked."""
    from importlib.metadata import entry_points

    try:
        entries = sorted(entry_points(group=ENTRY_POINT_GROUP), key=lambda entry: entry.name)
    except Exception as error:  # one package's malformed entry_points.txt spoils the listing
        fault = f"Plug-ins could not be listed ({_described(error)}). Check the packages with `pip check`."
        return Unclaimed([], [fault])
    labels, faults = [], []
    for entry in entries:
        package = entry.dist.name if entry.dist else entry.module
        plug_in, fix = f"The plug-in '{entry.name}'", f"Upgrade or uninstall the package {package}."
        try:
            source = entry.load()
            if not isinstance(source, StoreKind):
                raise TypeError(f"{entry.value} is not an inspector.store.registry.StoreKind")
            if not source.claims(db):
                labels.append(source.label)
                continue
        except (Exception, SystemExit) as error:  # another package's code may raise anything
            faults.append(f"{plug_in} is broken, and was passed over ({_described(error)}). {fix}")
            continue
        try:
            store = source.opened(db, schema)
            if not isinstance(store, Store):
                raise TypeError(f"it gave a {type(store).__name__}, not a Store")
        except InspectorError:
            raise
        except Exception as error:
            raise InspectorError(f"{plug_in} could not open the database ({_described(error)}). {fix}") from None
        return store
    return Unclaimed(labels, faults)


def _described(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}"

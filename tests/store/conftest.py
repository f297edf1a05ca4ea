import itertools
import os
import warnings
from contextlib import contextmanager

import pytest
from langgraph.checkpoint.postgres import PostgresSaver
from psycopg import Connection
from psycopg.rows import dict_row

from sample_graphs.demo import run_samples
from tests.store.mongodb.server import throwaway_mongod
from tests.store.postgres.server import programs, throwaway_server

_numbers = itertools.count()


@pytest.fixture(scope="session")
def server():
    if programs() is None:
        message = "The Postgres tests need the server's programs: apt-get install postgresql"
        (pytest.fail if os.environ.get("LGI_TESTS_NEED_POSTGRES") else pytest.skip)(message)
    with throwaway_server() as running:
        yield running


@pytest.fixture(scope="session")
def mongod():
    with throwaway_mongod() as running:
        yield running


@pytest.fixture
def mongo(mongod):
    """A database with no collections yet."""
    return mongod.database(f"db{next(_numbers)}")


@pytest.fixture(autouse=True)
def no_postgres_variables(monkeypatch):
    for name in [name for name in os.environ if name.startswith("PG")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("PGPASSFILE", os.devnull + "-absent")


class Database:
    """`url` is that of a role which may only SELECT."""

    def __init__(self, server, options=""):
        self.server = server
        self.name = f"db{next(_numbers)}"
        self.url = server.url(self.name, "reader")
        server.create(self.name, options)

    def sql(self, statement, *parameters):
        return self.server.sql(self.name, statement, *parameters)

    @contextmanager
    def saver(self, kind=PostgresSaver, schema="public", **options):
        settings = {"autocommit": True, "prepare_threshold": 0, "row_factory": dict_row}
        with Connection.connect(self.server.url(self.name), **settings) as connection:
            quoted = '"' + schema.replace('"', '""') + '"'
            connection.execute(f"CREATE SCHEMA IF NOT EXISTS {quoted}; SET search_path = {quoted}", prepare=False)
            with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
                saver = kind(connection, **options)
            saver.setup()
            yield saver


@pytest.fixture
def new_database(server):
    return lambda options="": Database(server, options)


@pytest.fixture
def pg(new_database):
    """A database with no tables yet."""
    return new_database()


@pytest.fixture(scope="session")
def pg_demo(server):
    """The samples, under a collation that sorts unlike bytes, as most servers' do. No test changes it."""
    database = Database(server, "TEMPLATE template0 LOCALE_PROVIDER icu ICU_LOCALE 'en-US'")
    with database.saver() as saver:
        run_samples(saver)
    return database

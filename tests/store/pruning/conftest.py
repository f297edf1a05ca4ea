import os
import shutil

import pytest

from inspector.export.pruning import plan, run
from tests.helpers import saver_at, sql
from tests.store.conftest import Database
from tests.store.pruning.histories import write_history

# PRUNE_SEEDS=0-300 tries more.
SEEDS = range(*map(int, os.environ.get("PRUNE_SEEDS", "0-14").split("-")))


class OnSqlite:
    kind, tables = "sqlite", ("checkpoints", "writes")

    def __init__(self, path):
        self.path = self.address = path

    def saver(self, **options):
        return saver_at(self.path, **options)

    def sql(self, statement, *parameters):
        return sql(self.path, statement.replace("%s", "?"), *parameters)

    def copy(self, folder):
        path = folder / f"agent-{len(list(folder.iterdir()))}.sqlite"
        return OnSqlite(shutil.copyfile(self.path, path))

    def rows(self, thread_id=None):
        where, given = ("WHERE thread_id = %s", [thread_id]) if thread_id else ("", [])
        return {table: sorted(self.sql(f"SELECT * FROM {table} {where}", *given), key=repr) for table in self.tables}

    def count(self, thread_id):
        return self.sql("SELECT count(*) FROM checkpoints WHERE thread_id = %s", thread_id)[0][0]


class OnPostgres(OnSqlite):
    kind, tables = "postgres", ("checkpoints", "checkpoint_blobs", "checkpoint_writes")

    def __init__(self, database):
        self.database, self.address = database, database.server.url(database.name)
        self.saver, self.sql = database.saver, database.sql

    def copy(self, _folder):
        return OnPostgres(Database(self.database.server, f"TEMPLATE {self.database.name}"))


def _new(request, folder):
    if request.param == "sqlite":
        return OnSqlite(folder / "agent.sqlite")
    return OnPostgres(Database(request.getfixturevalue("server")))


@pytest.fixture(params=["sqlite", "postgres"])
def empty(request, tmp_path):
    return _new(request, tmp_path)


@pytest.fixture(scope="session", params=["sqlite", "postgres"])
def original(request, tmp_path_factory):
    """A thread `tSEED` for each seed. No test changes it."""
    database = _new(request, tmp_path_factory.mktemp("histories"))
    with database.saver() as saver:
        for seed in SEEDS:
            write_history(saver, f"t{seed}", seed)
    return database


@pytest.fixture
def seeded(original, tmp_path):
    return original.copy(tmp_path)


@pytest.fixture
def backup(tmp_path):
    return tmp_path / "pruned.lgi-backup"


@pytest.fixture(autouse=True)
def nothing_is_running(monkeypatch):
    """These threads were written a moment ago, but by runs that have ended."""
    monkeypatch.setattr(plan, "RUNNING_SECONDS", 0)
    monkeypatch.setattr(run, "_GRACE_SECONDS", 0)


@pytest.fixture
def small_transactions(monkeypatch):
    monkeypatch.setattr(plan, "MOST_KEYS", 10)

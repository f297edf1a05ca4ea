"""SQLite URLs, as people paste them from their settings."""

import os
from contextlib import closing

import pytest

from inspector import Inspector, InspectorError
from inspector.store.opening import open_store
from tests.helpers import write_values


@pytest.fixture(autouse=True)
def in_the_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))


def name_of(url):
    with closing(open_store(url)) as store:
        assert [row.thread_id for row in store.threads()] == ["t"]
        return store.name


@pytest.mark.parametrize(
    ("url", "path"),
    [
        ("sqlite:///a b.db", "a b.db"),
        ("sqlite+aiosqlite:///a b.db", "a b.db"),
        ("sqlite+pysqlite:///./a%20b.db?check_same_thread=false", "./a b.db"),
        ("SQLite:///a b.db\n", "a b.db"),
        ("sqlite:a b.db", "a b.db"),
        ("sqlite://a b.db", "a b.db"),
        ("sqlite3:a b.db?mode=rwc", "a b.db"),
        ("sqlite:///{}/a b.db", "{}/a b.db"),
        ("sqlite://{}/a b.db", "{}/a b.db"),
        ("jdbc:sqlite:{}/a b.db", "{}/a b.db"),
        ("sqlite:///~/a b.db", "{}/a b.db"),
        ("sqlite:///file:a%20b.db?mode=rw&uri=true", "a b.db"),
        ("sqlite+pysqlcipher://:pass@word@/a b.db", "a b.db"),
        ("file:a b.db?mode=ro", "a b.db"),
        ("file:./a%20b.db?mode=rwc&nolock=1&vfs=none#part", "./a b.db"),
        ("FILE:{}/a%20b.db", "{}/a b.db"),
        ("file://{}/a%20b.db", "{}/a b.db"),
        ("file://localhost{}/a%20b.db?immutable=1", "{}/a b.db"),
        ("file://./a b.db", "./a b.db"),
    ],
)
def test_a_url_names_a_file_that_is_only_read(tmp_path, url, path):
    file = write_values(tmp_path / "a b.db", "a")
    before = file.read_bytes()
    assert name_of(url.format(tmp_path)) == path.format(tmp_path)
    assert (os.listdir(), file.read_bytes()) == (["a b.db"], before)


@pytest.mark.parametrize("name", ["sqlite:a.db", "file:a.db?mode=ro", ":memory:", "a%2Edb", "a.db?x"])
def test_a_real_file_with_such_a_name_wins(tmp_path, name):
    write_values(tmp_path / "a.db", "a", thread="other")
    write_values(tmp_path / "real", "a").rename(tmp_path / name)
    assert name_of(name) == name_of(f"sqlite:///{name}") == name


@pytest.mark.parametrize(
    "url",
    [
        ":memory:",
        "sqlite://",
        "sqlite::memory:",
        "sqlite+aiosqlite:///:memory:",
        "file::memory:?cache=shared",
        "file:a?mode=memory",
        "sqlite:///file:a?cache=shared&mode=memory&uri=true",
    ],
)
def test_a_database_in_memory_is_explained(lgi, url):
    lgi("threads", url).refused("in memory", "pass the saver")


def test_a_missing_file_is_named_by_its_path_and_is_not_created(tmp_path, lgi):
    write_values(tmp_path / "agent.db", "a")
    for url in ("sqlite+aiosqlite:///agnet.db", "file:agnet.db?mode=rwc"):
        lgi("threads", url).refused("lgi: agnet.db does not exist", "'agent.db'")
    lgi("threads", "file://server/share/a.db").refused("the host 'server'")
    lgi("threads", "file:a%00.db").refused("not a file name")
    assert os.listdir() == ["agent.db"]


@pytest.mark.parametrize(
    "url",
    [
        "sqlite+pysqlcipher://:hunter2@/a.db",
        "file:a.db?key=hunter2",
        "sqlite://ann:hunter2@host/a.db",
        "file://ann:hunter2@host/a",
    ],
)
def test_no_key_is_repeated(url):
    with pytest.raises(InspectorError) as refusal:
        Inspector(url)
    assert "hunter2" not in str(refusal.value)


def test_the_source_is_not_replaced_by_way_of_its_url(tmp_path, lgi):
    write_values(tmp_path / "a.db", "a")
    lgi("export", "file:a.db", "t", "--out", "a.db", "--force").refused("is the source")

from tests.replay.check import changes, deploys
from tests.replay.check.test_stranded import GRAPH, assert_finds_each


def test_check_finds_the_same_on_a_server(new_database, lgi, tmp_path, monkeypatch):
    monkeypatch.setenv("TRACE", str(tmp_path / "trace"))
    database = new_database()
    with database.saver() as saver:
        deploys.run_all(saver)
    monkeypatch.setenv("NEW", "1")
    assert_finds_each(lgi("check", database.url, "--graph", GRAPH, "--json").json)


def test_check_replays_from_a_server(new_database, lgi, tmp_path, monkeypatch):
    monkeypatch.setenv("TRACE", str(tmp_path / "trace"))
    database = new_database()
    with database.saver() as saver:
        changes.run_all(saver, changes.THREADS)
    found = lgi("check", database.url, "--graph", f"{changes.__file__}:graph", "--replay", "--json").json
    assert [(each["thread_id"], each["rule"]) for each in found] == [("lost-answer", "not-replayed")]

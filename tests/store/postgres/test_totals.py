import pytest

from inspector.store.postgres import logs
from tests.analysis.totals.test_quick_pass import taken_quickly
from tests.fleet import serve


@pytest.mark.parametrize("most_rows", [20_000, 40])
def test_totals_are_as_on_sqlite(pg, fleet, lgi, monkeypatch, most_rows):
    monkeypatch.setattr(logs, "LOG_ROWS", most_rows)
    with pg.saver() as saver:
        serve(saver)
    assert taken_quickly(pg.url) == {"plain", "nested", "missing", "own"}
    ours, theirs = (lgi("stats", db, "--by", "tenant,node", "--json").json for db in (pg.url, fleet.path))
    untimed = {"median_seconds": None, "p95_seconds": None}
    assert [row | untimed for row in ours] == [row | untimed for row in theirs]

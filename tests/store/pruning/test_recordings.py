"""A recording's own tables are pruned with its steps."""

import shutil

import pytest

import inspector
from inspector.store import trust
from tests.helpers import saver_at, sql
from tests.store.pruning.conftest import OnSqlite


class Recording(OnSqlite):
    tables = (*OnSqlite.tables, "lgi_threads", "lgi_invocations", "lgi_attempts", "lgi_calls", "lgi_values")


@pytest.fixture
def recording(recorded_demo, db):
    return Recording(shutil.copyfile(recorded_demo, db))


@pytest.mark.parametrize("options", ["--keep-last 3", "--keep-last 0 --thread support-chat"])
def test_it_keeps_the_rows_that_compact_does(recording, lgi, backup, tmp_path, small_transactions, options):
    before, copy, options = recording.rows(), Recording(tmp_path / "copy.sqlite"), options.split()
    lgi("compact", recording.path, *options, "--out", copy.path)
    planned = lgi("prune", recording.path, *options, "--json").json
    done = lgi("prune", recording.path, *options, "--apply", "--backup", backup, "--json").json
    rows, expected = recording.rows(), copy.rows()
    assert done["recording"] == planned["recording"]
    assert done["recording"]["rows_kept"] == sum(len(rows[table]) for table in recording.tables[2:])
    assert done["recording"]["calls_kept"] < done["recording"]["calls"]
    assert set(rows.pop("lgi_values")) == {*expected.pop("lgi_values"), max(before["lgi_values"])}
    assert rows == expected
    lgi("prune", recording.path, "--undo", backup)
    assert recording.rows() == before


def test_undo_renumbers_rows_whose_numbers_a_later_run_has_taken(recording, lgi, backup):
    from sample_graphs.demo import run_samples

    def calls():
        return lgi("calls", recording.path, "support-chat", "--json").json

    before, thread_ids = calls(), [row[0] for row in recording.rows()["lgi_threads"]]
    lgi("prune", recording.path, "--keep-last", 0, "--thread", "*", "--apply", "--backup", backup)
    with inspector.record(recording.path), saver_at(":memory:") as saver:
        run_samples(saver)
    for table in recording.tables[:-1]:
        sql(recording.path, f"UPDATE {table} SET thread_id = 'later ' || thread_id")
    later = lgi("calls", recording.path, "later support-chat", "--json").json
    assert lgi("prune", recording.path, "--undo", backup, "--json").json["threads"] == len(thread_ids)
    assert lgi("prune", recording.path, "--undo", backup, "--json").json["rows"] == 0
    assert (calls(), lgi("calls", recording.path, "later support-chat", "--json").json) == (before, later)


def test_one_that_is_being_made_is_refused(recording, lgi):
    with inspector.record(recording.path), saver_at(recording.path) as saver:
        saver.setup()
        lgi("prune", recording.path, "--keep-last", 1, "--apply", "--no-backup").refused("still being recorded")


def test_it_stays_trusted_until_rows_come_from_a_backup(recording, lgi, backup):
    path = str(recording.path)
    trust.note_made(path)
    lgi("prune", path, "--keep-last", 1, "--apply", "--backup", backup)
    assert trust.is_made_here(path, 0)
    lgi("prune", path, "--undo", backup)
    assert not trust.is_made_here(path, 0)

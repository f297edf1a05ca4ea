"""LangGraph is the judge: it must see and do the same in a pruned database as in one that was left alone."""

import pytest

from inspector import Inspector
from tests.store.pruning.conftest import SEEDS
from tests.store.pruning.histories import carried_on, graph_on, on, states


@pytest.fixture(scope="session")
def unpruned(original, tmp_path_factory):
    with original.copy(tmp_path_factory.mktemp("twin")).saver() as saver:
        return states(saver, SEEDS), carried_on(saver, SEEDS)


def lines(rows):
    return {repr((table, row)) for table in rows for row in rows[table]}


def test_the_histories_end_in_every_way(original):
    with Inspector(original.address) as db:
        assert {thread.status for thread in db.threads()} == {"done", "failed", "interrupted", "unfinished"}


@pytest.mark.parametrize(("keep", "is_cut_small"), [(1, False), (3, True)])
def test_every_thread_reads_and_resumes_the_same_and_undo_restores_every_row(
    seeded, unpruned, backup, lgi, request, keep, is_cut_small
):
    if is_cut_small:
        request.getfixturevalue("small_transactions")
    before = seeded.rows()
    planned = lgi("prune", seeded.address, "--keep-last", keep, "--json").json
    assert (planned["applied"], seeded.rows()) == (False, before)

    done = lgi("prune", seeded.address, "--keep-last", keep, "--apply", "--backup", backup, "--json").json
    assert (done["applied"], done["skipped"]) == (True, [])
    pruned = seeded.rows()
    assert done["checkpoints_kept"] == len(pruned["checkpoints"]) < done["checkpoints"] * 0.8
    counts = [key for key in done if key.startswith(("threads", "checkpoints", "row_bytes"))]
    assert [done[key] for key in counts] == [planned[key] for key in counts]
    again = lgi("prune", seeded.address, "--keep-last", keep, "--json").json
    assert (again["checkpoints_kept"], again["row_bytes"]) == (done["checkpoints_kept"], done["row_bytes_kept"])

    with seeded.saver() as saver:
        assert states(saver, SEEDS) == unpruned[0]
        assert carried_on(saver, SEEDS) == unpruned[1]
        moved_on, heads = seeded.rows(), states(saver, SEEDS)
        restored = lgi("prune", seeded.address, "--undo", backup, "--json").json
        assert (restored["checkpoints"], restored["skipped"]) == (done["checkpoints"] - done["checkpoints_kept"], [])
        assert states(saver, SEEDS) == heads
    assert lines(seeded.rows()) == lines(moved_on) | (lines(before) - lines(pruned))


@pytest.mark.parametrize("keep", [0, 1])
def test_undo_gives_back_the_same_database_however_often_it_runs(seeded, backup, lgi, small_transactions, keep):
    before, statuses = seeded.rows(), lgi("threads", seeded.address, "--json").json
    lgi("prune", seeded.address, "--keep-last", keep, "--older-than", "0s", "--apply", "--backup", backup)
    assert any(seeded.rows().values()) == bool(keep)
    seeded.sql("VACUUM")
    first, second = (lgi("prune", seeded.address, "--undo", backup, "--json").json for _ in range(2))
    assert seeded.rows() == before
    assert lgi("threads", seeded.address, "--json").json == statuses
    assert (second["threads"], second["rows"]) == (0, 0)
    assert second["rows_present"] == first["rows"] + first["rows_present"]


def test_it_keeps_the_checkpoints_that_compact_does_and_each_reads_as_before(seeded, lgi, tmp_path):
    def histories(saver):
        graphs = {seed: graph_on(saver, seed % 3 > 0) for seed in SEEDS}
        last = {seed: graph.get_state_history(on(f"t{seed}"), limit=3) for seed, graph in graphs.items()}
        return {seed: [(state.values, state.next) for state in found] for seed, found in last.items()}

    copied = lgi("compact", seeded.address, "--keep-last", 3, "--out", tmp_path / "copy.sqlite", "--json").json
    with seeded.saver() as saver:
        before = histories(saver)
        done = lgi("prune", seeded.address, "--keep-last", 3, "--apply", "--no-backup", "--json").json
        assert histories(saver) == before
    same = ["threads", "threads_kept", "checkpoints", "checkpoints_kept", "checkpoints_needed", "row_bytes"]
    same += ["row_bytes_kept"] * (seeded.kind == "sqlite")  # a copy of Postgres repeats the blobs that it shares
    assert [done[key] for key in same] == [copied[key] for key in same]
    assert copied.keys() < done.keys()
    assert "unused-blobs" not in [finding["rule"] for finding in lgi("audit", seeded.address, "--json").json]

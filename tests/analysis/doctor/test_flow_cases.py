"""Every case of `flow_cases`, on each store, in a recording, and as older releases wrote it.

To make a file of `stored` again, run `flow_cases` with that release and compress what it writes with xz.
"""

import lzma
import subprocess
from pathlib import Path

import pytest
from langgraph.checkpoint.memory import InMemorySaver

import inspector
from inspector import Inspector
from tests.analysis.doctor.flow_cases import CASES, write_all
from tests.analysis.doctor.helpers import surprises
from tests.helpers import drop_task_path, saver_at, sql
from tests.releases import needs_current
from tests.replay.environments import project_python

FROM_ROWS = {case.name: case.from_rows for case in CASES}


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    path = tmp_path_factory.mktemp("flow") / "cases.sqlite"
    with saver_at(path) as saver:
        write_all(saver)
    return path


def test_on_sqlite(written):
    assert surprises(written, FROM_ROWS) == {}


def test_without_task_paths(written, db):
    db.write_bytes(written.read_bytes())
    drop_task_path(db)
    assert surprises(db, FROM_ROWS) == {}


@needs_current
def test_a_thread_by_itself_has_the_same_findings_and_they_name_the_fault(written):
    with Inspector(written) as opened:
        everything = opened.doctor()
        for case in CASES:
            own = opened.doctor(case.name)
            shared = [each for each in everything if case.name in (each.thread_id, *each.other_threads)]
            assert sorted(each.rule for each in own) == sorted(each.rule for each in shared), case.name
            said = " ".join(each.message for each in own)
            assert [words for words in case.words if words not in said] == [], said
            assert all(each.fix and each.step is not None for each in own)


def test_in_memory_and_in_a_recording(db):
    saver = InMemorySaver()
    with inspector.record(db):
        write_all(saver)
    assert surprises(db, {case.name: case.exact for case in CASES}) == {}
    assert surprises(saver, FROM_ROWS, unseen="mutated-state") == {}


def expected_in(path):
    return {thread: found.split() for thread, found in sql(path, "SELECT * FROM expected")}


def test_on_langgraph_0_6(db):
    command = [project_python("0.6"), "-m", "tests.analysis.doctor.flow_cases", db]
    subprocess.run(command, cwd=Path(__file__).parents[3], check=True, capture_output=True, timeout=300)
    assert surprises(db, expected_in(db)) == {}


@pytest.mark.parametrize("packed", sorted(Path(__file__).with_name("stored").glob("*.xz")), ids=lambda path: path.stem)
def test_on_older_releases(packed, db):
    db.write_bytes(lzma.decompress(packed.read_bytes()))
    assert surprises(db, expected_in(db)) == {}

"""Every snapshot is compared with what LangGraph's own get_state_history reports."""

import sys

import pytest
from check import check
from make_corpus import SCENARIOS, build
from more_scenarios import MORE

from tests.helpers import CORPUS, drop_task_path

LGI = [sys.executable, "-m", "inspector"]
RECORDED = sorted((CORPUS / "data").glob("*.sqlite"))


def test_the_recorded_corpus_matches():
    results = [check(LGI, path) for path in RECORDED]
    assert [fault for _, _, faults in results for fault in faults] == []
    assert sum(matched for matched, _, _ in results) == 434


@pytest.mark.parametrize("has_task_path", [True, False])
def test_the_installed_release_matches(db, has_task_path):
    build(db, [scenario for scenario in (*SCENARIOS, *MORE) if scenario[0].__name__ != "deep_agent"])
    if not has_task_path:
        # Without the column LangGraph itself orders a step's delta writes differently, so those are left out.
        build(db, [scenario for scenario in MORE if "delta" not in scenario[0].__name__])
        drop_task_path(db)
    matched, total, faults = check(LGI, db)
    assert faults == []
    assert matched == total > 70

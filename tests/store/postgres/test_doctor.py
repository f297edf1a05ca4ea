"""The doctor's rules about control flow, on what PostgresSaver writes."""

from tests.analysis.doctor import healthy_graphs
from tests.analysis.doctor.flow_cases import CASES, write_all
from tests.analysis.doctor.helpers import alarms, seeds, surprises


def test_each_case(pg):
    cases = [case for case in CASES if not case.name.endswith("on each turn")]
    with pg.saver() as saver:
        write_all(saver, cases)
    # It stores a value once for each version, so a change that made no version is not there.
    assert surprises(pg.url, {case.name: case.from_rows for case in cases}, unseen="mutated-state") == {}


def test_healthy_random_graphs(pg):
    with pg.saver() as saver:
        for seed in seeds("260-280"):
            healthy_graphs.run(seed, saver)
    assert alarms(pg.url) == []

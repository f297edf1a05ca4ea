"""A healthy thread gets no warning and no error. DOCTOR_SEEDS=0-2000 tries more random graphs."""

import json

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from make_corpus import SCENARIOS
from more_scenarios import MORE

import inspector
from inspector import Inspector
from tests.analysis.doctor import healthy_graphs
from tests.analysis.doctor.helpers import alarms, seeds
from tests.helpers import CORPUS, on, saver_at


@pytest.mark.parametrize("path", sorted((CORPUS / "data").glob("*.sqlite")), ids=lambda path: path.stem)
def test_the_corpus(path):
    threads = json.loads(path.with_suffix(".expected.json").read_text())
    healthy = {name for name, thread in threads.items() if thread["status"] in ("done", "interrupted")}
    assert healthy
    assert alarms(path, healthy) == []


def test_the_scenarios_of_the_installed_release(db):
    # These two return the whole of a list that they share.
    doubling = ("nested_subgraphs", "subgraph_with_its_own_memory", "waits_with_exit_durability")
    healthy = [write for write, status in (*SCENARIOS, *MORE) if status in ("done", "interrupted")]
    with saver_at(db) as saver:
        for write in healthy:
            write(saver, on(write.__name__))
    assert alarms(db, {write.__name__ for write in healthy} - {*doubling}) == []


@pytest.mark.parametrize("samples", ["demo", "recorded_demo"])
def test_the_samples(samples, request):
    path = request.getfixturevalue(samples)
    with Inspector(path) as opened:
        healthy = {thread.thread_id for thread in opened.threads()} - {"research-failed"}
    assert alarms(path, healthy) == []


def test_random_graphs(db):
    with saver_at(db) as saver:
        for seed in seeds("0-200"):
            healthy_graphs.run(seed, saver)
    assert alarms(db) == []


def test_random_graphs_in_memory_and_recorded(db):
    saver = InMemorySaver()
    with inspector.record(db):
        for seed in seeds("200-260"):
            healthy_graphs.run(seed, saver)
    assert alarms(saver) == []
    assert alarms(db) == []

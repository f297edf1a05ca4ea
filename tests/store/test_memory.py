"""What is particular to an InMemorySaver. The contract covers the rest."""

import copy
import json
import os
import pickle
import subprocess
import sys
import threading
from pathlib import Path

import msgspec
import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.serde.encrypted import EncryptedSerializer
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.types import Command
from make_corpus import approval_builder, fan_out

from inspector import Inspector, InspectorError
from inspector.api import export as exporting
from inspector.api.views import ThreadView
from inspector.export.compaction import Compaction
from inspector.export.retention import Policy
from inspector.history.database import Database
from inspector.render.page import page
from inspector.store.opening import open_store
from sample_graphs.demo import run_samples
from tests.helpers import CORPUS, on, run_values, saver_at

KEY = b"0123456789abcdef"
TOKEN = "sk-proj-" + "a1B2c3D4e5" * 5


def export(saver, thread, out, redact=None):
    database = Database(open_store(saver))
    exporting.export(ThreadView(database, database.thread(thread)), str(out), page, redact is not None)
    return out


def compact(saver, out):
    return Compaction(Database(open_store(saver)), Policy(keep_last=1), (), lambda *_: None).write(str(out), False)


def contents(saver):
    return copy.deepcopy((saver.storage, saver.writes, saver.blobs))


def test_the_samples_read_as_they_do_from_sqlite_and_the_saver_is_unchanged(demo, tmp_path):
    saver = InMemorySaver()
    run_samples(saver)
    before, thread = contents(saver), min(saver.storage)

    def facts(inspector):
        threads = [(thread.thread_id, thread.status, thread.checkpoints) for thread in inspector.threads()]
        changes = [[change.path for change in inspector.diff(thread).changes] for thread, *_ in threads]
        return threads, list(map(sorted, changes)), [(found.rule, found.step) for found in inspector.doctor()]

    with Inspector(saver) as inspector, Inspector(demo) as from_file:
        assert facts(inspector) == facts(from_file)
        assert "carried-value" in [found.rule for found in from_file.audit()]
        assert inspector.audit() == []  # this saver stores an unchanged value once
        assert inspector.sizes().file_bytes == sum(thread.bytes for thread in inspector.sizes().threads)
        with pytest.raises(InspectorError, match="no thread 'nobody' in the InMemorySaver"):
            inspector.show("nobody")
    assert json.loads(export(saver, thread, tmp_path / "a.json").read_text())
    assert thread in export(saver, thread, tmp_path / "a.html").read_text()
    assert compact(saver, tmp_path / "a.db").threads_kept == len(saver.storage)
    assert contents(saver) == before


def test_a_value_that_steps_share_is_counted_once():
    saver = InMemorySaver()
    run_values(saver, "a", "b", "c").update_state(on("t"), {"other": "x" * 10_000})
    run_values(saver, "a", "b", "c").invoke(None, on("t"))
    rows = [row for namespace in saver.storage["t"].values() for row in namespace.values()]
    written = [write[2] for writes in saver.writes.values() for write in writes.values()]
    stored = [*saver.blobs.values(), *written, *(typed for row in rows for typed in row[:2])]
    assert Inspector(saver).sizes().file_bytes == sum(len(data) for _, data in stored)


def test_the_entries_that_get_state_leaves_are_not_threads():
    saver = InMemorySaver()
    graph = run_values(saver, "a")
    store = open_store(saver)
    mark = store.mark()
    graph.get_state(on("never ran"))
    list(graph.get_state_history(on("t")))
    assert "never ran" in saver.storage
    assert [row.thread_id for row in store.threads()] == ["t"]
    assert store.changes_since(mark) is None


def test_an_id_that_is_a_number():
    saver = InMemorySaver()
    run_values(saver, "a", thread=7).update_state(on(8), {"value": "b"}, as_node="n1")
    inspector = Inspector(saver)
    assert inspector.value("7", "value") == "a"
    assert inspector.doctor() == []


def test_a_graph_may_write_and_delete_meanwhile():
    saver = InMemorySaver()
    run_values(saver, "a", thread="steady")
    inspector = Inspector(saver)

    def write():
        for number in range(60):
            run_values(saver, [1], [2], [3], thread=f"t{number}")
            saver.delete_thread(f"t{number - 3}")

    interval, writer = sys.getswitchinterval(), threading.Thread(target=write)
    sys.setswitchinterval(1e-5)
    try:
        writer.start()
        while writer.is_alive():
            assert "steady" in [thread.thread_id for thread in inspector.threads()]
            assert inspector.sizes().file_bytes > 0
            assert inspector.value("steady", "value") == "a"
            inspector.audit()
            inspector.doctor()
    finally:
        sys.setswitchinterval(interval)
        writer.join()
    assert len(inspector.threads()) == 4
    assert inspector.doctor() == []


@pytest.mark.parametrize("kind", ["memory", "sqlite"])
def test_the_savers_own_cipher_opens_values_and_encrypts_copies(kind, tmp_path):
    serde = EncryptedSerializer.from_pycryptodome_aes(key=KEY)
    with saver_at(":memory:", serde=serde) as borrowed:
        saver = InMemorySaver(serde=serde) if kind == "memory" else borrowed
        approval_builder().compile(checkpointer=saver).invoke({"log": ["classified", TOKEN]}, on("t"))
        assert Inspector(saver).show("t").values["log"] == ["classified", TOKEN, "draft"]
        assert compact(saver, tmp_path / "small.db").threads_kept == 1
        export(saver, "t", tmp_path / "whole.db")
        export(saver, "t", tmp_path / "masked.db", redact=[])
        report = export(saver, "t", tmp_path / "masked.json", redact=[]).read_text()
        assert ("classified" in report, TOKEN in report) == (True, False)
    for name in ("small.db", "whole.db", "masked.db"):
        assert b"classified" not in (tmp_path / name).read_bytes()
        with saver_at(tmp_path / name, serde=serde) as copied:
            ended = approval_builder().compile(checkpointer=copied).invoke(Command(resume="yes"), on("t"))
        assert (ended["log"][0], ended["answer"]) == ("classified", "yes")
        assert (TOKEN in ended["log"]) == (name != "masked.db")


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (self.path,)


def test_a_pickle_is_read_and_never_loaded(tmp_path):
    saver = InMemorySaver(serde=JsonPlusSerializer(pickle_fallback=True))
    run_values(saver, Trap(str(tmp_path / "loaded")))
    inspector = Inspector(saver)
    values = inspector.show("t").values
    assert (values["value"]["$type"], values["other"]) == ("posix.mkdir", "given")
    (channel,) = (channel for channel in inspector.sizes().channels if channel.channel == "value")
    assert channel.checkpoint_bytes == channel.write_bytes == len(pickle.dumps(Trap(str(tmp_path / "loaded"))))
    with pytest.raises(InspectorError, match="'value' is a pickle"):
        export(saver, "t", tmp_path / "a.db")
    assert os.listdir(tmp_path) == []


@pytest.mark.parametrize("damaged", [("not", "a row"), (("msgpack", b"\xc1"), ("msgpack", b"\xc1"), None)])
def test_a_bad_row_costs_only_itself(damaged, tmp_path):
    saver = InMemorySaver()
    run_values(saver, "a", "b")
    fan_out(saver, on("other"))
    rows = saver.storage["t"][""]
    rows[min(rows)] = damaged
    saver.writes["t", "", min(rows)]["task", 0] = None
    inspector = Inspector(saver)
    assert [bool(snapshot.problem) for snapshot in inspector.history("t")] == [False, False, False, True]
    assert inspector.value("t", "value") == "b"
    assert len(inspector.threads()) == len(inspector.sizes().threads) == 2
    assert compact(saver, tmp_path / "a.db").threads_kept == 2


def test_the_maps_of_langgraph_0_6(tmp_path):
    python = Path(__file__).parents[2] / ".venv/projects/0.6/bin/python"
    if not python.exists():
        assert not os.environ.get("CI"), "make did not install the projects"
        pytest.skip("`make test` installs the projects")
    (tmp_path / "msgspec").symlink_to(msgspec.__path__[0])  # which the scenarios' module imports
    script = """
import pickle, sys
from langgraph.checkpoint.memory import InMemorySaver
from make_corpus import SCENARIOS
saver = InMemorySaver()
for run, _ in SCENARIOS:
    run(saver, {"configurable": {"thread_id": run.__name__}})
statuses = {run.__name__: status for run, status in SCENARIOS}
pickle.dump((dict(saver.storage), dict(saver.writes), dict(saver.blobs), statuses), sys.stdout.buffer)
"""
    environment = os.environ | {"PYTHONPATH": str(tmp_path)}
    done = subprocess.run([python, "-Bc", script], capture_output=True, check=True, cwd=CORPUS, env=environment)
    saver = InMemorySaver()
    saver.storage, saver.writes, saver.blobs, statuses = pickle.loads(done.stdout)
    assert {thread.thread_id: thread.status for thread in Inspector(saver).threads()} == statuses
    assert compact(saver, tmp_path / "a.db").threads_kept == len(statuses)

"""One bad row costs only that row."""

import random
import re
import shutil

import msgspec
import pytest

from inspector import Inspector, InspectorError
from inspector.history.tree import Tree
from inspector.store.protocol import Link
from tests.helpers import CORPUS, id_of_step, sql, write_values

SET_BLOB = "UPDATE checkpoints SET checkpoint = ? WHERE checkpoint_id = ?"


@pytest.mark.parametrize("blob", [None, b"", b"\xc1", b"\x85\xa1v", b"\x01", b"\x80", "text", 7, b"\x91" * 50_000])
def test_a_damaged_row_is_marked_and_the_rest_show(db, lgi, blob):
    write_values(db, "a", "b", "c", "d")
    sql(db, SET_BLOB, blob, id_of_step(db, 2))
    history = lgi("history", db, "t", "--values", "--json").json
    assert [step["step"] for step in history if "problem" in step] == [2]
    assert [step["values"].get("value") for step in history] == ["d", "c", None, "a", None, None]
    assert lgi("history", db, "t").status == 0
    lgi("diff", db, "t", 3).refused("cannot be read")
    assert lgi("diff", db, "t", 1, 3, "--json").json["changes"][0]["after"] == "c"


def test_an_unreadable_head_makes_only_its_thread_unknown(db, lgi):
    write_values(write_values(db, 1, thread="sound"), 1)
    sql(db, SET_BLOB, b"\xc1", id_of_step(db, 1))
    result = lgi("threads", db, "--json")
    assert {thread["thread_id"]: thread["status"] for thread in result.json} == {"t": "unknown", "sound": "done"}
    assert "cannot be read" in result.err


@pytest.mark.parametrize("metadata", [None, b"", b"{", b"[]", b'{"step": "one", "source": 3}', b'{"step": NaN}'])
def test_metadata_may_be_missing_or_damaged(db, metadata):
    write_values(db, "a", "b")
    sql(db, "UPDATE checkpoints SET metadata = ? WHERE checkpoint_id = ?", metadata, id_of_step(db, 2))
    head = Inspector(db).show("t")
    assert (head.step, head.source, head.values["value"]) == (None, None, "b")
    assert Inspector(db).value("t", "value", 1) == "a"


def test_a_checkpoint_may_hold_only_v_id_and_ts(db):
    write_values(db, "a")
    sql(db, SET_BLOB, msgspec.msgpack.encode({"v": 4, "id": "x", "ts": "2026-01-01T00:00:00Z"}), id_of_step(db, 1))
    head = Inspector(db).show("t")
    assert (head.values, head.problem, head.next) == ({}, None, [])


def test_steps_are_found_across_a_missing_parent(db, lgi):
    write_values(db, "a", "b", "c")
    gone = id_of_step(db, 2)
    sql(db, "DELETE FROM checkpoints WHERE checkpoint_id = ?", gone)
    assert Inspector(db).show("t").parent_id == gone
    assert Inspector(db).value("t", "value", 1) == "a"
    assert Inspector(db).diff("t").from_id is None
    assert "parent checkpoint is not in the database" in lgi("diff", db, "t").out


@pytest.mark.parametrize(("child", "parent"), [(-1, 2), (1, 1), (0, 1)])
def test_a_parent_loop_does_not_hang(db, lgi, child, parent):
    write_values(db, "a", "b")
    ids = id_of_step(db, parent), id_of_step(db, child)
    sql(db, "UPDATE checkpoints SET parent_checkpoint_id = ? WHERE checkpoint_id = ?", *ids)
    assert len(lgi("history", db, "t", "--values", "--json").json) == 4
    assert len(re.findall("^[●▾]", lgi("history", db, "t").out, re.MULTILINE)) == 4
    assert lgi("diff", db, "t", "--json").json["changes"][0]["after"] == "b"


def test_any_parents_make_a_forest():
    rng = random.Random(1)
    for _ in range(300):
        ids = [str(n) for n in range(rng.randint(1, 8))]
        tree = Tree([Link("", id_, rng.choice([*ids, None, "gone"]), 0, 0, 0) for id_ in ids])
        assert {list(tree.lineage(id_))[-1] for id_ in ids} == set(tree.roots)
        assert tree.branch_to(tree.head)[-1] == tree.head


def test_a_thread_with_no_root_namespace_opens_on_its_subgraph(demo_copy):
    sql(demo_copy, "DELETE FROM checkpoints WHERE checkpoint_ns = ''")
    assert [(t.thread_id, t.status) for t in Inspector(demo_copy).threads()][0:1] == [("research-failed", "failed")]
    assert Inspector(demo_copy).show("research-failed").next == ["worker"] * 3


def test_a_damaged_page_costs_only_the_rows_on_it(db):
    write_values(db, "a" * 30_000, "Z" * 30_000, "c" * 30_000)
    sql(db, "DELETE FROM writes")
    sql(db, "VACUUM")
    data = bytearray(db.read_bytes())
    page = data.index(b"Z" * 4000) // 4096 * 4096
    data[page : page + 4] = b"\xff" * 4  # the link to the value's next page
    db.write_bytes(data)
    assert [step.step for step in Inspector(db).history("t") if not step.problem] == [3, 1, 0, -1]


@pytest.mark.parametrize("release", ["langgraph-0.1.19", "langgraph-0.2.76", "langgraph-1.3.6", "langgraphjs-1.7"])
def test_damaged_blobs_never_raise_anything_else(db, lgi, release):
    rng = random.Random(release)
    shutil.copyfile(CORPUS / f"data/{release}.sqlite", db)
    for table, column in (("checkpoints", "checkpoint"), ("checkpoints", "metadata"), ("writes", "value")):
        for rowid, blob in sql(db, f"SELECT rowid, CAST({column} AS BLOB) FROM {table} WHERE length({column}) > 0"):
            if rng.random() < 0.4:
                damaged = bytearray(blob)
                damaged[rng.randrange(len(blob))] = rng.randrange(256)
                sql(db, f"UPDATE {table} SET {column} = ? WHERE rowid = ?", bytes(damaged), rowid)
    assert lgi("threads", db).status == 0
    for thread in Inspector(db).threads():
        assert lgi("history", db, thread.thread_id, "--values").status == 0
        for step in lgi("history", db, thread.thread_id, "--values", "--json").json:
            result = lgi("diff", db, thread.thread_id, step["checkpoint_id"])
            assert result.status == 0 or "cannot be read" in result.err


def test_a_path_in_an_unreadable_row_is_an_error_and_not_an_empty_state(db):
    write_values(db, "a")
    sql(db, SET_BLOB, b"\xc1", id_of_step(db, 1))
    with pytest.raises(InspectorError, match="cannot be read"):
        Inspector(db).value("t", "value")

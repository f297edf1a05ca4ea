"""Any row that cannot be read is named, and no answer passes over one in silence."""

import shutil
from fractions import Fraction

import pytest
from langchain_core.messages import AIMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.serde.encrypted import EncryptedSerializer
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.graph import MessagesState
from make_corpus import Log, chain, note

import inspector
from inspector import Inspector
from tests.analysis.doctor.helpers import findings, only, ran, rules
from tests.helpers import CORPUS, id_of_step, run_values, sql, write_values
from tests.releases import needs_current

KEY = "0123456789abcdef"
CUT = "UPDATE {0} SET {1} = substr({1}, 1, length({1}) - 3) WHERE checkpoint_id = ?"


def cut_checkpoint(db, step):
    sql(db, CUT.format("checkpoints", "checkpoint"), id_of_step(db, step))


@pytest.mark.parametrize("blob", [None, b"", b"\xc1", b"\x85\xa1v", b"\x01", "text"])
def test_a_checkpoint_in_the_middle(db, lgi, blob):
    write_values(db, "a", "b", "c")
    sql(db, "UPDATE checkpoints SET checkpoint = ? WHERE checkpoint_id = ?", blob, id_of_step(db, 2))
    finding = only(db, "damaged")
    assert (finding.step, finding.inferred, lgi("doctor", db).status) == (2, False, 1)


def test_the_last_checkpoint_also_leaves_the_ending_unknown(db):
    cut_checkpoint(write_values(db, "a", "b"), 2)
    assert [(found.rule, found.step) for found in findings(db)] == [("damaged", 2), ("unreadable", 2)]


def test_a_write_names_its_node_and_channel(db):
    write_values(db, "first", "second", "third")
    sql(db, CUT.format("writes", "value") + " AND channel = 'value'", id_of_step(db, 1))
    finding = only(db, "damaged")
    assert (finding.step, finding.path, "'n2' wrote to 'value'" in finding.message) == (1, "value", True)


def test_metadata(db):
    sql(write_values(db, "a", "b"), CUT.format("checkpoints", "metadata"), id_of_step(db, 1))
    assert "The metadata of" in only(db, "damaged").message


def test_many_rows_are_one_finding(db):
    write_values(db, *"abcdefgh")
    for step in (2, 4, 6):
        cut_checkpoint(db, step)
    assert "2 checkpoints after it, the last at step 6" in only(db, "damaged").message


def test_in_a_subgraph(db):
    ran(db, chain(Log, team=chain(Log, a=note("a"), b=note("b")).compile()))
    (inner,) = sql(db, "SELECT checkpoint_id FROM checkpoints WHERE checkpoint_ns != '' ORDER BY 1")[2]
    sql(db, CUT.format("checkpoints", "checkpoint"), inner)
    assert only(db, "damaged").ns.startswith("team:")


def test_a_message_that_is_damaged_inside_a_sound_row(db):
    replies = {name: lambda _, name=name: {"messages": [AIMessage(f"reply-{name}")]} for name in "abc"}
    ran(db, chain(MessagesState, **replies), {"messages": ["Hi"]})
    for rowid, blob in sql(db, "SELECT rowid, checkpoint FROM checkpoints"):
        sql(
            db,
            "UPDATE checkpoints SET checkpoint = ? WHERE rowid = ?",
            blob.replace(b"\xa7reply-b", b"\xc1reply-b"),
            rowid,
        )
    finding = only(db, "damaged")
    assert (finding.step, finding.path) == (2, "messages[2]")


@pytest.mark.parametrize("release", ["langgraph-0.2.14", "langgraph-0.4.8", "langgraphjs-1.7"])
def test_in_other_releases(db, release):
    shutil.copyfile(CORPUS / f"data/{release}.sqlite", db)
    thread = next(each.thread_id for each in Inspector(db).threads("done") if each.checkpoints > 3)
    sql(db, CUT.format("checkpoints", "checkpoint"), id_of_step(db, 0, thread))
    assert [found.thread_id for found in findings(db) if found.rule == "damaged"] == [thread]


@pytest.mark.parametrize("value", ["a long text", ["a", "list"]])
def test_a_value_that_is_stored_apart_from_its_checkpoints(value):
    saver = InMemorySaver()
    run_values(saver, value, None)
    key, (tag, data) = next(item for item in saver.blobs.items() if item[0][2] == "value")
    saver.blobs[key] = tag, data[:-2]
    (finding,) = Inspector(saver).doctor()
    assert (finding.rule, finding.step, finding.path) == ("damaged", 1, "value")


def test_a_row_of_a_recordings_own(db):
    with inspector.record(db):
        chain(Log, a=note("a")).compile().invoke({"log": []})
    sql(db, "UPDATE lgi_attempts SET started_at = 'never'")
    assert only(db, "damaged").severity == "warning"


@pytest.mark.parametrize(
    "value", [float("nan"), b"\xc1\xff", None, "", [], {1: 2}, pytest.param("\ud83d", marks=needs_current)]
)
def test_odd_values_are_not_damage(db, value):
    assert rules(write_values(db, value, value)) == []


def test_encrypted_rows_are_named_as_such(db, lgi, monkeypatch):
    write_values(db, "a", serde=EncryptedSerializer.from_pycryptodome_aes(key=KEY.encode()))
    finding = only(db, "unreadable")
    assert "3 checkpoints and" in finding.message
    assert "are encrypted" in finding.message
    assert "as encrypted: set LANGGRAPH_AES_KEY" in lgi("search", db, "given").err
    monkeypatch.setenv("LANGGRAPH_AES_KEY", KEY)
    assert (rules(db), lgi("search", db, "given").err) == ([], "")


def test_pickled_rows_are_not_damaged(db, lgi):
    write_values(db, None, Fraction(1, 3), None, serde=JsonPlusSerializer(pickle_fallback=True))
    assert rules(db) == []
    assert lgi("doctor", db).status == 0


COMMANDS = [["search", "second"], ["blame", "t", "value"], ["stats", "t"], ["compare", "t", "sound"]]


@pytest.mark.parametrize("form", [[], ["--json"]])
@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: command[0])
def test_a_command_says_what_it_skipped(db, lgi, command, form):
    for thread in ("t", "sound"):
        write_values(db, "first", "second", "third", thread=thread)
    assert lgi(command[0], db, *command[1:], *form).err == ""
    cut_checkpoint(db, 2)
    sql(db, CUT.format("writes", "value") + " AND channel = 'value'", id_of_step(db, 2))
    result = lgi(command[0], db, *command[1:], *form)
    assert (result.status, result.err.count("\n")) == (0, 1)
    assert "Skipped 1 checkpoint and 1 write row of the thread 't', as damaged" in result.err


def test_python_warns_of_what_was_skipped(db):
    for thread in ("t", "sound"):
        write_values(db, "first", "second", "third", thread=thread)
    cut_checkpoint(db, 2)
    for name, *arguments in COMMANDS:
        with pytest.warns(UserWarning, match="Skipped 1 checkpoint") as caught:
            getattr(Inspector(db), name)(*arguments)
        assert caught[0].filename == __file__


def test_blame_minds_only_its_own_channel_and_steps(db, lgi):
    write_values(db, "first", "second", "third")
    sql(db, CUT.format("writes", "value") + " AND channel = 'value'", id_of_step(db, 2))
    assert lgi("blame", db, "t", "other").err == lgi("blame", db, "t", "value", "--at", 1).err == ""


@pytest.mark.parametrize("first", range(5))
def test_damaged_rows_raise_no_other_alarm(db, first):
    shutil.copyfile(CORPUS / "data/langgraph-0.6.11.sqlite", db)
    before = set(rules(db))
    sql(db, "UPDATE checkpoints SET checkpoint = substr(checkpoint, 1, 30) WHERE rowid % 5 = ?", first)
    assert {found.rule for found in findings(db) if found.severity != "info"} - before == {"damaged"}

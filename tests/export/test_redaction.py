"""What was distinct stays distinct when it is masked, and no mask tells what it hides."""

import hashlib
import json
import operator
import re
import sqlite3
from contextlib import closing
from typing import Annotated, TypedDict
from uuid import UUID

import pytest
from langchain_core.messages import AIMessage, ToolMessage
from langgraph.graph import MessagesState
from make_corpus import chain

from inspector import Inspector
from tests.helpers import CORPUS, on, saver_at, sql, write_values

MASKED = re.compile(r"\[REDACTED\]#\d+")


def addresses(n, domain="example.org"):
    return [f"user{i}@{domain}" for i in range(n)]


@pytest.fixture
def redacted(lgi, tmp_path):
    def export(db, path, extension="sqlite", thread="t"):
        out = tmp_path / f"{db.stem}-redacted.{extension}"
        assert lgi("export", db, thread, "--out", out, "--redact-path", path).status == 0
        return out

    return export


def loaded(path):
    """The head's values, as LangGraph reads them."""
    with saver_at(path) as saver:
        return saver.get_tuple(on("t")).checkpoint["channel_values"]


@pytest.mark.parametrize("size", [1000, 10_000])
def test_a_map_keeps_every_entry(db, redacted, size):
    write_values(db, dict.fromkeys(addresses(size), True))
    out = redacted(db, "value")
    assert len(loaded(out)["value"]) == size
    assert b"example.org" not in out.read_bytes()


def test_a_key_has_one_mask_at_every_step_and_in_every_format(db, redacted):
    people = dict.fromkeys(addresses(1000))
    write_values(db, people, {"new@example.org": None, **dict(reversed(people.items()))})
    report = json.loads(redacted(db, "value", "json").read_text())
    keys = list(loaded(redacted(db, "value"))["value"])
    assert list(report["head"]["values"]["value"]) == keys
    assert [(change["op"], change["path"]) for change in report["steps"][-1]["changes"]] == [
        ("added", f'value["{keys[0]}"]')
    ]
    assert set(MASKED.findall(redacted(db, "value", "html").read_text(encoding="utf-8"))) == set(keys)


@pytest.mark.parametrize(
    "members",
    [
        set(addresses(300)),
        frozenset(range(300)),
        {UUID(int=n) for n in range(300)},
        {address.encode() for address in addresses(300)},
    ],
    ids=["texts", "numbers", "uuids", "bytes"],
)
def test_a_set_keeps_every_member(db, redacted, members):
    write_values(db, members)
    masked = loaded(redacted(db, "value"))["value"]
    assert (type(masked), len(masked)) == (type(members), 300)
    assert all(map(MASKED.fullmatch, masked))
    assert len(set(json.loads(redacted(db, "value", "json").read_text())["head"]["values"]["value"])) == 300


def test_what_holds_a_masked_value_elsewhere_stays_distinct(db, redacted):
    people = addresses(50)
    notes = {f"wrote to {address}" for address in people}
    others = {"notes": notes, "bytes": {note.encode() for note in notes}, "by_note": dict.fromkeys(notes, 1)}
    write_values(db, {"people": people, **others})
    out = redacted(db, "value.people")
    masked = loaded(out)["value"]
    assert masked["people"] == ["[REDACTED]"] * 50
    assert [len(masked[name]) for name in others] == [50, 50, 50]
    assert b"example.org" not in out.read_bytes()


def test_a_stored_key_that_looks_like_a_mask_is_not_overwritten(db, redacted):
    write_values(db, {"who": "ann@example.org", "seen": {"ann@example.org": 1, "[REDACTED]#1": 2, "[REDACTED]": 3}})
    assert sorted(loaded(redacted(db, "value.who"))["value"]["seen"].values()) == [1, 2, 3]


class Mailing(TypedDict, total=False):
    seen: Annotated[set, lambda old, new: old | set(new)]
    people: Annotated[dict, operator.or_]
    current: str


def test_a_member_or_key_has_its_mask_wherever_it_stands(db, redacted):
    people = addresses(3)
    builder = chain(Mailing, add=lambda _: {"seen": people, "people": dict.fromkeys(people), "current": people[1]})
    with saver_at(db) as saver:
        builder.compile(checkpointer=saver).invoke({"current": ""}, on("t"))
    state = loaded(redacted(db, "people"))
    assert state["current"] == list(state["people"])[1]
    assert state["seen"] == set(state["people"])


def test_messages_whose_ids_are_masked_do_not_merge(db, redacted):
    people = addresses(3)
    calls = [{"id": f"call-{address}", "name": "mail", "args": {"to": address}} for address in people]
    results = [ToolMessage("sent", tool_call_id=call["id"], id=f"result-{call['id']}") for call in calls]
    builder = chain(MessagesState, idle=lambda _: {})
    with saver_at(db) as saver:
        builder.compile(checkpointer=saver).invoke({"messages": [AIMessage("", tool_calls=calls), *results]}, on("t"))
    out = redacted(db, "messages")
    assert b"example.org" not in out.read_bytes()
    asked, *answers = loaded(out)["messages"]
    assert len({answer.id for answer in answers}) == len({answer.tool_call_id for answer in answers}) == 3
    assert [call["id"] for call in asked.tool_calls] == [answer.tool_call_id for answer in answers]


@pytest.mark.parametrize("kind", [["builtins", "set"], ["Set"], ["Map"]])
def test_a_set_or_a_map_that_is_stored_as_json_keeps_every_member(db, redacted, kind):
    write_values(db, 0)
    people = addresses(20)
    members = [[f"to {address}", 1] if kind == ["Map"] else f"to {address}" for address in people]
    value = {"people": people, "sent": {"lc": 2, "type": "constructor", "id": kind, "args": [members]}}
    with saver_at(db) as saver:
        head = {**saver.get_tuple(on("t")).checkpoint, "channel_values": {"value": value}}
    blob = json.dumps(head).encode()
    sql(db, "UPDATE checkpoints SET type = 'json', checkpoint = ? WHERE checkpoint_id = ?", blob, head["id"])
    sent = set(Inspector(redacted(db, "value.people")).value("t", "value.sent")) - {"$type"}
    assert len(sent) == 20
    assert all(MASKED.fullmatch(member.removeprefix("to ")) for member in sent)


def test_masks_are_the_same_whatever_they_hide(tmp_path, redacted):
    masked = []
    for domain in ("example.org", "elsewhere.net"):
        people = addresses(20, domain)
        write_values(db := tmp_path / f"{domain}.sqlite", {"map": dict.fromkeys(people), "set": set(people)})
        masked.append(loaded(redacted(db, "value"))["value"])
    assert masked[0] == masked[1]


@pytest.mark.parametrize("source", ["langgraph-0.1.19", "langgraph-0.2.14"])
def test_an_old_channel_version_does_not_confirm_a_guess(redacted, source):
    path = CORPUS / f"data/{source}.sqlite"
    out = redacted(path, "messages", thread="chat")
    with closing(sqlite3.connect(f"{path.as_uri()}?immutable=1", uri=True)) as connection:
        first = connection.execute(
            "SELECT checkpoint FROM checkpoints WHERE thread_id = 'chat' ORDER BY rowid"
        ).fetchone()
    guess = json.dumps(json.loads(first[0])["channel_values"]["__start__"], ensure_ascii=False)
    confirmation = hashlib.md5(guess.encode()).hexdigest().encode()
    assert confirmation in first[0]
    assert confirmation not in out.read_bytes()
    before, after = ([(step.ran, step.changed) for step in Inspector(file).history("chat")] for file in (path, out))
    assert before == after

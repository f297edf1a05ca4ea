"""Pickles show as msgpack's values do, and a crafted one costs little."""

import collections
import dataclasses
import datetime
import decimal
import enum
import pathlib
import pickle
import re
import uuid
import zoneinfo
from fractions import Fraction

import pydantic
import pytest
from hypothesis import given
from hypothesis import strategies as st
from langchain_core.messages import AIMessage
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.types import Interrupt, Send

from inspector import Inspector
from inspector.codec.blobs import read_blob
from inspector.codec.plain import to_plain
from tests.helpers import write_values

KEY = "sk-ant-api03-" + "aB3dE5fG7h" * 5


class Colour(enum.Enum):
    RED = "red"


class Order(pydantic.BaseModel, extra="allow"):
    item: str


@dataclasses.dataclass
class Point:
    x: int


class Slotted:
    __slots__ = ("a",)

    def __init__(self):
        self.a = 1


def plain(value, protocol=pickle.DEFAULT_PROTOCOL):
    return to_plain(read_blob("pickle", pickle.dumps(value, protocol)))


SAME = [
    *(Colour.RED, Order(item="tea", more=1), Point(1), decimal.Decimal("1.50"), uuid.UUID(int=5), {"x", "y"}),
    *(datetime.datetime(2026, 1, 2, 3, tzinfo=datetime.UTC), datetime.date(2026, 1, 2), datetime.timedelta(1, 2)),
    *(datetime.time(1, 2), frozenset([1]), collections.deque([1, 2]), pathlib.PurePosixPath("/a/b").as_posix()),
    *(pathlib.Path("/a/b"), re.compile("a+"), collections.defaultdict(list, a=[1]), collections.OrderedDict(a=1)),
    *(AIMessage("hi", tool_calls=[{"name": "a", "args": {}, "id": "1"}]), Send("n", {"a": 1}), Interrupt("ok?", "7")),
    *({1: 2, (1, "a"): 3}, b"", b"a", bytes(range(256)), bytearray(b"abc"), -(2**40), 70_000, 0.5, "é" * 300),
]


@pytest.mark.parametrize("protocol", [2, 3, 4, 5])
@pytest.mark.parametrize("value", SAME, ids=lambda value: type(value).__name__)
def test_a_value_reads_as_it_does_in_msgpack(value, protocol):
    assert plain([value, value], protocol) == to_plain(read_blob(*JsonPlusSerializer().dumps_typed([value, value])))


def test_what_only_a_pickle_can_hold():
    loop = []
    loop.append(loop)
    oslo = datetime.datetime(2026, 1, 2, tzinfo=zoneinfo.ZoneInfo("Europe/Oslo"))
    assert plain([Slotted(), complex(1, 2), 2**70, loop, "\ud800", oslo, KeyError("a"), len]) == [
        {"$type": f"{__name__}.Slotted", "a": 1},
        {"$type": "builtins.complex", "args": [1.0, 2.0]},
        str(2**70),
        ["<a value that holds this one>"],
        "\\ud800",
        "2026-01-02T00:00:00 Europe/Oslo",
        {"$type": "builtins.KeyError", "args": ["a"]},
        "builtins.len",
    ]


@given(
    st.recursive(
        st.none() | st.booleans() | st.integers(-(2**63), 2**63) | st.floats(allow_nan=False, allow_infinity=False)
        | st.text(),
        lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    ),
    st.integers(2, 5),
)  # fmt: skip
def test_plain_data_comes_back_whole(value, protocol):
    assert plain(value, protocol) == value


SHARED = b"\x80\x02)q\x00" + b"h\x00\x86q\x00" * 60
HOSTILE = {
    "a memo of 64 GB": (b"\x80\x02Nr\xff\xff\xff\xff.", "its memo is larger"),
    "a text of an exabyte": (b"\x80\x04\x8d" + b"\x7f" * 8, "cut short"),
    "a key whose hash overflows the stack": (b"\x80\x02})" + b"\x85" * 20_000_000 + b"Ns.", "nested past the limit"),
    "a key whose hash takes years": (b"\x80\x02}" + SHARED[2:] + b"Ns.", "once its shared parts are spelled out"),
    "deep lists": (b"\x80\x02" + b"]" * 1000 + b"a" * 999 + b".", "nested past the limit"),
    "many marks": (b"\x80\x02" + b"(" * 20_000_000, "nested past the limit"),
    "one text encoded again and again": (
        b"\x80\x02X\x40\x42\x0f\x00" + b"a" * 10**6 + b"\x85q\x00c_codecs\nencode\nq\x01" + b"h\x01h\x00R" * 10**5,
        "more bytes than it holds",
    ),
    "an extension code": (b"\x80\x02\x82\x01.", "does not follow"),
    "a value never stored": (b"\x80\x02h\x07.", "never stored"),
}


@pytest.mark.parametrize("name", HOSTILE)
def test_a_hostile_pickle_is_refused(name):
    data, reason = HOSTILE[name]
    assert reason in to_plain(read_blob("pickle", data))["reason"]


@given(st.integers(2, 5), st.lists(st.tuples(st.integers(2, 2000), st.binary(max_size=3)), min_size=1, max_size=4))
def test_a_mutated_pickle_never_raises(protocol, changes):
    data = pickle.dumps(SAME, protocol)
    for place, new in changes:
        data = data[:place] + new + data[place + 1 :]
    value = read_blob("pickle", data)
    to_plain(value)
    assert value.size == len(data)


def test_a_pickled_checkpoint_is_read_by_every_command(db, lgi):
    write_values(db, [Fraction(1, 3), "a"], [Fraction(1, 3), "b", KEY], serde=JsonPlusSerializer(pickle_fallback=True))
    with Inspector(db) as opened:
        assert opened.value("t", "value[1]") == "b"
        assert [(change.path, change.op) for change in opened.diff("t").changes][-1] == ("value[2]", "added")
        assert [finding.rule for finding in opened.doctor()] == ["secret"]
    assert lgi("search", db, "sk-ant", "--json").json
    assert lgi("export", db, "t", "--out", copy := db.with_name("copy.sqlite")).status == 0
    assert Inspector(copy).value("t", "value[1]") == "b"

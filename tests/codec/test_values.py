import collections
import dataclasses
import datetime as dt
import decimal
import enum
import ipaddress
import json
import pathlib
import pickle
import re
import sys
import uuid
import zoneinfo

import msgspec
import numpy as np
import pydantic
import pytest
from hypothesis import given
from hypothesis import strategies as st
from langchain_core.messages import AIMessageChunk, HumanMessage
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.types import Send

from inspector import Inspector
from inspector.codec import limits
from inspector.codec.blobs import read_blob
from inspector.codec.plain import to_plain
from tests.fuzz import targets
from tests.helpers import CORPUS, id_of_step, sql, stored, thread_in, write_values


class Colour(enum.Enum):
    RED = "red"


@dataclasses.dataclass
class Point:
    x: int


class Names(pydantic.RootModel[list[str]]):
    pass


Pair = collections.namedtuple("Pair", "left right")
SAMPLES = [
    (dt.datetime(2026, 3, 1, 9, 30, tzinfo=dt.UTC), "2026-03-01T09:30:00+00:00"),
    (dt.date(2026, 3, 2), "2026-03-02"),
    (dt.time(9, 5), "09:05:00"),
    (dt.timedelta(days=1, seconds=5), "1 day, 0:00:05"),
    (dt.timezone(dt.timedelta(hours=-5)), "UTC-05:00"),
    (zoneinfo.ZoneInfo("UTC"), "UTC"),
    (uuid.UUID(int=7), "00000000-0000-0000-0000-000000000007"),
    (decimal.Decimal("19.90"), "19.90"),
    (Colour.RED, "red"),
    (pathlib.Path("/a/b.txt"), "/a/b.txt"),
    (re.compile("a+"), "a+"),
    (ipaddress.ip_address("::1"), "::1"),
    ({"b", "a", 3}, [3, "a", "b"]),
    (collections.deque([2, 1]), [2, 1]),
    (Point(1), {"$type": f"{__name__}.Point", "x": 1}),
    (Pair(1, 2), {"$type": f"{__name__}.Pair", "left": 1, "right": 2}),
    (Names(["a"]), {"$type": f"{__name__}.Names", "root": ["a"]}),
    (Send("n", {"a": 1}), {"$type": "langgraph.types.Send", "node": "n", "arg": {"a": 1}}),
    ({1: "a", "1": "b", (1, "x"): "c", None: "d"}, {"1": "a", "1 (2)": "b", "(1, 'x')": "c", "None": "d"}),
    ([float("nan"), float("inf"), -float("inf"), 2**63], ["NaN", "Infinity", "-Infinity", 2**63]),
    (None, None),
]


@pytest.mark.parametrize(("value", "expected"), SAMPLES)
def test_values_show_their_usual_form(value, expected):
    assert to_plain(stored(value)) == expected


def test_a_chunk_is_a_message_of_its_role():
    assert to_plain(stored(AIMessageChunk("hi", id="1"))).items() >= {("type", "ai"), ("content", "hi"), ("id", "1")}


def test_js_values():
    odd = Inspector(CORPUS / "js-extras.sqlite").value("graph", "odd")
    assert odd.pop("bytes")["size"] == 2
    assert odd == {"map": {"$type": "Map", "1": "a"}, "set": [1, 2], "half": "\ufffd", "pattern": "/a/g"}


def test_json_with_nan_keeps_exact_sizes():
    value = read_blob("json", '{"a": NaN, "é" : ["東", -Infinity]}'.encode())
    assert to_plain(value) == {"a": "NaN", "é": ["東", "-Infinity"]}
    assert [part.size for part in value.fields["é"].items] == [5, 9]


@pytest.mark.parametrize(
    ("value", "label"),
    [
        (stored(b"\x00\x01\x02"), {"$type": "bytes", "size": 3}),
        (stored([bytearray(5)]).items[0], {"$type": "bytes", "size": 5}),
        (stored(np.zeros((2, 3), "<f4")), {"$type": "numpy.ndarray", "dtype": "<f4", "shape": [2, 3], "size": 24}),
        (read_blob("pickle", b"\x80\x04N"), {"$type": "unreadable", "size": 3}),
        (read_blob("cbor", b"abc"), {"$type": "cbor", "size": 3}),
        (read_blob("msgpack", b"\xd4\x63x"), {"$type": "msgpack extension 99", "size": 1}),
    ],
)
def test_what_is_not_opened_is_labelled_with_its_size(value, label):
    plain = to_plain(value)
    assert {key: plain[key] for key in label} == label


def test_a_blob_that_names_a_callable_calls_nothing(db, tmp_path, lgi, monkeypatch):
    canary = tmp_path / "called"
    (tmp_path / "planted.py").write_text(f"open({str(canary)!r}, 'w')\nclass Thing: ...")
    monkeypatch.syspath_prepend(tmp_path)

    class Pickled:
        def __reduce__(self):
            return open, (str(canary), "w")

    def extension(code, *parts):
        return msgspec.msgpack.encode(msgspec.msgpack.Ext(code, msgspec.msgpack.encode(parts)))

    blobs = [
        ("msgpack", extension(0, "os", "mkdir", str(canary))),
        ("msgpack", extension(1, "os", "mkdir", [str(canary)])),
        ("msgpack", extension(2, "os", "mkdir", {"path": str(canary)})),
        ("msgpack", extension(3, "pathlib", "os", str(canary), "mkdir")),
        ("msgpack", extension(5, "planted", "Thing", {}, "model_validate_json")),
        ("json", json.dumps({"lc": 2, "type": "constructor", "id": ["os", "mkdir"], "args": [str(canary)]}).encode()),
        ("pickle", pickle.dumps(Pickled())),
    ]
    write_values(db, "a")
    for tag, blob in blobs:
        codec = msgspec.json if tag == "json" else msgspec.msgpack
        body = blob if tag == "pickle" else codec.encode({"v": 4, "channel_values": {"value": msgspec.Raw(blob)}})
        sql(db, "UPDATE checkpoints SET type = ?, checkpoint = ? WHERE checkpoint_id = ?", tag, body, id_of_step(db, 1))
        sql(db, "UPDATE writes SET type = ?, value = ?, channel = '__interrupt__'", tag, blob)
        shown = lgi("history", db, "t", "--values", "--json")
        assert re.search("called|planted|io.open", shown.out)
        assert lgi("show", db, "t").status == lgi("threads", db).status == 0
    assert not canary.exists()
    assert "planted" not in sys.modules

    pickle.loads(blobs[-1][1]).close()  # the trap was a real one
    assert canary.exists()


@pytest.mark.parametrize(("tag", "opener", "closer"), [("msgpack", b"\x91", b""), ("json", b"[", b"]")])
def test_nesting_is_refused_past_the_limit(tag, opener, closer):
    def nested(depth):
        return json.dumps(to_plain(read_blob(tag, opener * depth + b"1" + closer * depth)))

    assert "unreadable" not in nested(limits.MAX_DEPTH)
    assert "limit of 128 levels" in nested(limits.MAX_DEPTH + 1)
    assert "limit of 128 levels" in nested(200_000)


@pytest.mark.parametrize("code", [0, 2, 7])
def test_nesting_through_extensions_is_refused_too(code):
    value = 1
    for _ in range(1500):
        value = msgspec.msgpack.Ext(code, msgspec.msgpack.encode(value if code == 7 else ["m", "C", value]))
    assert "limit of 128 levels" in json.dumps(to_plain(read_blob("msgpack", msgspec.msgpack.encode(value))))


def test_too_many_items_are_refused():
    length = limits.MAX_ITEMS + 1
    assert (
        "2,000,000 items" in to_plain(read_blob("msgpack", b"\xdd" + length.to_bytes(4) + b"\xc0" * length))["reason"]
    )


def test_a_value_over_the_size_limit_is_labelled_and_its_neighbours_show(db, lgi, monkeypatch):
    write_values(db, "x" * 3000)
    try:
        monkeypatch.setenv("LGI_MAX_VALUE_SIZE", "2 kB")
        limits.max_value_bytes.cache_clear()
        values = Inspector(db).show("t").values
        assert (values["other"], values["value"]["size"]) == ("given", 3003)
        assert "LGI_MAX_VALUE_SIZE" in values["value"]["reason"]
        monkeypatch.setenv("LGI_MAX_VALUE_SIZE", "lots")
        limits.max_value_bytes.cache_clear()
        lgi("threads", db).refused("LGI_MAX_VALUE_SIZE", "not a size")
    finally:
        limits.max_value_bytes.cache_clear()


JS_THREAD = thread_in(CORPUS / "js-extras.sqlite", "graph")
SOUND_BLOBS = [
    JsonPlusSerializer().dumps_typed([value for value, _ in SAMPLES] + [HumanMessage("hi"), np.zeros(2)]),
    ("json", bytes(JS_THREAD.checkpoint(JS_THREAD.head()).body.channels["odd"].raw)),
]
TAGS = st.sampled_from(["msgpack", "json", "null", "bytes", "pickle", "msgpack+aes", "", None])


def read_every_way(tag, data):
    targets.read_every_way(tag, data, data)


@given(TAGS, st.binary(max_size=60))
def test_random_bytes_never_crash_the_decoder(tag, data):
    read_every_way(tag, data)


@given(st.sampled_from(SOUND_BLOBS), st.randoms(use_true_random=True))
def test_damaged_bytes_never_crash_the_decoder(blob, rng):
    for _ in range(10):
        data = bytearray(blob[1])
        place = rng.randrange(len(data))
        data[place : place + rng.choice([1, 1, 1, 0, 3, 9999])] = rng.randbytes(rng.choice([1, 1, 1, 0]))
        read_every_way(blob[0], bytes(data))


@given(st.text(max_size=80), st.integers(0, 5), st.booleans())
def test_the_start_of_a_text_is_its_start(text, length, ascii_only):
    for value in (stored(text), read_blob("json", json.dumps(text, ensure_ascii=ascii_only).encode())):
        assert value.text_start(length) == text[:length]

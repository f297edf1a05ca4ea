import copy
import json
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from langchain_core.documents import Document
from langchain_core.messages import AIMessage, HumanMessage

from inspector import Inspector
from inspector.analysis.diff.align import align
from inspector.analysis.diff.values import diff_values
from inspector.codec.blobs import read_blob
from inspector.codec.plain import to_plain
from inspector.support.paths import format_path
from tests.helpers import CORPUS, stored, write_values

LEAVES = st.none() | st.booleans() | st.integers(0, 3) | st.sampled_from([1.0, float("nan"), "a", "b", "東", b"x"])
VALUES = st.recursive(
    LEAVES,
    lambda inner: (
        st.lists(inner, max_size=6)
        | st.dictionaries(st.sampled_from(["a", "b", "id", "x.y"]), inner, max_size=3)
        | st.builds(HumanMessage, st.sampled_from(["hi", "bye"]), id=st.sampled_from(["1", "2", "3", None]))
        | st.frozensets(st.integers(0, 4))
    ),
    max_leaves=20,
)


def changes(before, after):
    return list(diff_values(stored(before), stored(after), ("v",)))


def summary(before, after):
    return [(change.op, format_path(change.path)) for change in changes(before, after)]


def applied(value, found):
    """As docs/reference.md describes: a list first loses items by their old indexes, then gains by the new."""
    own = [change for change in found if len(change.path) == 1]
    if own:
        return to_plain(own[0].after)
    value = copy.copy(value)
    direct = [change for change in found if len(change.path) == 2 and change.op != "changed"]
    if isinstance(value, list):
        gone = {change.path[1] if change.op == "removed" else change.moved_from for change in direct}
        old, value = value, [item for index, item in enumerate(value) if index not in gone]
        for change in sorted((change for change in direct if change.op != "removed"), key=lambda c: c.path):
            value.insert(change.path[1], old[change.moved_from] if change.op == "moved" else to_plain(change.after))
    else:
        for change in direct:
            if change.op == "removed":
                del value[change.path[1]]
            else:
                value[change.path[1]] = to_plain(change.after)
    inner = [change for change in found if not any(change is other for other in direct)]
    for part in {change.path[1] for change in inner}:
        below = [type(c)(c.path[1:], c.op, c.before, c.after, c.moved_from) for c in inner if c.path[1] == part]
        value[part] = applied(value[part], below)
    return value


def assert_round_trip(before, after):
    result = applied(to_plain(stored(before)), changes(before, after))
    assert json.dumps(result, sort_keys=True) == json.dumps(to_plain(stored(after)), sort_keys=True)


@given(VALUES, VALUES)
def test_a_diff_applied_to_the_earlier_value_gives_the_later(before, after):
    assert_round_trip(before, after)


@given(st.lists(VALUES, max_size=8), st.lists(VALUES, max_size=3), st.randoms(use_true_random=True))
def test_the_same_holds_for_a_list_that_was_shuffled_cut_and_added_to(items, extra, rng):
    after = [*items, *extra]
    rng.shuffle(after)
    assert_round_trip({"k": items}, {"k": after[rng.randint(0, 2) :]})


@pytest.mark.parametrize("kinds", [2, 50, 10**9])
def test_long_lists_align_closely(kinds):
    rng = random.Random(kinds)
    before = [rng.randrange(kinds) for _ in range(3000)]
    after = [*before[:10], -1, *before[10:1500], *before[1501:2990], -2, *before[2990:]]
    assert len(changes(before, after)) <= 6
    assert_round_trip(before, after)
    assert_round_trip(before, rng.sample(before, len(before)))


@given(st.lists(st.integers(0, 150), max_size=200), st.lists(st.integers(0, 150), max_size=200))
def test_aligned_pairs_are_equal_and_rise(old, new):
    pairs = align(old * 3, new * 3)
    assert all((old * 3)[i] == (new * 3)[j] for i, j in pairs)
    for side in zip(*pairs, strict=True):
        assert list(side) == sorted(set(side))


def test_one_insertion_is_one_change():
    assert summary(list("abcde"), list("abXcde")) == [("added", "v[2]")]
    assert summary([{"n": 1}, {"n": 2}], [{"n": 0}, {"n": 1}, {"n": 2}]) == [("added", "v[0]")]


def test_messages_match_by_id():
    one, two, three = (HumanMessage(text, id=text) for text in ("one", "two", "three"))
    assert summary([one, two, three], [HumanMessage("edited", id="two"), three, AIMessage("new", id="four")]) == [
        ("removed", "v[0]"),
        ("changed", "v[0].content"),
        ("added", "v[2]"),
    ]
    assert summary([one], [HumanMessage("one", id="other")]) == [("removed", "v[0]"), ("added", "v[0]")]
    assert summary([one, two, three], [two, three, one]) == [("moved", "v[2]")]


@pytest.mark.parametrize(("before", "after"), [(5, "5天"), (1, True), (1, 1.0), ([], {}), (None, 0), ([1], {1})])
def test_a_change_of_type_is_a_change(before, after):
    assert summary({"k": before}, {"k": after}) == [("changed", "v.k")]


def test_one_value_in_two_encodings_is_no_change():
    value = {"a": [1, "東", {"b": None}, float("nan")], "c": 0.5}
    assert list(diff_values(stored(value), read_blob("json", json.dumps(value).encode()), ())) == []


def test_equal_bytes_are_never_decoded(monkeypatch):
    before, after = (stored({"big": ["x"] * 99, "n": n}) for n in (1, 2))
    opened, split = [], type(before)._split
    monkeypatch.setattr(type(before), "_split", lambda value: opened.append(value.size) or split(value))
    assert len(list(diff_values(before, after, ()))) == 1
    assert sorted(opened) == [1, 1, before.size, after.size]


def test_each_change_names_the_node_that_wrote_it(demo):
    with Inspector(demo) as inspector:
        assert [(c.path, c.nodes) for c in inspector.diff("support", 13).changes][-1] == (
            "profile.address.street",
            ["tools"],
        )
        across = {c.path: c.nodes for c in inspector.diff("pipeline", against=0).changes}
        assert across == {"numbers": ["parse"], "stats": ["process"], "report": ["format"]}


def test_parallel_writers_are_told_apart():
    for release in ("0.1.19", "1.3.6"):
        found = Inspector(CORPUS / f"data/langgraph-{release}.sqlite").diff("join", 1).changes
        assert [(change.after, change.nodes) for change in found] == [("left", ["left"]), ("right", ["right"])]


@pytest.mark.parametrize("values", [range(2), range(10), range(300), ["ok", "late", "lost"], [0] * 30 + [1]])
@pytest.mark.parametrize(("length", "step"), [(3000, 300), (3000, 1), (3000, 2000), (80, 10)])
def test_a_window_that_slid_lost_its_start_and_gained_an_end(values, length, step):
    for seed in range(3):
        stream = random.Random(seed).choices(values, k=length + step)
        found = summary(stream[:length], stream[step:])
        if len(values) == 31 and len(found) <= 2 * step:
            continue  # with so little in it, a shorter diff may be as true
        removed, added = range(step), range(length - step, length)
        assert found == [*(("removed", f"v[{i}]") for i in removed), *(("added", f"v[{j}]") for j in added)]


def test_an_edit_among_equal_items_is_no_slide():
    assert summary([0, 0, 0, 0], [0, 0, 0, 1]) == [("changed", "v[3]")]
    assert summary([1, 2, 3, 4], [2, 3, 4, 1]) == [("moved", "v[3]")]


def test_one_of_several_equal_items_moves_only_if_the_list_was_put_in_order():
    assert summary([1, 1, 2, 2, 1], [1, 1, 1, 2, 2]) == [("moved", "v[2]")]
    assert "moved" not in {op for op, _ in summary([1, 5, 6, 7, 1, 8], [5, 6, 7, 1, 8, 1, 9])}


RANKED = {
    "a text": lambda name, score, rank: {"score": score, "title": name},
    "a number": lambda name, score, rank: {"score": score, "line": int(name[4:])},
    "a text beside a rank": lambda name, score, rank: {"rank": rank, "score": score, "title": name},
    "a nested object": lambda name, score, rank: {"score": score, "doc": {"title": name}},
    "a tuple": lambda name, score, rank: [Document(name), score],
}


@pytest.mark.parametrize("length", [3, 300])
@pytest.mark.parametrize("kind", RANKED)
def test_records_with_no_id_are_known_by_a_field_that_tells_them_apart(kind, length):
    rng = random.Random(1)
    names = [f"doc {n}" for n in range(length)]
    before, after = (
        [RANKED[kind](name, rng.random(), rank) for rank, name in enumerate(order)]
        for order in (names, rng.sample(names, length)[::-1])
    )
    found = changes(before, after)
    assert {change.op for change in found} == {"moved", "changed"}
    assert {change.path[-1] for change in found if change.op == "changed"} <= {"score", "rank", 1}
    assert_round_trip(before, after)


def test_records_that_only_share_a_place_are_not_paired_once_a_field_tells_them_apart():
    before = [{"url": f"u{n}", "score": n / 10} for n in range(6)]
    after = [{"url": f"u{n}", "score": n / 7 + 1} for n in (4, 8, 9, 5, 10, 11)]
    assert [change.path for change in changes(before, after) if change.op == "changed"] == [
        ("v", 0, "score"),
        ("v", 3, "score"),
    ]


def test_a_status_that_passes_from_one_record_to_the_next_identifies_neither():
    before = [{"task": "read", "status": "active"}, {"task": "write", "status": "waiting"}]
    after = [{"task": "read", "status": "done"}, {"task": "write", "status": "active"}]
    assert summary(before, after) == [("changed", "v[0].status"), ("changed", "v[1].status")]


def test_a_long_run_of_changes_is_one_line(db, lgi):
    stream = random.Random(1).choices(range(10), k=33_000)
    shown = lgi("diff", write_values(db, stream[:30_000], stream[3000:]), "t").out.splitlines()[2:]
    assert [row.split("items")[0].strip(" ▸") for row in shown] == ["- [0 … 2999]  3,000", "+ [27000 … 29999]  3,000"]

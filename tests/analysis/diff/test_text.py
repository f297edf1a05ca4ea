import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from inspector.analysis.diff.text import diff_lines
from inspector.analysis.diff.values import Change
from inspector.render.changes import change_entry
from tests.helpers import stored, write_values

TEXTS = st.text("ab 東京\n", max_size=40)


def differing(before, after):
    return [[piece.text for piece in line.pieces if piece.differs] for line in diff_lines(before, after)]


def test_words_that_differ_are_marked():
    assert differing("Budget is 5000 yen", "Budget is 6500 yen") == [["5000"], ["6500"]]


def test_chinese_is_compared_by_character():
    assert differing("我想去东京玩3天，预算5000元", "我想去大阪玩3天，预算6500元") == [
        ["东京", "5000"],
        ["大阪", "6500"],
    ]


def test_a_very_long_line_still_shows_where_it_differs():
    assert differing("x" * 200_000 + "a" + "y" * 9, "x" * 200_000 + "bb" + "y" * 9) == [["a"], ["bb"]]


def test_equal_lines_far_from_a_change_are_skipped():
    before = "\n".join(map(str, range(100)))
    kinds = [(line.kind, line.number) for line in diff_lines(before, before.replace("50", "fifty"))]
    assert kinds == [("skipped", 49), ("same", 50), ("removed", 51), ("added", 51), ("same", 52), ("skipped", 48)]


@given(TEXTS, TEXTS)
def test_the_lines_rebuild_both_texts(before, after):
    lines = list(diff_lines(before, after, context=99))
    for text, other in ((before, "added"), (after, "removed")):
        assert "\n".join("".join(p.text for p in line.pieces) for line in lines if line.kind != other) == text


def long_line(between, parts=5000, edits=100):
    rng = random.Random(1)
    before = [between.join("".join(rng.choices("abcdefgh", k=5)) for _ in range(8)) for _ in range(parts)]
    edited = set(rng.sample(range(0, parts, 5), edits))
    after = [f"NEW{place}X" if place in edited else part for place, part in enumerate(before)]
    return between.join(before), between.join(after), [f"NEW{place}X" for place in sorted(edited)]


@pytest.mark.parametrize("between", [" ", '","', "、", ""])
def test_each_edit_in_a_long_line_is_shown_with_little_around_it(between):
    before, after, edits = long_line(between)
    heading, *lines = diff_lines(before, after)
    added = ["".join(piece.text for piece in line.pieces) for line in lines if line.kind == "added"]
    assert heading.kind == "parted"
    assert [line.kind for line in lines] == ["removed", "added"] * len(edits)
    assert all(edit in text and len(text) < 140 for edit, text in zip(edits, added, strict=True))


@pytest.mark.parametrize("alphabet", ["ab ", "abcdefgh ,", "a", "東京 "])
def test_the_parts_of_a_long_line_rebuild_it(alphabet):
    rng = random.Random(alphabet)
    for _ in range(40):
        before = after = "".join(rng.choices(alphabet, k=rng.choice([500, 6000])))
        for _ in range(rng.randint(1, 12)):
            at, gone, come = rng.randrange(len(after) + 1), *rng.choices([0, 1, 10, 300], k=2)
            after = after[:at] + "".join(rng.choices(alphabet + "Z", k=come)) + after[at + gone :]
        lines = list(diff_lines(before, after, context=None))
        for text, other in ((before, "added"), (after, "removed")):
            assert "".join(piece.text for line in lines if line.kind != other for piece in line.pieces) == text


def test_the_command_lists_every_edit_of_a_long_line(db, lgi):
    before, after, edits = long_line(" ")
    out = lgi("diff", write_values(db, before, after), "t").out
    assert "100 edits in one long line" in out
    assert all(edit in out for edit in edits)
    assert len(out.splitlines()) < 210


def test_a_long_line_that_was_replaced_does_not_hide_its_replacement(db, lgi):
    out = lgi("diff", write_values(db, "old " * 50_000, "new." * 50_000), "t").out
    assert "+ new.new." in out
    assert len(out.splitlines()) < 40


def test_reading_a_long_diff_in_full_starts_with_its_edits():
    before, after, edits = long_line(" ")
    entry = change_entry([], Change(("x",), "changed", stored(before), stored(after)), 0, 80, starts_open=True)
    first, _, rest = "\n".join(map(str, entry.in_full())).partition("The whole text")
    assert all(edit in first for edit in edits)
    assert len(first) < len(after) // 10 < len(after) < len(rest)

from hypothesis import given
from hypothesis import strategies as st

from inspector.analysis.diff.text import diff_lines, diff_words

TEXTS = st.text("ab 東京\n", max_size=40)


def differing(before, after):
    return [[piece.text for piece in side if piece.differs] for side in diff_words(before, after)]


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

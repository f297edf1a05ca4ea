import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from inspector import InspectorError
from inspector.codec.lookup import value_at
from inspector.support.paths import format_path, parse_path
from tests.helpers import stored

STATE = stored({"a": [{"b c": 1}, {"b c": 2, "7": 3}]}).fields


@given(st.lists(st.text(max_size=5) | st.integers(0, 99), max_size=4))
def test_a_printed_path_reads_back(path):
    assert parse_path(format_path(tuple(path))) == tuple(path)


@given(st.text("a.[]\"'\\-1$ u", max_size=12))
def test_any_text_is_a_path_or_a_clear_error(text):
    with contextlib.suppress(InspectorError):
        assert all(isinstance(part, str | int) for part in parse_path(text))


@pytest.mark.parametrize("typed", ['a[1]["b c"]', "a[-1]['b c']", ".a.1.b c", '$.a[ 1 ].["b c"]', " a[1].b c "])
def test_ordinary_spellings(typed):
    value, path = value_at(STATE, parse_path(typed))
    assert (value.primitive, format_path(path)) == (2, 'a[1]["b c"]')


@pytest.mark.parametrize(
    ("typed", "advice"),
    [
        ("a[2]", "0 to 1"),
        ("a[0].bc", "Did you mean 'b c'"),
        ("a[1][7].x", "no parts"),
        ("a[", "character 2"),
        ("zzz", "It has 'a'"),
    ],
)
def test_a_wrong_path_says_what_is_there(typed, advice):
    with pytest.raises(InspectorError, match=advice):
        value_at(STATE, parse_path(typed))

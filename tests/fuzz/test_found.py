"""Inputs on which the fuzzer once found a fault."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from inspector.codec.blobs import read_blob
from inspector.codec.repeats import repeated_bytes
from inspector.support.paths import format_path, parse_path
from tests.fuzz import targets


@pytest.mark.parametrize(("typed", "path"), [(".$.a['0']", ("$", "a", "0")), ('["$"][0].$', ("$", 0, "$"))])
def test_a_channel_named_dollar_is_not_taken_for_the_root(typed, path):
    assert parse_path(typed) == parse_path(format_path(path)) == path


@given(st.text("$.[]'\"\\*-01a \n", max_size=12))
def test_a_path_is_read_or_refused(text):
    targets.paths(text.encode())


def test_a_damaged_json_list_is_not_the_start_of_another():
    assert repeated_bytes(read_blob("json", b"["), read_blob("json", b"," + b"x" * 70)) == 0

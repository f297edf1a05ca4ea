import pytest

from inspector import InspectorError
from inspector.support.units import format_growth, format_size, parse_duration, parse_size


@pytest.mark.parametrize(
    ("size", "text"), [(999, "999 B"), (1000, "1.0 kB"), (9960, "10 kB"), (999_600, "1.0 MB"), (135e9, "135 GB")]
)
def test_sizes_have_at_most_three_figures(size, text):
    assert format_size(size) == text


def test_growth_is_signed():
    assert [format_growth(change) for change in (0, 4, -1200)] == ["", "+4", "-1.2k"]


@pytest.mark.parametrize(
    ("typed", "size"),
    [
        ("2MB", 2_000_000),
        ("1.5 GiB", 1_610_612_736),
        ("500k", 500_000),
        (" 2\u00a0mb ", 2_000_000),
        ("２ＭＢ", 2_000_000),
        ("64Ki", 65_536),
        (".5M", 500_000),
        ("1,000,000", 1_000_000),
        ("1_000 bytes", 1000),
        ("2 megabytes", 2_000_000),
        ("1e6", 1_000_000),
        ("0", 0),
    ],
)
def test_sizes_read_as_people_type_them(typed, size):
    assert parse_size(typed) == size


@pytest.mark.parametrize("typed", ["", "MB", "-1MB", "2 parsecs", "1.2.3k", "1,5 MB", "1,500 MB", "9" * 5000, "nan"])
def test_what_is_not_clearly_a_size_is_refused(typed):
    with pytest.raises(InspectorError, match="Write"):
        parse_size(typed)


@pytest.mark.parametrize(
    ("typed", "seconds"),
    [("30d", 2_592_000), ("2 Weeks", 1_209_600), ("1d 6h", 108_000), ("1.5h", 5400), ("90 mins ago", 5400)],
)
def test_lengths_of_time(typed, seconds):
    assert parse_duration(typed) == seconds


@pytest.mark.parametrize("typed", ["", "30", "-1d", "5ms", "1,5d", "soon"])
def test_what_is_not_a_length_of_time_is_refused(typed):
    with pytest.raises(InspectorError, match="Write"):
        parse_duration(typed)

"""Sizes, durations and counts, as people read and type them."""

import re

from inspector.support.errors import InspectorError

_SIZE_PREFIXES = "kmgt"
_NUMBER = r"(?P<number>[1-9]\d{0,2}(?:[,_ ]\d{3})+(?:\.\d+)?|\d+(?:\.\d*)?|\.\d+)(?P<exponent>e\+?\d{1,2})?"
_SIZE = re.compile(rf"\+?{_NUMBER} ?(?:(?P<prefix>[kmgt])(?P<binary>i)?)?(?:b|bytes?)?")
_SPELLED_PREFIXES = {
    "kilo": "k", "mega": "m", "giga": "g", "tera": "t", "kibi": "ki", "mebi": "mi", "gibi": "gi", "tebi": "ti",
}  # fmt: skip
_DURATION_PART = re.compile(r"(?<![\d,.])(\d+(?:\.\d+)?|\.\d+)\s*([a-z]+)")
_DURATION_UNITS = {
    name + plural: seconds
    for names, seconds in (
        ("s sec second", 1),
        ("m min minute", 60),
        ("h hr hour", 3600),
        ("d day", 86400),
        ("w wk week", 7 * 86400),
        ("mo month", 30 * 86400),
        ("y yr year", 365 * 86400),
    )
    for name in names.split()
    for plural in (("", "s") if len(name) > 1 else ("",))
}


def format_size(size: float) -> str:
    """Decimal units, three figures at most: `812 B`, `4.1 kB`, `38 MB`."""
    if abs(size) < 1000:
        return f"{size:.0f} B"
    for unit in ("kB", "MB", "GB", "TB"):
        size /= 1000
        if abs(size) < 999.5 or unit == "TB":
            break
    return f"{size:.1f} {unit}" if abs(size) < 9.95 else f"{size:.0f} {unit}"


def format_growth(change: int) -> str:
    """A signed, short size: `+4`, `-1.2k`. No change is blank."""
    if not change:
        return ""
    return ("+" if change > 0 else "-") + format_count(abs(change))


def format_count(number: int) -> str:
    """`812`, `4.1k`, `38M`."""
    return format_size(number).replace(" ", "").removesuffix("B")


def format_duration(seconds: float) -> str:
    if seconds < 0.0005:
        return "<1ms"
    if seconds < 0.9995:
        return f"{seconds * 1000:.0f}ms"
    if seconds < 9.95:
        return f"{seconds:.1f}s"
    return format_span(seconds)


def format_span(seconds: float) -> str:
    """The largest whole unit: `45s`, `3h`, `2y`."""
    for unit, length in (("y", 365 * 86400), ("d", 86400), ("h", 3600), ("m", 60)):
        if seconds >= length:
            return f"{seconds // length:.0f}{unit}"
    return f"{max(seconds, 0):.0f}s"


def format_cost(dollars: float) -> str:
    """Cents, or two figures where that says more: `$12.40`, `$0.0042`."""
    if 0 < dollars < 0.0001:
        return "<$0.0001"
    return f"${dollars:.2g}" if 0 < dollars < 0.095 and len(f"{dollars:.2g}") > 4 else f"${dollars:,.2f}"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def parse_duration(typed: str) -> float:
    """Seconds in `30d`, `12 hours` or `1d 6h`. `m` is minutes, and a month is 30 days."""
    text = typed.strip().lower().removesuffix(" ago")
    parts = _DURATION_PART.findall(text) if len(text) < 100 else []
    if not parts or _DURATION_PART.sub("", text).strip(" ,") or any(unit not in _DURATION_UNITS for _, unit in parts):
        raise InspectorError(
            f"'{typed}' is not a length of time. Write a number and a unit, such as 12h, 30d or 2 weeks."
        )
    return sum(float(number) * _DURATION_UNITS[unit] for number, unit in parts)


def parse_size(typed: str) -> int:
    """Bytes in `2MB`, `1.5 GiB`, `500k` or `1,000,000`. kB is 1,000 bytes and KiB is 1,024."""
    import unicodedata
    from decimal import Decimal

    text = " ".join(unicodedata.normalize("NFKC", typed).lower().split())
    for spelled, prefix in _SPELLED_PREFIXES.items():
        text = text.replace(spelled, prefix)
    match = _SIZE.fullmatch(text) if len(text) < 60 else None
    # "1,500 MB" is 1.5 MB in much of the world, so a lone comma before a unit is never guessed at.
    if re.fullmatch(r"\d+,\d+ ?[kmgt]i?(b|bytes?)?", text):
        either = f"'{typed.replace(',', '.')}' or '{typed.replace(',', '')}'"
        raise InspectorError(f"The comma in the size '{typed}' can be read two ways. Write {either}.")
    if match is None:
        raise InspectorError(f"'{typed}' is not a size. Write a number and a unit, such as 500k, 2MB or 1.5 GiB.")
    number = Decimal(re.sub("[,_ ]", "", match["number"]) + (match["exponent"] or ""))
    power = _SIZE_PREFIXES.index(match["prefix"]) + 1 if match["prefix"] else 0
    return int(number * (1024 if match["binary"] else 1000) ** power)

"""A moment as people type it: a date, a time or an age."""

import re
import time
from datetime import UTC, date, datetime, timedelta, tzinfo
from typing import NamedTuple, TypeAlias

from inspector.support.errors import InspectorError
from inspector.support.units import parse_duration

When: TypeAlias = str | datetime | date | timedelta
_FORMS = "Write a date or time, such as 2026-03-01, '2026-03-01 14:30' or 2026-03-01T14:30Z, or an age, such as 2h."
_DAYS_BACK = {"today": 0, "yesterday": 1}
_CAPITAL_M = re.compile(r"([\d.]+)\s*M(?![A-Za-z])")
_YEAR_LAST = re.compile(r"(\d{1,2})[/.-](\d{1,2})[/.-](\d{2,4})\b")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH, _DAY = rf"(?P<month>{'|'.join(_MONTHS)})[a-z]*\.?", r"(?P<day>\d{1,2})(?:st|nd|rd|th|\.)?"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
# As mail, web logs and spreadsheets write a date, as Americans do, and as `date` and git do.
_WITH_MONTH_NAME = (
    rf"{_WEEKDAY}{_DAY}[ /-]{_MONTH},?[ /-](?P<year>\d{{4}})\b:?(?P<rest>.*)",
    rf"{_WEEKDAY}{_MONTH} {_DAY},? (?P<year>\d{{4}})\b(?P<rest>.*)",
    rf"{_WEEKDAY}{_MONTH} {_DAY} (?P<rest>[\d:]+(?: [a-z]+)?) (?P<year>\d{{4}})(?P<offset> [+-]\d{{4}})?",
)
_EPOCH = re.compile(r"@?(\d{10})(?:\.(\d+)|(\d{3}))?")
_DATE = re.compile(r"(\d{4})[/.-](\d{1,2})(?:[/.-](\d{1,2}))?(?!\d)")
_CLOCK = re.compile(r"(\d{1,2})(?=:|\s*[ap]m)((?::\d\d){0,2}(?:[.,]\d+)?)\s*(?:([ap])m)?\s*(z|[+-][\d:]+)?", re.I)
_DOTTED_CLOCK = re.compile(r"(?<=[ T])(\d{1,2})[.h](\d\d)(?:\.(\d\d))?(?!\d)")
_NAMED_ZONE = re.compile(r"(.*\S)\s+([A-Z]{3,5}|utc|gmt|[A-Za-z]+(?:/[\w+-]+)+)")


class Moment(NamedTuple):
    # Since 1970.
    seconds: float
    # What it was taken to mean, if it did not say its zone or was an age.
    reading: str | None = None


def moment_of(given: When) -> Moment:
    """A time with no zone is in this machine's."""
    try:
        if isinstance(given, timedelta):
            if given < timedelta():
                raise InspectorError("An age cannot be negative. Say how long ago, such as timedelta(hours=2).")
            return _ago(given.total_seconds())
        if isinstance(given, date):
            return _at(given if isinstance(given, datetime) else datetime(given.year, given.month, given.day))
        return _typed(" ".join(str(given).split()))
    except (ValueError, OverflowError, OSError):
        raise InspectorError(f"'{str(given)[:100]}' is not a time. {_FORMS}") from None


def _typed(text: str) -> Moment:
    if text.lower() == "now":
        return _ago(0)
    if epoch := _EPOCH.fullmatch(text):
        seconds = float(f"{epoch[1]}.{epoch[2] or epoch[3] or 0}")
        return Moment(seconds, _spelled(seconds))
    text = _with_year_first(text)
    try:
        age = parse_duration(text.removeprefix("now").removeprefix("-"))
    except InspectorError:
        return _at(_calendar_time(_with_plain_clock(text)))
    if doubt := _CAPITAL_M.search(text):
        raise InspectorError(f"'{doubt[0]}' could be minutes or months. Write {doubt[1]}m or {doubt[1]}mo.")
    return _ago(age)


def _with_year_first(text: str) -> str:
    if numbers := _YEAR_LAST.match(text):
        month, day = sorted(map(int, numbers.group(1, 2)))
        if len(numbers[3]) < 4 or month < day <= 12:
            raise InspectorError(f"In '{text}', either number could be the month. Write it as year-month-day.")
        return f"{numbers[3]}-{month}-{day}{text[numbers.end() :]}"
    for pattern in _WITH_MONTH_NAME:
        if named := re.fullmatch(pattern, text, re.IGNORECASE):
            rest = named["rest"].strip(", ") + (named.groupdict().get("offset") or "")
            return f"{named['year']}-{_MONTHS.index(named['month'].lower()) + 1}-{named['day']} {rest}".strip()
    return text


def _with_plain_clock(text: str) -> str:
    """`fromisoformat` would take 14.30 for 14:00 and a part of a second."""
    text = _DOTTED_CLOCK.sub(lambda clock: ":".join(filter(None, clock.groups())), text)
    return re.sub(r"(?i)(?<![a-z])([ap])\.m\.?", r"\1m", text.replace(" at ", " "))


def _calendar_time(text: str) -> datetime:
    zone = None
    if (named := _NAMED_ZONE.fullmatch(text)) and named[2].lower() not in _DAYS_BACK:
        text, zone = named[1], _zone(named[2])
    word, _, rest = text.partition(" ")
    if word.lower() in _DAYS_BACK:
        day = datetime.now(zone).date() - timedelta(_DAYS_BACK[word.lower()])
    elif written := _DATE.match(text):
        day, rest = date(int(written[1]), int(written[2]), int(written[3] or 1)), text[written.end() :].lstrip("Tt, ")
    elif _CLOCK.fullmatch(text):
        day, rest = datetime.now(zone).date(), text
    else:
        day, rest = None, ""
    if clock := _CLOCK.fullmatch(rest):
        hour = int(clock[1]) if clock[3] is None else int(clock[1]) % 12 + 12 * (clock[3].lower() == "p")
        rest = f"{hour:02}{clock[2]}{(clock[4] or '').upper()}"
    elif re.match(r"\d\d?[.,]", rest):
        raise ValueError(rest)
    moment = datetime.fromisoformat(text if day is None else f"{day}T{rest or '00'}")
    return moment.replace(tzinfo=zone) if zone and not moment.tzinfo else moment


def _zone(name: str) -> tzinfo | None:
    """None for this machine's own, whose short name lgi prints."""
    if name.upper() in ("UTC", "GMT"):
        return UTC
    if name in time.tzname:
        return None
    if "/" in name:
        from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

        try:
            return ZoneInfo(name)
        except (ZoneInfoNotFoundError, ValueError, OSError):
            pass
    raise InspectorError(
        f"The zone '{name}' is unknown, or is the name of several. Write an offset, such as -05:00, or a place, such "
        "as America/New_York."
    )


def _ago(age: float) -> Moment:
    seconds = max(time.time() - age, 0)
    return Moment(seconds, _spelled(seconds))


def _at(moment: datetime) -> Moment:
    seconds = moment.timestamp()
    return Moment(seconds, None if moment.tzinfo else f"{_spelled(seconds)}, in this machine's zone")


def _spelled(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).astimezone().strftime("%Y-%m-%d %H:%M:%S %Z")

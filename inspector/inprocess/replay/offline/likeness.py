"""Whether two requests are the same but for ids and times.

Not every id or date may be ignored: an order's id, or the day of a booking, is what the call is about. An id is ignored
if this run made it up, and a time if it is the present, or is as far from the present as it was the first time.
"""

from __future__ import annotations

import math
import re
import time
from collections.abc import Iterable
from datetime import date, datetime, timedelta
from typing import Any

from ...credentials import MASK

_DAY = r"(?:Mon|Tues?|Wed(?:nes)?|Thu(?:rs)?|Fri|Sat(?:ur)?|Sun)(?:day)?"
_MONTH = (
    r"(?:Jan(?:uary)?|Feb(?:ruary)?|Mar(?:ch)?|Apr(?:il)?|May|June?|July?|Aug(?:ust)?|Sep(?:tember)?|Oct(?:ober)?"
    r"|Nov(?:ember)?|Dec(?:ember)?)"
)
_NTH = r"\d\d?(?:st|nd|rd|th)?(?![\d:])"
_CHANGEABLE = re.compile(
    r"(?<![0-9a-fA-F])(?P<id>[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}|(?=\d*[a-f])[0-9a-f]{12,}"
    r"|(?<=\b0x)[0-9a-f]{6,}|(?<![0-9A-Za-z.])(?:[0-9a-f]{8}|[0-9A-F]{8})(?![A-Za-z]))(?![0-9a-fA-F])"
    rf"|(?<!\d)(?P<date>\d{{4}}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{{4}}|\d\d?/\d\d?/\d\d"
    rf"|\b(?:{_NTH} (?:of )?)?{_MONTH}\b(?: +{_NTH})?(?:,? \d{{4}})?|\b{_DAY}\b)(?!\d)"
    r"|(?<!\d)(?P<clock>\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[AaPp][Mm]\b)?)"
    r"|(?<![\d.])(?P<epoch>\d{10}(?:\d{3}){0,3}(?:\.\d+)?)(?!\d)"
)
_SPELLINGS = ("%A", "%a", "%B", "%b", "%d", "%m", "%Y", "%y")
# Zones differ from each other by multiples of this.
_ZONE_MINUTES = 15
_DAY_SECONDS = 86_400
_HALF_A_DAY = 720
# A module may read the clock as it is loaded, many runs ago.
_STARTED = time.time()


def may_be_made_up(text: str) -> bool:
    """Whether it holds an id or a time."""
    return _CHANGEABLE.search(text) is not None


class Likeness:
    def __init__(self, stored: Iterable[bytes], then: tuple[float, float] | None = None, since: float = 0) -> None:
        """`stored` is what the run starts from and is answered with, and `then` when the past began and ended.

        `since` is when the run's code was loaded, if that was not in this process.
        """
        self._typed, self._stored, self._then = "", list(stored), then
        self._began, self._loaded = time.time(), since or _STARTED
        self._verdicts: dict[str, bool] = {}

    def note_typed(self, value: Any) -> None:
        """What the user gave is never harmless, though it be today's date."""
        self._typed += repr(value)
        self._verdicts.clear()

    def aligned(self, old: Any, new: Any) -> Any:
        """`new`, with `old`'s parts in place of those that differ harmlessly. They match if that equals `old`."""
        if old in (new, MASK) or repr(old) == repr(new):  # NaN equals nothing
            return old
        if isinstance(old, dict) and isinstance(new, dict):
            return {key: self.aligned(old[key], part) if key in old else part for key, part in new.items()}
        if isinstance(old, list) and isinstance(new, list):
            return [*(self.aligned(*pair) for pair in zip(old, new, strict=False)), *new[len(old) :]]
        if isinstance(old, str) and isinstance(new, str):
            return self._text(old, new)
        is_number = type(old) is type(new) and isinstance(new, (int, float))
        return old if is_number and self._line(str(old), str(new)) else new

    def _text(self, old: str, new: str) -> str:
        if MASK in old and _fits_around_masks(old, new):
            return old
        olds, news = old.split("\n"), new.split("\n")
        # From both ends, so that a line added in the middle does not make every time after it a difference.
        for place in (*range(min(len(olds), len(news))), *range(-min(len(olds), len(news)), 0)):
            if olds[place] != news[place] and self._line(olds[place], news[place]):
                news[place] = olds[place]
        return "\n".join(news)

    def _line(self, old: str, new: str) -> bool:
        if MASK in old and _fits_around_masks(old, new):
            return True
        if _CHANGEABLE.sub("\0", old) != _CHANGEABLE.sub("\0", new):
            return False
        pairs = zip(_CHANGEABLE.finditer(old), _CHANGEABLE.finditer(new), strict=False)
        return all(a[0] == b[0] or (a.lastgroup == b.lastgroup and self._is_harmless(a[0], b)) for a, b in pairs)

    def _is_harmless(self, old: str, found: re.Match[str]) -> bool:
        kind, text = found.lastgroup, found[0]
        if kind == "id" and (old + text).isdecimal():  # two numbers of eight digits
            return False
        if text not in self._verdicts:
            self._verdicts[text] = text not in self._typed and self._is_fresh(kind, text)
        return self._verdicts[text] or (self._has_kept_pace(kind, old, text) and text not in self._typed)

    def _has_kept_pace(self, kind: str | None, old: str, new: str) -> bool:
        """As a deadline does: it is later by as much as this run is."""
        if self._then is None or kind == "id":
            return False
        least, most = self._began - self._then[1], time.time() - self._then[0]
        if kind == "epoch":
            return least - 1 <= int(new[:10]) - int(old[:10]) <= most + 1
        if kind == "clock":
            if old.count(":") == new.count(":") == 2:
                return (_seconds(new) - _seconds(old) - least + 1) % (_HALF_A_DAY * 60) <= most - least + 2
            first, last = math.floor(least / 60), math.ceil(most / 60)
            return ((_seconds(new) - _seconds(old)) // 60 - first) % _HALF_A_DAY <= last - first
        shifts = {
            (after - before).days for before, after in zip(_dates(old), _dates(new), strict=True) if before and after
        }
        if most < 3600 and all(day(self._then[0])[:3] == day()[:3] for day in (time.localtime, time.gmtime)):
            return False
        return any(least // _DAY_SECONDS <= days <= most // _DAY_SECONDS + 1 for days in shifts)

    def _is_fresh(self, kind: str | None, text: str) -> bool:
        now = time.time()
        if kind == "id":
            spellings = {text.encode(), text.replace("-", "").encode()}  # a UUID object is stored bare
            return not any(spelled in each for each in self._stored for spelled in spellings)
        if kind == "epoch":
            return self._loaded - 60 <= int(text[:10]) <= now + 60
        if kind == "clock":
            minutes, seconds = range(int(self._loaded // 60) - 1, int(now // 60) + 2), _seconds(text)
            if seconds % 300 or "." in text:
                return any((minute - seconds // 60) % _ZONE_MINUTES == 0 for minute in minutes)
            # A round time, such as a closing hour, is the present in some zone far too often.
            zones = (0, time.localtime().tm_gmtoff // 60)
            return any((minute + zone - seconds // 60) % _HALF_A_DAY == 0 for minute in minutes for zone in zones)
        words = {word.lstrip("0") for word in re.findall(r"\d+|[A-Z][a-z]+", text)}
        days = (datetime.now() + timedelta(days=away) for away in (-1, 0, 1))
        return any(words <= {day.strftime(spelling).lstrip("0") for spelling in _SPELLINGS} for day in days)


def _seconds(clock: str) -> int:
    hours, minutes, seconds = [*map(int, re.findall(r"\d+", clock)), 0][:3]
    return 3600 * hours + 60 * minutes + seconds


def _dates(text: str) -> list[date | None]:
    """As each way of writing one reads it."""
    bare = " ".join(re.findall(r"\d+|[A-Z][a-z]{2}", text))
    read: list[date | None] = []
    for spelling in ("%Y %m %d", "%d %m %Y", "%m %d %Y", "%d %m %y", "%m %d %y", "%d %b %Y", "%b %d %Y"):
        try:
            read.append(datetime.strptime(bare, spelling).date())
        except ValueError:
            read.append(None)
    return read


def _fits_around_masks(old: str, new: str) -> bool:
    """A redacted copy cannot say what stood under a mask."""
    first, *middle, last = old.split(MASK)
    at = len(first)
    for part in middle:
        if (at := new.find(part, at)) < 0:
            return False
        at += len(part)
    return new.startswith(first) and new.endswith(last) and at <= len(new) - len(last)

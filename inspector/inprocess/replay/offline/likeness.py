"""Whether two requests are the same but for ids and times.

Not every id or date may be ignored: an order's id, or the day of a booking, is what the call is about. An id is ignored
if this run made it up, and a time if it is the present.
"""

from __future__ import annotations

import re
import time
from collections.abc import Iterable
from datetime import datetime, timedelta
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
    r"|(?<=\b0x)[0-9a-f]{6,})(?![0-9a-fA-F])"
    rf"|(?<!\d)(?P<date>\d{{4}}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{{4}}|\d\d?/\d\d?/\d\d"
    rf"|\b(?:{_NTH} (?:of )?)?{_MONTH}\b(?: +{_NTH})?(?:,? \d{{4}})?|\b{_DAY}\b)(?!\d)"
    r"|(?<!\d)(?P<clock>\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[AaPp][Mm]\b)?)"
    r"|(?<![\d.])(?P<epoch>\d{10}(?:\d{3}){0,3}(?:\.\d+)?)(?!\d)"
)
_SPELLINGS = ("%A", "%a", "%B", "%b", "%d", "%m", "%Y", "%y")
# Zones differ from each other by multiples of this.
_ZONE_MINUTES = 15


class Likeness:
    def __init__(self, stored: Iterable[bytes]) -> None:
        """`stored` is what the run starts from and is answered with."""
        self._typed, self._stored = "", list(stored)
        self._began = time.time()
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
        return all(a[0] == b[0] or (a.lastgroup == b.lastgroup and self._is_harmless(b)) for a, b in pairs)

    def _is_harmless(self, found: re.Match[str]) -> bool:
        text = found[0]
        if text not in self._verdicts:
            self._verdicts[text] = text not in self._typed and self._is_fresh(found.lastgroup, text)
        return self._verdicts[text]

    def _is_fresh(self, kind: str | None, text: str) -> bool:
        now = time.time()
        if kind == "id":
            return not any(text.encode() in each for each in self._stored)
        if kind == "epoch":
            return self._began - 60 <= int(text[:10]) <= now + 60
        if kind == "clock":
            minutes = range(int(self._began // 60) - 1, int(now // 60) + 2)
            return any((minute - int(text.partition(":")[2][:2])) % _ZONE_MINUTES == 0 for minute in minutes)
        words = {word.lstrip("0") for word in re.findall(r"\d+|[A-Z][a-z]+", text)}
        days = (datetime.now() + timedelta(days=away) for away in (-1, 0, 1))
        return any(words <= {day.strftime(spelling).lstrip("0") for spelling in _SPELLINGS} for day in days)


def _fits_around_masks(old: str, new: str) -> bool:
    """A redacted copy cannot say what stood under a mask."""
    first, *middle, last = old.split(MASK)
    at = len(first)
    for part in middle:
        if (at := new.find(part, at)) < 0:
            return False
        at += len(part)
    return new.startswith(first) and new.endswith(last) and at <= len(new) - len(last)

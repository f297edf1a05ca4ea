"""An age, such as `30d`, as the moment that it reaches back to."""

import re
import time
from datetime import timedelta
from typing import NamedTuple

from inspector.support.errors import InspectorError
from inspector.support.units import parse_duration

_CAPITAL_M = re.compile(r"([\d.]+)\s*M(?![A-Za-z])")


class Cutoff(NamedTuple):
    # In seconds since 1970.
    moment: float
    # Where the age may not mean what was meant.
    doubts: list[str]


def cutoff_of(age: str | timedelta) -> Cutoff:
    """Whoever uses it shows the moment as a date, so that a wrong unit is seen."""
    typed = "" if isinstance(age, timedelta) else str(age)
    seconds = age.total_seconds() if isinstance(age, timedelta) else parse_duration(typed)
    if seconds < 0:
        raise InspectorError("An age cannot be negative. Say how long ago, such as timedelta(days=30).")
    doubts = [
        f"'{match[0]}' was read as minutes. For months, write {match[1]}mo." for match in _CAPITAL_M.finditer(typed)
    ]
    return Cutoff(max(time.time() - seconds, 0), doubts)

"""Replacing what patterns match with placeholders, such as `[EMAIL#1]`, of which each value has its own."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import regex  # unlike `re`, it can time out

from inspector.analysis.secrets.detection import MASK
from inspector.analysis.secrets.personal import KINDS, Kind
from inspector.support.errors import InspectorError, did_you_mean

_LONGEST_PATTERN = 10_000
# A smaller number is a count, whatever it matches.
_SMALLEST_NUMBER = 10_000
_PATIENCE_SECONDS = 5
_CHARACTERS_A_SECOND = 200_000
# As in an error's repr, in JSON that is held as text, and in a URL.
_ESCAPE = re.compile(r"""\\{1,4}(?:([nrt'"/])|u([0-9a-fA-F]{4})|x([0-9a-fA-F]{2}))|%(40|2[089BbCc]|3[ADad])""")
_CONTROLS = {"n": "\n", "r": "\r", "t": "\t"}


class _Pattern(NamedTuple):
    typed: str
    label: str
    compiled: "regex.Pattern[str]"
    kind: Kind


class _Span(NamedTuple):
    start: int
    end: int
    # None for a text that is masked for another reason.
    pattern: _Pattern | None = None
    identity: str = ""


class Placeholders:
    """Of one export, so that a value has one placeholder in all its threads.

    Values are numbered in the order met, which says nothing of them. A hash would confirm a guess.
    """

    def __init__(self, typed: Sequence[str]) -> None:
        self._patterns = [pattern for each in dict.fromkeys(typed) for pattern in _patterns(each)]
        self._matched: set[str] = set()
        self._numbers: dict[str, dict[str, int]] = {}
        self._spellings: dict[str, dict[str, int]] = {}

    @property
    def count(self) -> int:
        return sum(map(len, self._numbers.values()))

    @property
    def other_kinds(self) -> list[str]:
        return [name for name in KINDS if all(each.typed != name for each in self._patterns)]

    def warnings(self) -> list[str]:
        """A regular expression that matched nothing may have been mistyped."""
        unmatched = (each.typed for each in self._patterns if each.typed not in (*self._matched, *KINDS))
        return [f"Nothing matched '{typed}'.{did_you_mean(typed, KINDS)}" for typed in unmatched]

    def masked(self, text: str, hidden: Iterable[str] = (), is_name: bool = False) -> str | None:
        """None if nothing matches. `hidden` texts are masked in the same pass, so that neither kind cuts up the other.

        Names, such as a map's keys, must stay distinct, so there two spellings of one value do not become one.
        """
        if not (spans := self._spans(text)):
            return None
        spans += (_Span(start, start + len(each)) for each in hidden for start in _places(each, text))
        parts: list[str] = []
        done = 0
        for span in sorted(spans, key=lambda span: (span.start, -span.end, span.pattern is not None)):
            if span.end > done:
                parts += (text[done : span.start], self._placeholder(span, text, is_name))
                done = span.end
        return "".join([*parts, text[done:]])

    def name(self, name: str) -> str:
        return self.masked(name, is_name=True) or name

    def number(self, number: object, is_name: bool = False) -> str | None:
        """The placeholder of an integer that matches as a whole."""
        if type(number) is not int or number < _SMALLEST_NUMBER:
            return None
        text = str(number)
        whole = (span for span in self._spans(text) if span[:2] == (0, len(text)))
        return next((self._placeholder(span, text, is_name) for span in whole), None)

    def _placeholder(self, span: _Span, text: str, is_name: bool) -> str:
        if span.pattern is None:
            return MASK
        numbers = self._numbers.setdefault(span.pattern.label, {})
        mark = f"{span.pattern.label}#{numbers.setdefault(span.identity, len(numbers) + 1)}"
        if not is_name:
            return f"[{mark}]"
        spellings = self._spellings.setdefault(mark, {})
        spelling = spellings.setdefault(text[span.start : span.end], len(spellings) + 1)
        return f"[{mark}]" if spelling == 1 else f"[{mark}~{spelling}]"

    def _spans(self, text: str) -> list[_Span]:
        if not _ESCAPE.search(text):
            return list(self._matches(text))
        plain, place_of = _unescaped(text)
        spans = [span._replace(start=place_of(span.start), end=place_of(span.end)) for span in self._matches(plain)]
        # What looked like an escape may be none, as in a Windows path.
        covered = bytearray(len(text))
        for span in spans:
            covered[span.start : span.end] = b"\1" * (span.end - span.start)
        return spans + [span for span in self._matches(text) if covered.find(1, span.start, span.end) < 0]

    def _matches(self, text: str) -> Iterator[_Span]:
        for pattern in self._patterns:
            if pattern.kind.sign and not pattern.kind.sign.search(text):
                continue
            try:
                found = list(
                    pattern.compiled.finditer(text, timeout=_PATIENCE_SECONDS + len(text) / _CHARACTERS_A_SECOND)
                )
            except TimeoutError:
                raise InspectorError(
                    f"'{pattern.typed}' takes too long on a text of {len(text):,} characters, so nothing was written. "
                    "Take out repeats inside repeats, such as (a+)+."
                ) from None
            for match in found:
                if match[0] and (identity := pattern.kind.identity(match[0])) is not None:
                    self._matched.add(pattern.typed)
                    yield _Span(*match.span(), pattern, identity)


def _patterns(typed: str) -> list[_Pattern]:
    names = [name.strip().lower().removesuffix("s").replace("e-mail", "email") for name in typed.split(",")]
    if all(name in KINDS for name in names):
        return [_compiled(name, name.upper(), KINDS[name]) for name in names]
    if not 0 < len(typed) <= _LONGEST_PATTERN:
        raise InspectorError(
            f"Give email, phone, card, or a regular expression of 1 to {_LONGEST_PATTERN:,} characters to redact."
        )
    return [_compiled(typed, "TEXT", Kind(typed, str))]


def _compiled(typed: str, label: str, kind: Kind) -> _Pattern:
    try:
        return _Pattern(typed, label, regex.compile(kind.pattern, regex.MULTILINE), kind)
    except (regex.error, RecursionError, OverflowError) as error:
        raise InspectorError(f"'{typed}' is not a regular expression: {error}. Escape the sign with \\.") from None


def _places(part: str, text: str) -> Iterator[int]:
    start = text.find(part) if part else -1
    while start >= 0:
        yield start
        start = text.find(part, start + len(part))


def _unescaped(text: str) -> tuple[str, Callable[[int], int]]:
    """With a way from a place in that text to the same place in this one."""
    places, shifts = [0], [0]

    def character(escape: re.Match[str]) -> str:
        places.append(escape.start() - shifts[-1] + 1)
        shifts.append(shifts[-1] + len(escape[0]) - 1)
        sign, *codes = escape.groups()
        return _CONTROLS.get(sign, sign) if sign else chr(int(next(filter(None, codes)), 16))

    return _ESCAPE.sub(character, text), lambda place: place + shifts[bisect_right(places, place) - 1]

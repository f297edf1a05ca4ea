"""What email addresses, phone numbers and card numbers look like inside a text."""

import re
from collections.abc import Callable
from typing import NamedTuple

# These scripts put no space between words, so their letters would run into an address.
_LETTER = r"[\w--[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}]]"
_LOCAL = rf"[{_LETTER}.%+\-]"
_EMAIL = (
    rf"(?<!{_LOCAL})[.%+\-]*+\K{_LOCAL}{{1,200}}+(?:['’]{_LOCAL}{{1,64}}+)?[@＠](?:[{_LETTER}\-]{{1,63}}+\.){{1,10}}"
)
_EMAIL += rf"(?:xn--[a-z0-9\-]++|[{_LETTER}--[\d_]]{{2,63}}+)"
# A number stands alone: it is no part of a UUID, a hash, a word or a decimal.
_NOT_IN_A_UUID = r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}(*SKIP)(*FAIL)|"
_START, _END = r"(?<![A-Za-z\d])(?<!\d\.)", r"(?![A-Za-z\d]|\.\d)"
_SPACE = r"[ \u00a0\u202f\-\u2010-\u2013]"
_GAP = rf"[{_SPACE}./]"
_PHONES = (
    # With a country code.
    rf"\+\ ?[1-9](?:(?:{_GAP}|\ ?\(|\){_GAP}?)?\d){{7,14}}",
    # North American.
    rf"(?:1{_GAP}?)?(?:\(\d{{3}}\){_GAP}?|[2-9]\d\d{_GAP}?)\d{{3}}{_GAP}?\d{{4}}",
    # With a trunk prefix, as in most other countries. What starts as a date does is left out.
    rf"(?!0\d{_GAP}\d\d{_GAP}\d{{4}}\b|0\d[/.\-]\d\d[/.\-]\d\d[ T])(?<!\d[:\-/])"
    rf"(?:\(0\d{{1,4}}\){_GAP}?\d|0\d)(?:{_GAP}?\d){{6,12}}",
    # A Chinese mobile.
    rf"1[3-9]\d{_SPACE}?\d{{4}}{_SPACE}?\d{{4}}",
)
_CARD_GROUPS = rf"(?P<gap>{_SPACE}|\.)(?:\d{{4}}(?P=gap)\d{{4}}(?P=gap)\d{{4}}|\d{{6}}(?P=gap)\d{{4,5}})"
_CARD = rf"[2-6]\d{{3}}(?:\d{{9,15}}|{_CARD_GROUPS})"
_MANY_DIGITS = re.compile(r"\d[\d\W]{7}")
_FEWEST_PHONE_DIGITS = 9


class Kind(NamedTuple):
    # For the package `regex`.
    pattern: str
    # What is equal for two spellings of one value. None if the match is no such value after all.
    identity: Callable[[str], str | None]
    # Far quicker, and found in every text that has a match.
    sign: re.Pattern[str] | None = None


def _digits(text: str) -> str:
    return "".join(str(int(digit)) for digit in re.findall(r"\d", text))


def _phone(text: str) -> str | None:
    digits = _digits(text.replace("(0)", ""))
    if len(digits) < _FEWEST_PHONE_DIGITS and not text.startswith("+"):
        return None
    return digits[1:] if len(digits) == 11 and digits[0] == "1" else digits


def _card(text: str) -> str | None:
    """Luhn's check digit must be right, unless the number is written in a card's groups."""
    digits = _digits(text)
    total = sum(sum(divmod(int(digit) * (1 + place % 2), 10)) for place, digit in enumerate(reversed(digits)))
    return digits if total % 10 == 0 or len(digits) < len(text) else None


KINDS = {
    "email": Kind(f"(?V1){_EMAIL}", str.casefold, re.compile("[@＠]")),
    "card": Kind(f"(?V1){_NOT_IN_A_UUID}{_START}{_CARD}{_END}", _card, _MANY_DIGITS),
    "phone": Kind(f"(?V1){_NOT_IN_A_UUID}{_START}(?:{'|'.join(_PHONES)}){_END}", _phone, _MANY_DIGITS),
}

"""Plain data cut down to a number of bytes, with a mark wherever something is left out."""

import json
import re
from typing import Any

import msgspec

# Characters of a text, parts of a list or an object, and levels. The first of these that fits is used.
_LIMITS = (
    (20_000, 500, 40),
    (4000, 100, 20),
    (1000, 40, 12),
    (400, 20, 10),
    (200, 10, 8),
    (120, 5, 6),
    (80, 3, 4),
    (60, 2, 2),
    (40, 1, 1),
)
_FIELDS_OF_A_RECORD = 16
_LONGEST_KEY = 200
# Controls, and characters that a person who reads over the assistant's shoulder would not see.
_UNSEEN = re.compile("[\x7f-\x9f\u200b-\u200f\u2028-\u202e\u2060-\u2069\ufeff\U000e0000-\U000e007f]")
_MESSAGE = re.compile(r"langchain_core\.messages\.")
_encode = msgspec.json.encode


def encoded(value: Any) -> str:
    try:
        text = _encode(value).decode()
    except UnicodeEncodeError:  # half of a surrogate pair
        text = json.dumps(value, separators=(",", ":"))
    return (
        text
        if text.isprintable()
        else _UNSEEN.sub(lambda match: json.dumps(match[0])[1:-1].replace("\x7f", r"\u007f"), text)
    )


def size_of(value: Any) -> int:
    return len(encoded(value).encode())


def shortened(value: Any, most: int) -> Any:
    for characters, parts, levels in _LIMITS:
        try:
            shown = _Cutter(min(characters, most), parts, most).cut(value, levels)
        except _TooLarge:
            continue
        if size_of(shown) <= most:
            return shown
    return "…[too large to show]"


class _TooLarge(Exception):
    pass


class _Cutter:
    def __init__(self, characters: int, parts: int, room: int) -> None:
        self._characters, self._parts, self._room = characters, parts, room

    def cut(self, value: Any, levels: int) -> Any:
        self._room -= min(len(value), self._characters) if isinstance(value, str) else 1
        if self._room < 0:
            raise _TooLarge
        if isinstance(value, str):
            return _cut_text(value, self._characters)
        if not isinstance(value, list | dict) or not value:
            return value
        if not levels:
            return f"…[{len(value):,} {'items' if isinstance(value, list) else 'keys'}]"
        return self._list(value, levels - 1) if isinstance(value, list) else self._object(value, levels - 1)

    def _list(self, items: list[Any], levels: int) -> list[Any]:
        """The end of a list is its newest part, so more of that is kept."""
        if len(items) <= self._parts + 1:
            return [self.cut(item, levels) for item in items]
        first = self._parts // 3
        end = len(items) - self._parts + first
        gap = f"…[items {first} to {end - 1} of {len(items)}]"
        return [*(self.cut(item, levels) for item in items[:first]), gap, *(self.cut(i, levels) for i in items[end:])]

    def _object(self, fields: dict[str, Any], levels: int) -> dict[str, Any]:
        if _MESSAGE.match(str(fields.get("$type", ""))):  # most of a message's fields are empty
            fields = {k: v for k, v in fields.items() if k == "content" or (k != "$type" and v not in (None, [], {}))}
        shown: dict[str, Any] = {}
        for name, part in fields.items():
            if len(shown) == max(self._parts, _FIELDS_OF_A_RECORD):
                break
            shown.setdefault(_cut_text(name, _LONGEST_KEY), self.cut(part, levels))
        return shown | ({"…": f"{len(fields) - len(shown):,} more keys"} if len(shown) < len(fields) else {})


def _cut_text(text: str, most: int) -> str:
    if len(text) <= most + 20:
        return text
    gap = f"…[{len(text) - most:,} more characters]"
    return gap + text[-most:] if text.startswith("Traceback (") else text[:most] + gap  # its cause comes last

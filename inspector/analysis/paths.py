"""Paths into a state, such as `messages[3].content` or `files["/a.md"]`."""

import json
import re
from collections.abc import Mapping
from typing import TypeAlias

from inspector.codec.value import Built, Fields, Items, Value
from inspector.support.errors import InspectorError, did_you_mean, listing
from inspector.support.units import count

Path: TypeAlias = tuple[str | int, ...]

_BARE_KEY = re.compile(r"[\w$][\w$:@/+-]*")
_PART = re.compile(
    r"""\.?\[\s*(?: (?P<index>-?[0-9]{1,18}) | (?P<every>\*)
                 | (?P<double>"(?:[^"\\]|\\.)*") | '(?P<single>(?:[^'\\]|\\.)*)' )\s*\]
        | (?:^\.?|\.) (?P<bare>[^.\[\]]+)""",
    re.VERBOSE | re.DOTALL,
)


def format_path(path: Path) -> str:
    parts = []
    for part in path:
        if isinstance(part, int):
            parts.append(f"[{part}]")
        elif _BARE_KEY.fullmatch(part) and (parts or part != "$"):  # a leading `$` is JSONPath's root
            parts.append(f".{part}")
        else:
            parts.append(f"[{json.dumps(part, ensure_ascii=False)}]")
    return "".join(parts).removeprefix(".")


def parse_path(typed: str) -> Path:
    """Also takes what jq and JSONPath users type: `.a.b`, `$.a['b']`, `a.0` and `a[-1]`."""
    text = re.sub(r"^\$(?=[.\[])", "", typed.strip())
    path: list[str | int] = []
    position = 0
    while position < len(text) and text != ".":
        match = _PART.match(text, position)
        try:
            if match is None:
                raise ValueError
            if match["index"]:
                path.append(int(match["index"]))
            elif match["double"]:
                path.append(json.loads(match["double"], strict=False))
            else:
                path.append(match["bare"] or match["every"] or re.sub(r"\\(.)", r"\1", match["single"]))
        except ValueError:
            raise InspectorError(
                f"The path '{typed}' cannot be read from character {position + 1} on. "
                'Write it like messages[3].content, and quote unusual keys: files["/a.md"].'
            ) from None
        position = match.end()
    return tuple(path)


def value_at(values: Mapping[str, Value], path: Path) -> tuple[Value, Path]:
    """The value, and its path in the standard form. Raises with what is there instead."""
    value: Value = Built(Fields(dict(values)))
    walked: Path = ()
    for part in path:
        where = format_path(walked) or "the state"
        shape = value.shape
        if isinstance(shape, Items):
            index = int(part) if re.fullmatch(r"-?[0-9]{1,18}", str(part)) else None
            if index is None or not -len(shape.items) <= index < len(shape.items):
                advice = f" Use an index from 0 to {len(shape.items) - 1}." if shape.items else ""
                raise InspectorError(
                    f"There is no [{part}] in {where}, a list of {count(len(shape.items), 'item')}.{advice}"
                )
            value, walked = shape.items[index], (*walked, index % len(shape.items))
        elif isinstance(shape, Fields):
            if str(part) not in shape.fields:
                known = f" It has {listing(list(shape.fields), 8)}." if shape.fields else " It is empty at this step."
                raise InspectorError(
                    f"There is no '{part}' in {where}.{did_you_mean(str(part), shape.fields) or known}"
                )
            value, walked = shape.fields[str(part)], (*walked, str(part))
        else:
            raise InspectorError(f"There is no '{part}' in {where}, which has no parts. End the path there.")
    return value, walked

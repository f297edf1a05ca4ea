"""Paths into a state, such as `messages[3].content` or `files["/a.md"]`."""

import json
import re
from typing import TypeAlias

from inspector.support.errors import InspectorError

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

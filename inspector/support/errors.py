"""The one error that users are meant to see."""

import re
from collections.abc import Iterable, Sequence
from itertools import pairwise

_MOST_CANDIDATES = 20_000


class InspectorError(Exception):
    """Bad input. The message names the cause and the fix."""


def listing(names: Sequence[str], most: int = 5) -> str:
    """Quote the first few names and count the rest."""
    shown = ", ".join(f"'{name}'" for name in names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"


def did_you_mean(typed: str, known: Iterable[str]) -> str:
    """A sentence offering near matches, with a leading space, or nothing if none is near."""
    import difflib
    import itertools

    candidates = [name for name in itertools.islice(known, _MOST_CANDIDATES) if len(name) < 200]
    containing = [name for name in candidates if typed and typed.casefold() in name.casefold()]
    near = containing[:3] or difflib.get_close_matches(typed[:200], candidates, n=3)
    return f" Did you mean {listing(near)}?" if near else ""


def without_passwords(message: str, typed: Sequence[str]) -> str:
    """A message may quote what was typed, and a URL in the wrong place, or of another kind, still has its password."""
    for text in typed:
        for password in re.findall(r"(?::/+|^(?![^@]*:/))[^:/]*:(.+)@", text, re.DOTALL):
            for spelled in (password, re.sub("/+", "/", password)):  # as a path, too
                message = message.replace(f":{spelled}@", ":***@")
        for before, password in re.findall(r"(password\s*=\s*)('[^']*'|[^\s&]+)", text, re.IGNORECASE):
            message = message.replace(before + password, f"{before}***")
    for flag, text in pairwise(["", *typed]):  # a header's value may be a key
        header = text if flag in ("--header", "-H") else text.partition("--header=")[2]
        if len(value := re.sub(r"^[^:=]*[:=]\s*", "", header).strip()) > 3:
            message = message.replace(value, "***")
    return message

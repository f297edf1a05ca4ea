"""Finding the credentials that a thread holds."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from inspector.analysis.provenance.appearances import Leaf, first_appearances
from inspector.codec.value import Opaque, Scalar
from inspector.history.thread import Thread
from inspector.inprocess.credentials import (
    MASK,
    PLACEHOLDER,
    SCHEME,
    SHAPES,
    could_be_one,
    credential_name,
    masked,
    secrets_in_text,
)

__all__ = ["MASK", "Secret", "masked", "may_hold_a_secret", "secrets_in", "secrets_in_text"]

_NEEDLES = [word for _, needles, _ in SHAPES for word in needles]
_RAREST_FIRST = b"JKzxSVBPREYTIAbyorae "


def _ending_in(anchor: bytes) -> re.Pattern[bytes]:
    """A pattern that starts with one uncommon byte is scanned for much faster than each of its words would be."""
    words = [word for word in _NEEDLES if word.endswith(anchor)]
    # One look at the two bytes before it rules out most places, before the words are tried in turn.
    before = b"".join(b"[%b]" % re.escape(bytes({word[place] for word in words})) for place in (-3, -2))
    return re.compile(b"%b(?<=%b.)(?:%b)" % (anchor, before, b"|".join(b"(?<=%b)" % word for word in words)))


_ANCHORED = [_ending_in(b"_"), _ending_in(b"-")]
# Each word behind its rarest byte, since looking for one byte is nearly free.
_UNANCHORED = [(min(word, key=_RAREST_FIRST.find), word) for word in _NEEDLES if not word.endswith((b"_", b"-", b"/"))]
_LOWER_WORDS = (b"secret", b"passw", b"passphrase", b"credential", b"authorization")
_LOWER_NEEDLES = [(min(word, key=b"zwhdpcsaeilnortu".find), word) for word in _LOWER_WORDS]
_LOWER_PATTERN = re.compile(rb"k(?:ey|(?<=tok)en(?![s_]))")
_URL_PATTERN = re.compile(rb"://[^\s/@]{3,300}@")
_LABEL = re.compile(r"[\w.-]+(?: [\w.-]+){0,2}")
_ONE_WORD = re.compile(rf"{SCHEME}[!-~]+", re.IGNORECASE)
_KEY_LIKE = re.compile(rf"{SCHEME}[\w.~+/=-]+", re.IGNORECASE)
_CHANGE_OF_KIND = re.compile(r"[a-z](?=[A-Z\d])|[A-Z](?=\d)|\d(?=[A-Za-z])")


class Secret(NamedTuple):
    kind: str
    text: str
    leaf: Leaf


def may_hold_a_secret(stored: bytes) -> bool:
    """Quick, and never wrong in saying no."""
    lowered = stored.lower()
    for text, needles in ((lowered, _LOWER_NEEDLES), (stored, _UNANCHORED)):
        for rare, word in needles:
            # Unlike `in`, `find` does not first try the word as a number, which costs an exception.
            if rare in text and text.find(word) >= 0:
                return True
    for pattern in _ANCHORED:
        if pattern.search(stored):
            return True
    return bool(_LOWER_PATTERN.search(lowered) or (ord("@") in stored and _URL_PATTERN.search(stored)))


def secrets_in(thread: Thread) -> Iterator[Secret]:
    """Each distinct secret where it first appears, and again if it is also in the metadata."""
    seen: set[tuple[str, bool]] = set()
    for leaf in first_appearances(thread, may_hold_a_secret):
        for kind, text in _secrets_at(leaf):
            if (text, leaf.where == "metadata") not in seen:
                seen.add((text, leaf.where == "metadata"))
                yield Secret(kind, text, leaf)


def _secrets_at(leaf: Leaf) -> Iterator[tuple[str, str]]:
    shape, name = leaf.value.open(), str(leaf.path[-1]) if leaf.path else ""
    yield from secrets_in_text(name)
    if isinstance(shape, Opaque) and shape.type_name in ("bytes", "pickle"):
        text = str(shape.data, "latin-1")
    elif isinstance(shape, Scalar) and isinstance(shape.value, str):
        text = shape.value
    else:
        return
    found = list(secrets_in_text(text))
    yield from found
    if found or text in ("", MASK) or (isinstance(shape, Opaque) and not (text.isascii() and text.isprintable())):
        return
    if (shape.type_name or "").endswith(".SecretStr"):
        yield "a SecretStr, which is stored in clear", text
        return
    name = credential_name(leaf.path) or _credential_label(leaf, text)
    if name and could_be_one(name.lower(), text) and not PLACEHOLDER.fullmatch(text[:200]):
        yield f"a value named '{name}'", text


def _credential_label(leaf: Leaf, text: str) -> str:
    """A label is weaker evidence than a field's name, so the text must look the part.

    Any two texts may stand in a list, such as a column and its type, so there the second must also look random.
    """
    name = next((label for label in leaf.labels if _LABEL.fullmatch(label) and credential_name((label,))), "")
    if name and isinstance(leaf.path[-1], int):
        return name if _KEY_LIKE.fullmatch(text) and len(_CHANGE_OF_KIND.findall(text[:200])) >= 3 else ""
    return name if name and _ONE_WORD.fullmatch(text) else ""

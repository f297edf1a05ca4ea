"""Finding the credentials that a thread holds."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import TYPE_CHECKING, NamedTuple

from inspector.analysis.provenance.appearances import Leaf, first_appearances, leaves, with_its_task
from inspector.analysis.provenance.recorded import RecordedValues
from inspector.codec.value import Opaque, Scalar
from inspector.history.thread import Thread
from inspector.inprocess.cookies import SESSION_NAMES, is_session, looks_random, sessions_in_header
from inspector.inprocess.credentials import (
    COOKIE,
    MASK,
    PLACEHOLDER,
    SCHEME,
    SHAPES,
    could_be_one,
    credential_name,
    masked,
    secrets_in_argument,
    secrets_in_text,
)
from inspector.store.long_term import MemoryItem
from inspector.support.keys import Key

if TYPE_CHECKING:
    from inspector.store.sqlite.recording import Recording

__all__ = ["MASK", "Secret", "masked", "may_hold_a_secret", "recorded_suspects", "secrets_in", "secrets_in_text"]

_NEEDLES = [*(word for _, needles, _ in SHAPES for word in needles), b"PWD=", b"connect.sid"]
_RAREST_FIRST = b"=JKzxSVBPREYTIA.byorae "


def _ending_in(anchor: bytes) -> bytes:
    """A pattern that starts with one uncommon byte is scanned for much faster than each of its words would be."""
    return b"|".join(b"(?<=%b)" % word for word in _NEEDLES if word.endswith(anchor))


def _bytes_at(place: int, anchor: bytes) -> bytes:
    """One look at the bytes before the anchor rules out most places, before the words are tried in turn."""
    return re.escape(bytes({word[place] for word in _NEEDLES if word.endswith(anchor)}))


# Those with no credential's word in them. The last dash follows a dash, a space, a quote or a short text's header.
_FLAGS, _BEFORE_A_FLAG = rb"(?:pwd|pass|auth|jwt|u(?:ser)?)(?![a-z])", rb"\- \"'\xa2\x00"
_ANCHORED = [
    re.compile(b"_(?<=[%b][%b].)(?:%b)" % (_bytes_at(-3, b"_"), _bytes_at(-2, b"_"), _ending_in(b"_"))),
    re.compile(b"-(?<=[%b%b].)(?:%b|%b)" % (_bytes_at(-2, b"-"), _BEFORE_A_FLAG, _ending_in(b"-"), _FLAGS)),
]
# Each word behind its rarest byte, since looking for one byte is nearly free.
_UNANCHORED = [
    (next(byte for byte in _RAREST_FIRST if byte in word), word)
    for word in _NEEDLES
    if not word.endswith((b"_", b"-", b"/"))
]
_LOWER_WORDS = (b"secret", b"credential", b"authorization")
_LOWER_NEEDLES = [(min(word, key=b"zwhdpcsaeilnortu".find), word) for word in _LOWER_WORDS]
# One pass serves the words that have `ss` in them.
_DOUBLE_S = re.compile(rb"ss(?:w|phrase|(?<=sess)(?:id|ionid|(?<=laravel_sess)ion))")
_LOWER_PATTERN = re.compile(rb"k(?:ey|(?<=tok)en(?![s_])|(?<=cook)ie)")
_URL_PATTERN = re.compile(rb"://[^\s/@]{3,300}@")
_LABEL = re.compile(r"[\w.-]+(?: [\w.-]+){0,2}")
_ONE_WORD = re.compile(rf"{SCHEME}[!-~]+", re.IGNORECASE)
_KEY_LIKE = re.compile(rf"{SCHEME}[\w.~+/=-]+", re.IGNORECASE)
_SCHEMA_PARTS = frozenset({"properties", "required", "$defs"})
_COOKIES = re.compile(r"cookie(?:s|[_ -]?jar|[_ -]?header)?$", re.IGNORECASE)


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
    if _LOWER_PATTERN.search(lowered) or _DOUBLE_S.search(lowered):
        return True
    return bool(ord("@") in stored and _URL_PATTERN.search(stored))


def secrets_in(thread: Thread | None, recorded: RecordedValues | None = None) -> Iterator[Secret]:
    """Each distinct secret where it first appears, and again if it is also in the metadata."""
    seen: set[tuple[str, bool]] = set()
    saved = first_appearances(thread, may_hold_a_secret) if thread else ()
    roots = chain(recorded.roots(), recorded.command()) if recorded else ()
    for secret in _secrets_among(chain(saved, _leaves_of(roots))):
        if (mark := (secret.text, secret.leaf.where == "metadata")) not in seen:
            seen.add(mark)
            yield secret._replace(leaf=with_its_task(thread, secret.leaf)) if thread else secret


def recorded_suspects(recording: "Recording", only: list[str] | None) -> Iterator[tuple[str, str | None, int]]:
    """Each thread, a place in the recording's own tables that holds a secret, and how many of its rows are damaged.

    Tools and settings nearly always pass the quick screen, so values are looked into, and once for all the threads.
    """
    clean: set[int] = set()
    in_command: list[Secret] | None = None
    for thread_id in recording.thread_ids() if only is None else only:
        recorded = RecordedValues(recording, thread_id, None)
        if in_command is None and recorded.rows.invocations:
            in_command = list(_secrets_among(_leaves_of(recorded.command())))
        found = list(_secrets_among(_leaves_of(recorded.roots(but=clean))))
        clean.update(() if found or recorded.skipped else recorded.ids)
        yield thread_id, next((secret.leaf.where for secret in (*found, *(in_command or ()))), None), recorded.skipped


def secrets_of_item(item: MemoryItem) -> Iterator[Secret]:
    """Its key names its value, as a field's name does. So each path starts with the key."""
    root = Leaf(Key("", "", ""), "store", (item.key,), item.value)
    names = " ".join((*item.namespace, item.key))
    if may_hold_a_secret(names.encode(errors="replace")):
        yield from (Secret(kind, text, root) for kind, text in secrets_in_text(names))
    for leaf in leaves(root, may_hold_a_secret):
        labels = (*leaf.labels, item.key) if leaf.path[1:] == ("value",) else leaf.labels
        yield from _secrets_among([leaf._replace(labels=labels)])


def _leaves_of(roots: Iterable[Leaf]) -> Iterator[Leaf]:
    return (leaf for root in roots for leaf in leaves(root, may_hold_a_secret))


def _secrets_among(found: Iterable[Leaf]) -> Iterator[Secret]:
    return (Secret(kind, text, leaf) for leaf in found for kind, text in _secrets_at(leaf))


def _secrets_at(leaf: Leaf) -> Iterator[tuple[str, str]]:
    shape, name = leaf.value.open(), str(leaf.path[-1]) if leaf.path else ""
    yield from secrets_in_text(name)
    if isinstance(shape, Opaque) and shape.type_name == "bytes":
        text = str(shape.data, "latin-1")
    elif isinstance(shape, Scalar) and isinstance(shape.value, str):
        text = shape.value
    else:
        return
    flag = next((label for label in leaf.labels if label.startswith("-")), "")
    found = [*secrets_in_text(text), *((COOKIE, value) for value in _sessions_at(leaf, text))]
    found += secrets_in_argument(flag, text) if flag else ()
    yield from found
    if found or text in ("", MASK) or (isinstance(shape, Opaque) and not (text.isascii() and text.isprintable())):
        return
    if (shape.type_name or "").endswith(".SecretStr"):
        yield "a SecretStr, which is stored in clear", text
        return
    if leaf.where in ("tools", "parameters") and not _SCHEMA_PARTS.isdisjoint(leaf.path):
        return  # there, `password` names an argument
    name = credential_name(leaf.path) or ("" if flag else _credential_label(leaf, text))
    if name and could_be_one(name.lower(), text) and not PLACEHOLDER.fullmatch(text[:200]):
        yield f"a value named '{name}'", text


def _sessions_at(leaf: Leaf, text: str) -> Iterator[str]:
    """In a header, or in a jar: a map of names to values, or a list of records or pairs."""
    names = [part for part in leaf.path[-3:] if isinstance(part, str)]
    own = [*leaf.labels] or names[-1:]
    is_cookie = any(_COOKIES.search(name) for name in (*names, *leaf.labels))
    found = list(sessions_in_header(text)) if is_cookie else []
    is_header = "=" in text.rstrip("=") and any(_COOKIES.search(name) for name in own)
    if not is_header and any((is_cookie or name in SESSION_NAMES) and is_session(name, text) for name in own):
        found = [text]
    return (value for value in found if not PLACEHOLDER.fullmatch(value))


def _credential_label(leaf: Leaf, text: str) -> str:
    """A label is weaker evidence than a field's name, so the text must look the part.

    Any two texts may stand in a list, such as a column and its type, so there the second must also look random.
    """
    name = next((label for label in leaf.labels if _LABEL.fullmatch(label) and credential_name((label,))), "")
    if name and isinstance(leaf.path[-1], int):
        return name if _KEY_LIKE.fullmatch(text) and looks_random(text) else ""
    return name if name and _ONE_WORD.fullmatch(text) else ""

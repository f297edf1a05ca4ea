"""Recognising a credential in a text, or by its field's name. The recorder and the doctor share these rules."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache

from .cookies import looks_random, sessions_in_text

COOKIE = "a session cookie"
MASK = "[REDACTED]"
_EDGE = r"(?<![A-Za-z0-9])"
_MIXED = r"(?=[\w.~+/=-]*\d)"
# Each shape: its name, bytes that it cannot be without, and its pattern. A group `secret` is the part to hide.
SHAPES = (
    (
        "an API key",
        (b"sk-",),
        rf"{_EDGE}sk-(?=[\w-]*[0-9A-Z])(?![a-z0-9]{{0,12}}(?:-[a-z0-9]{{0,12}}){{4,}}(?![\w-]))[\w-]{{20,}}",
    ),
    ("a Stripe key", (b"k_live_", b"k_test_"), rf"{_EDGE}[sr]k_(?:live|test)_[A-Za-z0-9]{{16,}}"),
    ("an AWS access key", (b"AKIA", b"ASIA"), r"(?<![A-Za-z0-9+/])A[KS]IA[A-Z0-9]{16}(?![A-Za-z0-9+/])"),
    (
        "a GitHub token",
        (b"ghp_", b"gho_", b"ghs_", b"ghu_", b"_pat_"),
        rf"{_EDGE}(?:gh[posu]_[A-Za-z0-9]{{30,}}|github_pat_\w{{40,}})",
    ),
    ("a GitLab token", (b"glpat-",), rf"{_EDGE}glpat-[\w-]{{20,}}"),
    ("a Slack token", (b"xox",), rf"{_EDGE}xox[abeprs]-[A-Za-z0-9-]{{16,}}"),
    ("a Google API key", (b"AIza",), r"(?<![\w+/-])AIza[\w-]{35}(?![\w+/-])"),
    (
        "an API key",
        (b"hf_", b"gsk_", b"lsv2_", b"tvly-"),
        rf"{_EDGE}(?:hf_[A-Za-z0-9]{{30,}}|gsk_[A-Za-z0-9]{{30,}}|lsv2_\w{{30,}}|tvly-[\w-]{{24,}})",
    ),
    ("a JSON web token", (b"eyJ",), rf"{_EDGE}eyJ[\w-]{{8,}}\.eyJ[\w-]{{8,}}\.[\w-]{{8,}}"),
    (
        "a private key",
        (b"PRIVATE KEY",),
        r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----(?P<secret>(?:[A-Za-z0-9+/=\s:,\\]|-(?!-)){32,})",
    ),
    ("a bearer token", (b"Bearer ", b"bearer "), rf"\b[Bb]earer (?P<secret>{_MIXED}[\w.~+/-]{{16,}}=*)"),
    ("a password in a URL", (b"://",), r"(?<=[a-z0-9])://[^\s/:@]{0,100}:(?P<secret>[^\s/@]{3,200})@"),
)
_WORDS = (
    r"api[_ -]?key|(?:access|secret|private|signing|encryption|license|subscription)[_-]?key"
    r"|secret|password|passwd|passphrase|credentials?|authorization|token"
)
_ANY_WORD = re.compile(_WORDS, re.IGNORECASE)
_SECRET_NAME = re.compile(rf"(?:{_WORDS})$", re.IGNORECASE)
# These end like a credential's name, and are a cursor, a piece of text or a flag.
_INNOCENT_NAME = re.compile(
    r"(?:page|next|continuation|cursor|sync|resume|idempotency|cancel\w*|eos|bos|pad|unk|stop|last|first|per|max|min)"
    r"[_-]?token$|^(?:is|has|use|needs?)[_A-Z]",
    re.IGNORECASE,
)
_ASSIGNED = re.compile(
    rf"""(?P<name>{_WORDS})\\?["']?\s?[=:]\s?\\?["']?(?P<secret>{_MIXED}[\w.~+/=-][^\s"'&,;\\<>(){{}}]{{7,}})""",
    re.IGNORECASE,
)
_QUOTED = re.compile(
    rf"""(?P<name>{_WORDS})\\?["']?\s?[=:]\s?(?P<quote>\\?["'])(?![\s),;])"""
    r"(?P<secret>(?:(?!(?P=quote))(?:\\.|[^\\\n])){4,200})(?P=quote)",
    re.IGNORECASE,
)
_BASIC = re.compile(r"""(?P<name>authorization)\\?["']?\s?[=:]\s?basic (?P<secret>[\w+/]{8,}=*)""", re.IGNORECASE)
_SCHEMED = re.compile(
    r"""(?P<name>authorization)\\?["']?\s?[=:]\s?(?:bearer|token|api-?key|key|bot) (?P<secret>[\w.~+/:-]{8,}=*)""",
    re.IGNORECASE,
)
# A flag or a variable and the word after it, in a command line or in a printed list of arguments.
_ARGUMENT = re.compile(
    r"""(?<![\w-])(?P<name>--?[A-Za-z][\w-]{0,60}|[A-Z][A-Z0-9_]{1,60}(?==))(?=(?P<gap>=| +|\\?["'],\s*)"""
    r"""(?:(?P<quote>\\?["'])(?P<quoted>[^\n"']{1,4096}?)(?P=quote)|(?P<bare>[^\s"'`;&|\\,)]{1,4096})))"""
)
_MAY_HAVE_ARGUMENTS = re.compile(r"-(?:key|pwd|pass|auth|jwt|u)|KEY=|PWD=")
_HEADER_FLAGS = ("-H", "--header")
_USER_FLAGS = ("-u", "--user")
# Not a URL, nor the file that `python -u` runs.
_LOGIN = re.compile(r"[\w.@+-]{2,}:(?!//)")
# A switch, which takes no value, or a key that opens nothing.
_INNOCENT_ARGUMENT = re.compile(
    r"-*(?:no|ask|with|without|use|show|skip|prompt|print|require|reset)[_-]"
    r"|.*(?:public|publishable|sort|partition|primary|cache|idempotency|object|s3|routing|project)[_-]key$",
    re.IGNORECASE,
)
_VAGUE_ARGUMENT = re.compile(r"(?:^-*secret|key|auth|credentials?)$", re.IGNORECASE)
# A file, a variable, code, another flag, or what a usage line shows.
_NOT_A_VALUE = re.compile(
    r"(?:[/~@<{\[%-]|\.\.?/|\$[({]|id=|os\.).*|[\w.]+[(\[].*|.*\.(?:json|pem|key|crt|txt|ya?ml|env|csv|p12)|[A-Z_]+"
)
_WORD = re.compile(r"[A-Za-z][a-z-]*[.:?!]?")
_COLLECTION_NAME = re.compile(r"(?:api[_ -]?key|secret|password)s$", re.IGNORECASE)
# Code that fetches a credential, as in `settings.API_KEY_V2`.
_ATTRIBUTE = re.compile(r"[a-z_]+(?:\.[a-z_]+)*\.(?:[A-Z]+(?:_[A-Z0-9]+)+|[a-z]+(?:_[a-z0-9]+)+)")
PLACEHOLDER = re.compile(
    r"[*x•.]+|.*(?:\*\*\*|\.\.\.|redacted|your[_ -]).*|<.*>|\[.*\]|\$?\{.*\}|(?-i:\$[A-Z][A-Z0-9_]*|\$[a-z_]+)"
    r"|none|null|true|false|required|unknown|pass(?:word)?|string|same-origin"
    r"|(?:\w+ ){0,3}(?:must|should|is required|is too|is invalid)\b.*",
    re.IGNORECASE | re.DOTALL,
)
_COMPILED = [
    (kind, [needle.decode() for needle in needles], re.compile(pattern, re.ASCII)) for kind, needles, pattern in SHAPES
]
SCHEME = "(?:(?:basic|bearer|token) )?"


def secrets_in_text(text: str) -> Iterator[tuple[str, str]]:
    """Each as its kind and its text."""
    for kind, needles, pattern in _COMPILED:
        for match in pattern.finditer(text) if any(needle in text for needle in needles) else ():
            if not PLACEHOLDER.fullmatch(secret := (match.groupdict().get("secret") or match[0]).strip()):
                yield kind, secret
    for match in _assignments(text) if "=" in text or ":" in text else ():
        name = re.split(r"[^\w-]", text[max(match.start() - 20, 0) : match.end("name")])[-1]
        if not _INNOCENT_NAME.search(name) and not PLACEHOLDER.fullmatch(match["secret"]):
            yield f"a value given as '{match['name']}'", match["secret"]
    yield from ((COOKIE, value) for value in sessions_in_text(text) if not PLACEHOLDER.fullmatch(value))
    for match in _ARGUMENT.finditer(text) if _MAY_HAVE_ARGUMENTS.search(text) or _ANY_WORD.search(text) else ():
        name, word = match["name"], match["quoted"] or match["bare"]
        if match["gap"] == "=":
            yield from secrets_in_argument("", f"{name}={word}")
        elif match["quoted"] or not _WORD.fullmatch(word):  # a sentence may name a flag
            yield from secrets_in_argument(name, word)


def credential_argument(before: str, word: str) -> tuple[str, str] | None:
    """The name and the value, if a command's word is where a credential goes. `before` is the word before it."""
    name, _, value = word.partition("=")
    if before in _HEADER_FLAGS:
        name, _, value = word.partition(":")
        return (name, value.strip()) if value.strip() and is_secret_name(name) else None
    if before in _USER_FLAGS:
        password = word.partition(":")[2] if _LOGIN.match(word) else ""
        # Docker's is a user and a group.
        return (before, password) if password and not (password.isdigit() or _WORD.fullmatch(password)) else None
    if word and _is_secret_flag(before) and not word.startswith("--"):
        return before, word
    is_named = value and re.fullmatch(r"[\w-]+", name) and (_is_secret_flag(name) or is_secret_variable(name))
    return (name, value) if is_named else None


def secrets_in_argument(before: str, word: str) -> Iterator[tuple[str, str]]:
    """The recorder masks whatever stands in such a place. To be reported, it must also look the part."""
    name, value = credential_argument(before, word) or ("", "")
    if not name or "cookie" in name.lower() or _INNOCENT_ARGUMENT.match(name):
        return
    value = re.sub(f"^{SCHEME}", "", value, flags=re.IGNORECASE)
    if PLACEHOLDER.fullmatch(value[:200]) or _NOT_A_VALUE.fullmatch(value) or _ATTRIBUTE.fullmatch(value):
        return
    if _VAGUE_ARGUMENT.search(name) and not re.search(r"(?:api|access|secret)[_-]?key$", name, re.IGNORECASE):
        is_one = len(value) >= 8 and " " not in value and looks_random(value)
    else:
        is_password = name in _USER_FLAGS or name.lower().endswith("pwd")
        is_one = could_be_one("password" if is_password else name.lstrip("-").lower(), value)
    if is_one:
        yield f"a value given as '{name}'", value


@lru_cache(maxsize=1024)
def is_secret_name(name: str) -> bool:
    """Wider than `credential_name`, for where the name alone decides."""
    return bool(credential_name((name, 0)) or re.search(r"cookies?$|(?<![a-z])(?:auth|pwd|jwt)$", name.lower()))


def is_secret_variable(name: str) -> bool:
    return name not in ("PWD", "OLDPWD") and (is_secret_name(name) or name == "KEY" or name.endswith("_KEY"))


def _is_secret_flag(word: str) -> bool:
    is_flag = word.startswith("-") and "=" not in word
    return is_flag and (word in ("--key", "--pass") or is_secret_name(word.lstrip("-")))


def _assignments(text: str) -> Iterator[re.Match[str]]:
    if not _ANY_WORD.search(text):
        return
    quoted = {
        match.start(): match for match in _QUOTED.finditer(text) if could_be_one(match["name"].lower(), match["secret"])
    }
    yield from quoted.values()
    yield from _BASIC.finditer(text)
    yield from (match for match in _SCHEMED.finditer(text) if looks_random(match["secret"], 2))
    for match in _ASSIGNED.finditer(text):
        is_code = text.startswith("(", match.end()) or _ATTRIBUTE.fullmatch(match["secret"])
        if match.start() not in quoted and not is_code:
            yield match


def credential_name(path: Sequence[str | int]) -> str:
    """The field's own name, or that of the list or map of credentials which holds it. Empty if neither is one."""
    outer, own = map(str, ("", "", *path)[-2:])
    if _COLLECTION_NAME.search(outer):
        return outer
    name = outer if path and isinstance(path[-1], int) else own
    return name if _SECRET_NAME.search(name) and not _INNOCENT_NAME.search(name) else ""


def could_be_one(name: str, text: str) -> bool:
    if "pass" in name:
        return 4 <= len(text) <= 200
    # A bare `token` is often a word of a text, and `authorization` or `secret` a verdict or a sentence.
    is_vague = name in ("token", "secret", "secrets", "authorization", "credential", "credentials")
    body = re.sub(f"^{SCHEME}", "", text, flags=re.IGNORECASE)
    return len(body) >= 8 and not re.search(r"\s", body) and not (is_vague and re.fullmatch(r"[A-Z]?[a-z_]+", body))


def masked(text: str, known: Iterable[str] = ()) -> str:
    """With the `known` secrets hidden, and any others that it can be seen to hold."""
    for secret in sorted({*known, *(found for _, found in secrets_in_text(text))}, key=len, reverse=True):
        text = text.replace(secret, MASK)
    return text

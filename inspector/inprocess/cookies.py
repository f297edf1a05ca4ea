"""Telling a cookie that signs someone in from one that holds a preference."""

from __future__ import annotations

import re
from collections.abc import Iterator

# A session's wherever they stand. `session_id` and `sessionId` are not: in an agent, they name a conversation.
SESSION_NAMES = ("sessionid", "PHPSESSID", "JSESSIONID", "ASP.NET_SessionId", "connect.sid", "laravel_session")
_SESSION = re.compile(r"sess|sid$|auth|token|jwt|login|remember|identity", re.IGNORECASE)
# Analytics, consent, load balancers, and the attributes that follow a cookie in Set-Cookie.
_HARMLESS = re.compile(
    r"_ga|_gid|_gcl|_fb[pc]|_hj|_pk_|_uet|_cl[cs]k|__utm|__cf_bm|_cfuvid|ajs_|amp_|mp_|awsalb|optanon|.*consent"
    r"|(?:path|domain|expires|max-age|samesite|url|name|comment)$",
    re.IGNORECASE,
)
_CHANGE_OF_KIND = re.compile(r"[a-z](?=[A-Z\d])|[A-Z](?=\d)|\d(?=[A-Za-z])")
_NAME = r"[\w.-]{1,80}"
_VALUE = r"[\w.~+/=%:|!*-]{8,4096}"
_QUOTE = r"""\\?["']"""
_PAIR = re.compile(rf"(?<![\w.-])({_NAME})(?:=(?:{_QUOTE})?|{_QUOTE}: ?{_QUOTE})({_VALUE})")
# The rest of a header's line, of curl's option, of a jar's repr or of a printed map.
_HEADER = re.compile(rf"(?:cookie(?:s|[_ ]?jar)?(?:{_QUOTE})?\s?[:=,]|--cookie|<Cookie)([^\n}}>]{{1,8192}})", re.I)
_END_OF_HEADER = re.compile(r"""(?<!=)(?<!=\\)\\?["'](?!;)""")
_OPENING = re.compile(r"""[\s\[(]*(?:b?\\?["'])?""")
_RECORD = re.compile(
    rf"name(?:{_QUOTE})?[:=] ?{_QUOTE}({_NAME}){_QUOTE},\s*(?:{_QUOTE})?value(?:{_QUOTE})?[:=] ?{_QUOTE}({_VALUE})"
)
_COOKIES_TXT = re.compile(rf"\t(?:TRUE|FALSE)\t\d+\t({_NAME})\t({_VALUE})")
_WHOLE_VALUE = re.compile(_VALUE)


def looks_random(text: str, changes: int = 3) -> bool:
    """By how often it changes between small letters, capitals and digits."""
    return len(_CHANGE_OF_KIND.findall(text[:200])) >= changes


def is_session(name: str, value: str) -> bool:
    """Of what is known to be a cookie. One with a name of its own must be long and random."""
    if _HARMLESS.match(name) or not _WHOLE_VALUE.fullmatch(value):
        return False
    if _SESSION.search(name):
        return looks_random(value, 1) or (len(value) >= 20 and value.isalpha())
    return len(value) >= 20 and looks_random(value, 6)


def sessions_in_header(header: str) -> Iterator[str]:
    """The value of a Cookie or a Set-Cookie header."""
    return (value for name, value in _PAIR.findall(header) if is_session(name, value))


def sessions_in_text(text: str) -> Iterator[str]:
    if any(name in text for name in SESSION_NAMES):
        yield from (value for name, value in _PAIR.findall(text) if name in SESSION_NAMES and is_session(name, value))
    if "cookie" not in text.lower():
        return
    for rest in _HEADER.findall(text):
        is_map = rest.lstrip().startswith("{")
        yield from sessions_in_header(rest if is_map else _END_OF_HEADER.split(_OPENING.sub("", rest, 1), 1)[0])
    for pattern in (_RECORD, _COOKIES_TXT):
        yield from (value for name, value in pattern.findall(text) if is_session(name, value))

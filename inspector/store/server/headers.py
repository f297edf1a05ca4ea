"""The headers that go with a server's URL. Every command imports this, so it stays light."""

import re
from collections.abc import Mapping

from inspector.support.errors import InspectorError


class WithHeaders:
    """A DB argument with the headers that the user gave for it. Its `repr` shows neither."""

    def __init__(self, url: str, headers: Mapping[str, str]) -> None:
        self.url, self.headers = url, headers


def is_server(db: object) -> bool:
    return isinstance(db, WithHeaders) or (isinstance(db, str) and bool(re.match(r"\s*https?://", db, re.IGNORECASE)))


def with_headers(db: object, headers: Mapping[str, str] | None) -> object:
    if not headers:
        return db
    if not isinstance(db, str) or not is_server(db):
        raise InspectorError("Only a LangGraph server takes headers. Give its http:// or https:// URL, or drop them.")
    return WithHeaders(db, headers)


def parse_headers(lines: list[str], where: str) -> dict[str, str]:
    """From `Name: value` or `Name=value`. No message quotes a line, since it may be a bare key."""
    found = [re.fullmatch(r"\s*([^:=\s]+)\s*[:=](.*)", line, re.DOTALL) for line in lines if line.strip()]
    if not all(found):
        raise InspectorError(f"{where} takes a name and a value, as in 'x-api-key: KEY'.")
    return {match[1]: match[2] for match in found if match}

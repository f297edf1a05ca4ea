"""A server's URL, and the credentials that go to it."""

import base64
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import unquote, urlsplit

from inspector.store.server.headers import WithHeaders, parse_headers
from inspector.support.errors import InspectorError

HEADERS_VARIABLE = "LGI_HEADERS"
KEY_VARIABLES = ("LANGGRAPH_API_KEY", "LANGSMITH_API_KEY")
KEY_HEADER = "x-api-key"
_LANGCHAIN_DOMAINS = ("langgraph.app", "langchain.com")
_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_VALUE = re.compile(r"[\t -~]+")
_HOST = re.compile(r"[\w.-]+|[0-9a-f:.]+")


@dataclass(frozen=True)
class Address:
    # With no user, password or trailing slash.
    url: str
    host: str
    # By lower-case name.
    headers: dict[str, str] = field(repr=False)
    # What must never be printed, should the server echo it.
    secrets: tuple[str, ...] = field(repr=False)
    # The variable that holds a key, whether or not that is sent.
    key_variable: str | None

    def masked(self, text: str) -> str:
        for secret in sorted(self.secrets, key=len, reverse=True):
            text = text.replace(secret, "***")
        return text


def is_langchains(scheme: str, host: str) -> bool:
    """Whether a key that was merely in the environment may go there."""
    return scheme == "https" and f".{host.removesuffix('.')}".endswith(tuple(f".{d}" for d in _LANGCHAIN_DOMAINS))


def address_of(db: str | WithHeaders, environment: Mapping[str, str] = os.environ) -> Address:
    typed, given = (db.url, db.headers) if isinstance(db, WithHeaders) else (db, {})
    try:
        parts = urlsplit(typed.strip())
        host, _ = parts.hostname or "", parts.port
        is_sound = _HOST.fullmatch(host) and "@" not in parts.path + parts.query + parts.fragment
    except ValueError:
        is_sound = False
    if not is_sound or "\\" in typed or not typed.strip().isprintable():
        raise InspectorError(
            "That is not a server's URL, such as http://127.0.0.1:2024. In a password, write / ? # and \\ as "
            "%2F %3F %23 and %5C."
        )
    if "baseUrl=" in parts.query:
        raise InspectorError("That is Studio's address. Give lgi the server's, which comes after baseUrl= in it.")
    if parts.query:
        raise InspectorError("A server's URL has nothing after a '?'. Send a key with --header 'x-api-key: KEY'.")
    variable = next((name for name in KEY_VARIABLES if environment.get(name, "").strip()), None)
    headers: dict[str, str] = {}
    if variable and is_langchains(parts.scheme, host):
        headers[KEY_HEADER] = environment[variable].strip().strip("\"'")
    headers |= _checked(parse_headers(environment.get(HEADERS_VARIABLE, "").splitlines(), HEADERS_VARIABLE))
    user, password = unquote(parts.username or ""), unquote(parts.password or "")
    if user or password:
        headers["authorization"] = f"Basic {base64.b64encode(f'{user}:{password}'.encode()).decode()}"
    headers = _checked(headers | _checked(given))
    words = {password or user, *headers.values(), *(value.split()[-1] for value in headers.values())}
    url = f"{parts.scheme}://{parts.netloc.rpartition('@')[2].lower()}{parts.path.rstrip('/')}"
    return Address(url, host, headers, tuple(word for word in words if len(word) > 3), variable)


def _checked(headers: Mapping[str, str]) -> dict[str, str]:
    if not isinstance(headers, Mapping) or not all(isinstance(text, str) for pair in headers.items() for text in pair):
        raise InspectorError("Give the headers as a dict of texts, as in {'x-api-key': KEY}.")
    for name, value in headers.items():
        if not _NAME.fullmatch(name):
            raise InspectorError("A header's name has letters, digits and dashes, as in 'x-api-key: KEY'.")
        if not value.strip():
            raise InspectorError("A header has no value. If that comes from a variable, check that it is set.")
        if not _VALUE.fullmatch(value.strip()):
            raise InspectorError(f"The header '{name}' holds a line break, or a character that is not ASCII.")
    return {name.lower(): value.strip() for name, value in headers.items()}

"""A server's address as users type it, with the password taken out before anything else can repeat it."""

import os
import re
from typing import NamedTuple

_SCHEME = re.compile(r"\s*(?:jdbc:)?postgres(?:ql)?(?:\+\w+)?://", re.IGNORECASE)
_KEYWORDS = re.compile(r"\s*(?:\w+\s*=.*\s)?(?:host|hostaddr|port|dbname|user|password|service)\s*=", re.DOTALL)
# A password may hold a bare `?`, and a parameter a bare `@`. So a `?` before an `@` needs a known name behind it.
_QUERY = re.compile(r"\?(?=[^@]*$|(?:user|password|host|port|dbname|options|application_name|ssl\w*|\w*[sS]chema)=)")
# Likewise a bare `&`, so the next parameter starts with a name.
_BETWEEN_PARAMETERS = re.compile(r"&(?=\w+=)")
_PASSWORD_KEYWORD = re.compile(r"(?<!\S)(\w*password)\s*=\s*(?:'((?:\\.|[^'])*)'?|((?:\\.|\S)*))")
_SCHEMA_PARAMETERS = ("schema", "currentSchema", "search_path")
# Other drivers' own parameters, which libpq would refuse.
_IGNORED_PARAMETERS = ("pgbouncer", "connection_limit", "pool_timeout", "prepared_statement_cache_size", "supa")


class Address(NamedTuple):
    # For libpq, and safe to show.
    conninfo: str
    secrets: dict[str, str]
    schema: str | None


def is_address(typed: str) -> bool:
    return bool(_SCHEME.match(typed) or (_KEYWORDS.match(typed) and not os.path.lexists(typed)))


def parse_address(typed: str) -> Address:
    scheme = _SCHEME.match(typed)
    return _url(typed[scheme.end() :].strip()) if scheme else _keywords(typed.strip())


def _keywords(text: str) -> Address:
    secrets = {name: re.sub(r"\\(.)", r"\1", quoted or bare) for name, quoted, bare in _PASSWORD_KEYWORD.findall(text)}
    return Address(_PASSWORD_KEYWORD.sub("", text), secrets, None)


def _url(rest: str) -> Address:
    """libpq ends the password at its first `@` or `/`, and would quote the remainder as a host's name."""
    from urllib.parse import quote, unquote

    start = _QUERY.search(rest)
    rest, query = (rest[: start.start()], rest[start.end() :]) if start else (rest, "")
    login, _, place = rest.rpartition("@")
    user, _, password = login.partition(":")
    secrets = {"password": _unescaped(password)} if password else {}
    schema, kept = None, []
    for parameter in filter(None, _BETWEEN_PARAMETERS.split(query.rstrip("&"))):
        name, _, value = parameter.partition("=")
        if name.lower().endswith("password"):
            secrets[name.lower()] = _unescaped(value)
        elif name in _SCHEMA_PARAMETERS:
            schema = unquote(value)
        elif name == "ssl":
            kept.append(f"sslmode={ {'true': 'require', 'false': 'disable'}.get(value.lower(), value) }")
        elif name == "ApplicationName":
            kept.append(f"application_name={value}")
        elif name not in _IGNORED_PARAMETERS:
            kept.append(parameter)
    who = f"{quote(unquote(user), safe='')}@" if user else ""
    return Address(f"postgresql://{who}{place}{'?' if kept else ''}{'&'.join(kept)}", secrets, schema)


def _unescaped(password: str) -> str:
    """One with a `%` that starts no escape was not escaped at all."""
    from urllib.parse import unquote

    return password if re.search("%(?![0-9a-fA-F]{2})", password) else unquote(password)

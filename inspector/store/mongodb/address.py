"""A MongoDB URL, apart from what only lgi takes. Nothing here imports the driver."""

import re
from typing import NamedTuple
from urllib.parse import quote, unquote

from inspector.support.errors import InspectorError

_SCHEME = r"\s*(?P<scheme>mongodb(?:\+srv)?)://"
# A password may hold `@`, `/` or `?` unescaped, so the login ends at the last `@` before the options' values.
_URL = re.compile(
    rf"{_SCHEME}(?:(?P<user>[^:/?@]*)(?::(?P<password>(?:(?![?&]\w+=).)*))?@)?(?P<hosts>[^/?@]*)/?(?P<database>[^?]*)"
    r"\??(?P<options>.*)",
    re.IGNORECASE | re.DOTALL,
)
# As the constructors of MongoDBSaver and MongoDBStore name them.
_OWN_OPTIONS = ("db_name", "checkpoint_collection_name", "writes_collection_name", "store_collection_name")
_SECRET_OPTION = re.compile("password|authMechanismProperties|proxyUsername", re.IGNORECASE)


class Address(NamedTuple):
    # For the driver.
    url: str
    # The same with no secret, and with lgi's own options.
    shown: str
    name: str
    database: str | None
    own: dict[str, str]
    password: str
    # Whether the user may be defined in `admin`, though the path names another database.
    may_try_admin: bool


def is_address(db: object) -> bool:
    return isinstance(db, str) and bool(re.match(_SCHEME, db, re.IGNORECASE))


def parse_address(typed: str) -> Address:
    found = _URL.fullmatch(typed.strip())
    is_sound = found and all(re.fullmatch(r"(\[[^]]+]|[^:]+)(:\d{1,5})?", each) for each in found["hosts"].split(","))
    if not (found and is_sound) or "@" in found["database"]:  # not quoted, since it may be a password with no `@HOST`
        raise InspectorError("That is not a MongoDB address. Write mongodb://USER:PASSWORD@HOST:PORT/DATABASE.")
    options = [option for option in found["options"].split("&") if option]
    pairs = [option.partition("=")[::2] for option in options]
    own = {name: unquote(value) for name, value in pairs if name in _OWN_OPTIONS}
    user, password = (unquote(found[part] or "") for part in ("user", "password"))
    database = found["database"].strip("/")

    def url(secret: str, chosen: list[str]) -> str:
        login = f"{quote(user, safe='')}{secret and ':'}{quote(secret, safe='')}@" if user else ""
        return f"{found['scheme'].lower()}://{login}{found['hosts']}/{database}{'?' * bool(chosen)}{'&'.join(chosen)}"

    return Address(
        url(password, [option for option, (name, _) in zip(options, pairs, strict=True) if name not in own]),
        url("", [option for option, (name, _) in zip(options, pairs, strict=True) if not _SECRET_OPTION.search(name)]),
        url("", []).removesuffix(database),
        own.get("db_name") or unquote(database) or None,
        own,
        password,
        bool(user and database) and not any(name.lower().startswith("auth") for name, _ in pairs),
    )

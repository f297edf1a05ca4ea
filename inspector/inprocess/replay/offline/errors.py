"""An error that was recorded, made again, so that the program's handlers and retries treat it as they did."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Mapping
from contextlib import suppress
from types import SimpleNamespace
from typing import Any


def error_from(record: Mapping[str, Any]) -> Exception:
    name, message = str(record.get("type")), str(record.get("message"))
    named = [kind for kind in _kinds(Exception) if kind.__name__ == name and "_is_a_copy" not in vars(kind)]
    kind = next((each for each in named if each.__module__ == record.get("module")), named[0] if named else Exception)
    error = _built(kind, name, message, record.get("repr"))
    for key, value in (record.get("attributes") or {}).items():
        with suppress(Exception):
            setattr(error, key, SimpleNamespace(**value) if key == "response" else value)
    return error


def _built(kind: type[Exception], name: str, message: str, spelled: str | None) -> Exception:
    for arguments in _arguments(message, spelled):
        with suppress(Exception):
            error = kind(*arguments)
            if (type(error).__name__, str(error), spelled or repr(error)) == (name, message, repr(error)):
                return error
    # Its constructor needs more than was recorded, such as an HTTP response.
    members = {"__init__": lambda _: None, "__str__": lambda _: message, "__module__": kind.__module__}
    members |= {"__repr__": lambda _: spelled or f"{name}({message!r})", "_is_a_copy": True}
    for base in kind.__mro__:
        with suppress(Exception):  # pydantic's ValidationError allows no subclass
            copy: Exception = type(name, (base,), members)()
            copy.args = (message,)
            return copy
    raise AssertionError("Exception allows a subclass")


def _arguments(message: str, spelled: str | None) -> Iterator[tuple[Any, ...]]:
    yield (message,)
    with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        yield ast.literal_eval(f"[{spelled.partition('(')[2][:-1]}]") if spelled else ()


def _kinds(kind: type[Exception]) -> Iterator[type[Exception]]:
    """Those that the code has imported. Nothing is imported because a file names it."""
    yield kind
    for each in type.__subclasses__(kind):
        yield from _kinds(each)

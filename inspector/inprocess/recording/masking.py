"""Keeping credentials out of what the recorder adds: the config, the context, parameters, errors and the command."""

from __future__ import annotations

import dataclasses
import math
import os
import re
from collections.abc import Mapping, Sequence
from enum import Enum
from functools import lru_cache
from typing import Any

from ..credentials import MASK, credential_argument, is_secret_name, is_secret_variable, masked
from .format import NOT_RECORDED

Path = tuple[str | int, ...]
_HEADERS = re.compile(r"(?:headers?|cookies?|(?<![a-z])env|environ(?:ment)?)$", re.IGNORECASE)
_SHORTEST_KNOWN = 8
_DEEPEST = 30
_MOST_PARTS = 20_000
_LONGEST_REMEMBERED = 500


def placeholder(value: object, why: str = "") -> str:
    """It names the type alone, since a `repr` is the program's code, and may hold anything."""
    kind = value if issubclass(type(value), type) else type(value)
    name = f"{getattr(kind, '__module__', '')}.{getattr(kind, '__qualname__', '')}".removeprefix("builtins.")
    return f"{NOT_RECORDED}{'the class ' * (kind is value)}{name}{why and ', ' + why}>"


class Masker:
    """Besides what looks secret, it hides the values of the environment's credentials wherever they turn up."""

    def __init__(self) -> None:
        self._variables = -1
        self._known: list[str] = []
        self._short = lru_cache(maxsize=256)(self._masked)

    def text(self, text: str) -> str:
        if self._variables != len(os.environ):  # as after load_dotenv
            self._variables = len(os.environ)
            named = (value for name, value in list(os.environ.items()) if is_secret_variable(name))
            self._known = [value for value in named if len(value) >= _SHORTEST_KNOWN and not os.path.isabs(value)]
            self._short.cache_clear()
        return self._short(text) if len(text) <= _LONGEST_REMEMBERED else self._masked(text)

    def _masked(self, text: str) -> str:
        return masked(text, self._known)

    def command(self, words: Sequence[str]) -> list[str]:
        return list(Plain(self).of(list(words), ()))

    def metadata(self, metadata: Mapping[str, Any]) -> dict[str, Any]:
        """LangGraph copies the config's texts into every checkpoint's metadata."""
        return {
            name: value if not isinstance(value, str) else MASK if value and _is_secret((name,)) else self.text(value)
            for name, value in metadata.items()
        }


class Plain:
    """Makes JSON data of a value, and lists what it had to leave out. It calls none of the value's methods."""

    def __init__(self, masker: Masker) -> None:
        self._masker = masker
        self._parts = 0
        # Each is a path, and `secret` or `object`.
        self.withheld: list[tuple[Path, str]] = []

    def of(self, value: Any, path: Path, is_secret: bool = False) -> Any:
        kind = type(value)
        self._parts += 1
        if value is None or kind is bool:
            return value
        if issubclass(kind, Enum):
            return self.of(value._value_, path, is_secret)
        if issubclass(kind, (int, float)):
            if is_secret and "pass" in str(path[-1]).lower():
                return self._withhold(path, "secret", MASK)
            return value if issubclass(kind, int) or math.isfinite(value) else str(value)
        if issubclass(kind, str):
            shown = MASK if is_secret and value else self._masker.text(str.__str__(value))
            return shown if shown == value else self._withhold(path, "secret", shown)
        if hasattr(kind, "get_secret_value"):
            return self._withhold(path, "secret", MASK)
        if len(path) > _DEEPEST or self._parts + (len(value) if kind in (list, tuple, dict) else 0) > _MOST_PARTS:
            return self._withhold(path, "object", placeholder(value, "too large"))
        if issubclass(kind, (list, tuple, set, frozenset)):
            return self._items(list(value), path, is_secret)
        if (fields := _fields_of(value)) is not None:
            hides_all = is_secret or bool(path and _HEADERS.search(str(path[-1])))
            return {
                name: self.of(field, (*path, name), hides_all or _is_secret((*path, name)))
                for key, field in fields
                for name in [self._masker.text(str(key)) if isinstance(key, (str, int)) else placeholder(key)]
            }
        if kind.__module__.partition(".")[0] in ("uuid", "datetime", "decimal", "pathlib"):
            return self.of(str(value), path, is_secret)
        return self._withhold(path, "object", placeholder(value))

    def _items(self, items: list[Any], path: Path, is_secret: bool) -> list[Any]:
        hides_all = is_secret or bool(path and str(path[-1]).lower().endswith("headers"))
        shown = []
        for place, item in enumerate(items):
            before = items[place - 1] if place else None
            given = type(item) is str and credential_argument(before if type(before) is str else "", item)
            if given and not hides_all:
                shown.append(self._withhold((*path, place), "secret", MASK.join(item.rsplit(given[1], 1))))
            else:
                is_given = type(before) is str and type(item) is not str and credential_argument(before, "x")
                shown.append(self.of(item, (*path, place), hides_all or bool(is_given)))
        return shown

    def _withhold(self, path: Path, why: str, shown: str) -> str:
        self.withheld.append((path, why))
        return shown


def _fields_of(value: Any) -> list[tuple[Any, Any]] | None:
    kind = type(value)
    if issubclass(kind, dict):
        return list(dict.items(value))
    if kind.__name__ == "ChainMap":  # LangGraph's, for the config's metadata
        return list(value.items())
    if issubclass(kind, type) or hasattr(kind, "ainvoke"):  # a model or a tool is a client, whatever its fields
        return None
    if dataclasses.is_dataclass(kind):
        return [(field.name, getattr(value, field.name, None)) for field in dataclasses.fields(kind)]
    return list(vars(value).items()) if hasattr(kind, "__pydantic_fields__") or hasattr(kind, "__fields__") else None


def _is_secret(path: Path) -> bool:
    return is_secret_name(str(path[-1]))

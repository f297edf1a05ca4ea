"""Hiding the credentials in plain data that is about to be shown."""

from functools import lru_cache
from typing import Any

from inspector.inprocess.credentials import MASK, could_be_one, credential_name, masked


def without_credentials(value: Any, path: tuple[str, ...] = ()) -> Any:
    if isinstance(value, dict):
        return {name: without_credentials(inner, (*path, name)) for name, inner in value.items()}
    if isinstance(value, list):
        return [without_credentials(inner, path) for inner in value]
    return _masked(path, value) if isinstance(value, str) else value


@lru_cache(4096)
def _masked(path: tuple[str, ...], text: str) -> str:
    name = credential_name(path)
    return MASK if name and could_be_one(name.lower(), text) else masked(text)

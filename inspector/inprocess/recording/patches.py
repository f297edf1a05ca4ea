"""Replacing functions of LangGraph and LangChain, in a way that can be undone."""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps
from typing import Any


class Patches:
    def __init__(self) -> None:
        self._made: list[tuple[Any, str, Any, Any]] = []

    def wrap(self, owner: Any, name: str, wrapper_of: Callable[[Any], Any]) -> None:
        """`wrapper_of` is given the original. It is an AttributeError if there is none."""
        original = getattr(owner, name)
        wrapper = wraps(original)(wrapper_of(original))
        self._made.append((owner, name, vars(owner).get(name), wrapper))
        setattr(owner, name, wrapper)

    def undo(self) -> None:
        """One that something else has wrapped since stays, and from now on only calls the original."""
        while self._made:
            owner, name, own, wrapper = self._made.pop()
            if vars(owner).get(name) is wrapper:
                delattr(owner, name) if own is None else setattr(owner, name, own)

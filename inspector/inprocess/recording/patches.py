"""Replacing functions of LangGraph and LangChain, in a way that can be undone in any order."""

from __future__ import annotations

import threading
from collections.abc import Callable
from functools import wraps
from typing import Any

_lock = threading.RLock()


class _Stack:
    """The wrappers of one function."""

    def __init__(self, owner: Any, name: str) -> None:
        self.owner, self.name = owner, name
        self._original, self._is_own = getattr(owner, name), name in vars(owner)
        self.layers: list[Callable[[Any], Any]] = []
        self._top = self._original

    @property
    def is_outermost(self) -> bool:
        return getattr(self.owner, self.name, None) is self._top

    def apply(self) -> None:
        self._top = self._original
        for wrapper_of in self.layers:
            self._top = wraps(self._top)(wrapper_of(self._top))
        if self.layers or self._is_own:
            setattr(self.owner, self.name, self._top)
        else:
            delattr(self.owner, self.name)


_stacks: dict[tuple[Any, str], _Stack] = {}


class Patches:
    def __init__(self) -> None:
        self._made: list[tuple[_Stack, Callable[[Any], Any]]] = []

    def wrap(self, owner: Any, name: str, wrapper_of: Callable[[Any], Any]) -> None:
        """`wrapper_of` is given the original. It is an AttributeError if there is none."""
        with _lock:
            stack = _stacks.get((owner, name))
            if stack is None or not stack.is_outermost:
                stack = _stacks[owner, name] = _Stack(owner, name)
            stack.layers.append(wrapper_of)
            self._made.append((stack, wrapper_of))
            stack.apply()

    def undo(self) -> None:
        """One that something else has wrapped since stays, and from now on only calls the original."""
        with _lock:
            while self._made:
                stack, wrapper_of = self._made.pop()
                stack.layers.remove(wrapper_of)
                if stack.is_outermost:
                    stack.apply()

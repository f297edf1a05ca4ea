"""Opening and closing an `Inspector`, and what its methods share."""

import os
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import wraps
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

from inspector.api.source import Source, open_source

P = ParamSpec("P")
S = TypeVar("S", bound="Base")
R = TypeVar("R")
FilePath = str | os.PathLike[str]


class Base:
    def __init__(
        self,
        source: FilePath | object,
        *,
        schema: str | None = None,
        python: FilePath | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> None:
        self._source = open_source(source, schema, path_text(python), headers)
        self._source.release()
        self._alert: object = None
        self._warn_of_new_alert()

    def _warn_of_new_alert(self) -> None:
        told, self._alert = self._alert, (alert := self._source.alert)
        if alert and alert != told:
            warnings.warn(alert.text, stacklevel=3)

    def close(self) -> None:
        """A saver stays open."""
        self._source.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        self.close()

    def _now(self) -> Source:
        return self._source.afresh()

    def _released_after(self, results: Iterable[R]) -> Iterator[R]:
        try:
            yield from results
        finally:
            self._source.release()


def then_releases(method: Callable[Concatenate[S, P], R]) -> Callable[Concatenate[S, P], R]:
    """So that an Inspector left open in a notebook holds nothing that a writer would notice."""

    @wraps(method)
    def releasing(self: S, /, *args: P.args, **kwargs: P.kwargs) -> R:
        __tracebackhide__ = True
        try:
            result = method(self, *args, **kwargs)
            self._warn_of_new_alert()
            return result
        finally:
            self._source.release()

    return releasing


def warn_caller(messages: Iterable[str]) -> None:
    """At the line that called a method of `Inspector`."""
    for message in messages:
        warnings.warn(message, stacklevel=4)


def log(text: str) -> None:
    """What a graph prints goes where a notebook shows it."""
    print(text, file=sys.stderr)


def path_text(path: FilePath | None) -> str | None:
    return None if path is None else os.fspath(path)


def several(given: Sequence[Any]) -> Sequence[Any]:
    """One text is not a sequence of letters."""
    return [given] if isinstance(given, str) else given

"""Which threads are meant: `--meta`, `--since`, `--before`, `--status` and `--next`, however they were given."""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any, TypedDict

import msgspec

from inspector.history.metadata import LANGGRAPHS_KEYS, is_among, spelled, value_at
from inspector.history.snapshot import STATUSES, Status
from inspector.history.summary import Summary
from inspector.store.thread_filter import ThreadFilter, stored_values
from inspector.support.errors import InspectorError, listing
from inspector.support.moments import When, moment_of

# A word, of which any part may be in quotes. An apostrophe inside a word is only that.
_WORD = re.compile(r"""(?:"[^"]*"?|(?<![^\s=:])'[^']*'?|[^\s"])+""")
_TERM = re.compile(r"(since|before|status|next):(.*)", re.IGNORECASE | re.DOTALL)


class Selectors(TypedDict, total=False):
    """The keyword arguments that choose threads in the Python API."""

    meta: Mapping[str, Any] | str | Iterable[str] | None
    since: When | None
    before: When | None
    status: str | Iterable[str] | None
    next: str | Iterable[str] | None


class Selector(ThreadFilter, frozen=True):
    """False if it has no test."""

    next: tuple[str, ...] = ()
    # What its times were taken to mean, for the user.
    notes: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.meta or self.has_times or self.needs_summary)

    @property
    def needs_summary(self) -> bool:
        return bool(self.statuses or self.next)

    def takes_time(self, time: float | None) -> bool:
        if time is None:
            return not self.has_times
        return (self.since is None or time >= self.since) and (self.before is None or time < self.before)

    def takes_metadata(self, metadata: Mapping[str, Any]) -> bool:
        for key, typed in self.meta.items():  # noqa: SIM110  (it runs for every thread)
            if not is_among(value_at(metadata, key), _stored_forms(typed)):
                return False
        return True

    def takes_summary(self, summary: Summary) -> bool:
        has_status = not self.statuses or summary.status in self.statuses
        return has_status and (not self.next or any(node in self.next for node in summary.next))

    @property
    def nothing_found(self) -> str:
        """What to say when it selects no thread."""
        tests = [f"has {key}={' or '.join(values)}" for key, values in self.meta.items()]
        tests += ["was last updated in that time"] * self.has_times
        tests += [f"is {' or '.join(self.statuses)}"] * bool(self.statuses)
        tests += [f"has {' or '.join(self.next)} next"] * bool(self.next)
        return f"No thread {' and '.join(tests)}."


EVERY_THREAD = Selector()


def selector_of(
    meta: Mapping[str, Any] | str | Iterable[str] | None = None,
    since: When | None = None,
    before: When | None = None,
    status: str | Iterable[str] | None = None,
    next: str | Iterable[str] | None = None,
) -> Selector:
    """`meta` is a mapping, in which a list means any of its items, or texts such as `user_id=4711`."""
    given = {"Since": since, "Before": before}
    moments = {name: moment_of(when) for name, when in given.items() if when is not None}
    start, end = (moments[name].seconds if name in moments else None for name in given)
    if start is not None and end is not None and start >= end:
        raise InspectorError(f"No time is both since {since} and before {before}. 'since' takes the earlier one.")
    notes = tuple(f"{name} {moment.reading}." for name, moment in moments.items() if moment.reading)
    statuses = tuple(_status(word) for typed in _several(status) for word in typed.split(","))
    return Selector(_wanted(meta), start, end, statuses, tuple(_several(next)), notes)


def parse_terms(text: str) -> tuple[Selector, list[str]]:
    """`user_id=4711 since:2h status:failed`, and the words that are no term. One with no value yet is left out."""
    meta, words = [], []
    named: dict[str, list[str]] = {"since": [], "before": [], "status": [], "next": []}
    for word in _WORD.findall(text):
        key, _, value = word.partition("=")
        if term := _TERM.fullmatch(word):
            named[term[1].lower()] += filter(None, [_unquoted(term[2])])
        elif key and key[0] not in "'\"" and "=" in word:
            meta += [f"{key}={_unquoted(value)}"] if value else []
        else:
            words.append(_unquoted(word))
    since, before = (named[name][-1] if named[name] else None for name in ("since", "before"))
    return selector_of(meta, since, before, named["status"], named["next"]), words


@lru_cache(64)
def _stored_forms(typed: tuple[str, ...]) -> list[Any]:
    return [value for each in typed for value in stored_values(each)]


def _unquoted(text: str) -> str:
    return text[1:].removesuffix(text[0]) if text.startswith(("'", '"')) else text


def _several(given: str | Iterable[str] | None) -> list[str]:
    return [] if given is None else [given] if isinstance(given, str) else list(map(str, given))


def _status(typed: str) -> Status:
    for status in STATUSES:
        if status == typed.strip().lower():
            return status
    raise InspectorError(f"'{typed}' is not a status. Use one of {listing(STATUSES)}.")


def _wanted(meta: Mapping[str, Any] | str | Iterable[str] | None) -> dict[str, tuple[str, ...]]:
    wanted: dict[str, tuple[str, ...]] = {}
    if isinstance(meta, Mapping):
        for key, value in meta.items():
            values = value if isinstance(value, list | tuple | set | frozenset) else [value]
            wanted[str(key)] = tuple(spelled(msgspec.to_builtins(each, enc_hook=str)) for each in values)
    for typed in [] if isinstance(meta, Mapping) else _several(meta):
        key, equals, value = typed.partition("=")
        if not (equals and key.strip()):
            raise InspectorError(f"'{typed}' is not KEY=VALUE. Write a metadata key and a value, such as user_id=4711.")
        if key != key.rstrip():  # `a = b`
            value = value.lstrip()
        wanted[key.strip()] = (*wanted.get(key.strip(), ()), value)
    if own := sorted(wanted.keys() & LANGGRAPHS_KEYS):
        fix = "Give the id as THREAD." if own[0] == "thread_id" else "Use a key from your config's metadata."
        raise InspectorError(f"'{own[0]}' is LangGraph's own key, and no part of a thread's metadata. {fix}")
    return wanted

"""`doctor --by`: how often each kind of finding occurs, by node, day or metadata."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple

from msgspec import Struct

from inspector.analysis.finding import Finding
from inspector.analysis.secrets.masking import without_credentials
from inspector.api.checks import Examination
from inspector.api.selection import metadata_of, refuse_unknown_keys
from inspector.api.source import Source
from inspector.history.metadata import ABSENT, metadata_key, own_metadata, spelled, value_at
from inspector.store.protocol import ThreadRow
from inspector.support.errors import InspectorError
from inspector.support.keys import Key
from inspector.support.pacing import Progress, counting, unwatched
from inspector.support.shell import shell_line
from inspector.support.times import iso_time, time_of_id

_BATCH = 300
_SEVERITIES = ("error", "warning", "info")
_FIELDS = (
    "rule", "severity", "message", "count", "threads", "of_threads", "share", "first_seen", "last_seen", "thread_id",
    "command",
)  # fmt: skip
# One for each key, as it is typed after `KEY=`, so that 4711 and "4711" are one value, as for a selector.
Values = tuple[str | None, ...]


class Tally(Struct):
    """Of one kind of finding, where the keys have these values."""

    values: Values
    # The newest.
    example: Finding
    count: int = 0
    threads: set[str] = set()
    # The threads examined that have these values, whatever the node.
    of_threads: int = 0
    first_seen: float | None = None
    last_seen: float | None = None

    @property
    def share(self) -> float | None:
        return len(self.threads) / self.of_threads if self.threads else None


class Pattern(NamedTuple):
    """One kind of finding: a rule's, with one cause."""

    whole: Tally
    parts: list[Tally]


class _Occurrence(NamedTuple):
    finding: Finding
    key: Key | None


def keys_of(source: Source, typed: str | Iterable[str], progress: Progress = unwatched) -> list[str]:
    """Checked before the long pass, so that a slip in one costs little."""
    given = [typed] if isinstance(typed, str) else typed
    keys = list(dict.fromkeys(key.strip() for each in given for key in each.split(",") if key.strip()))
    if not keys:
        raise InspectorError("There is nothing to count by. Give node, day or a metadata key.")
    if taken := [key for key in keys if key in _FIELDS]:
        raise InspectorError(
            f"Every row already has '{taken[0]}'. For a metadata key of that name, write meta.{taken[0]}."
        )
    refuse_unknown_keys(source, _metadata_keys(keys).values(), progress)
    return keys


def _metadata_keys(keys: Sequence[str]) -> dict[str, str]:
    return {key: metadata_key(key) for key in keys if key not in ("node", "day")}


class Patterns:
    """Of an examination that has run. The gravest kind comes first, and then the one in most threads."""

    def __init__(self, source: Source, check: Examination, keys: list[str], progress: Progress = unwatched) -> None:
        self.keys, self._check, self._source = keys, check, source
        self._names = _metadata_keys(keys)
        # Each key's values as they were first met, for JSON.
        self._stored: dict[tuple[str, str | None], Any] = {}
        rows = source.database.threads() if check.rows is None else check.rows
        rows = rows if check.thread_id is None else [row for row in rows if row.thread_id == check.thread_id]
        found = check.each
        # Those with findings are kept; the others are only counted.
        wanted, examined = {each.thread_id for each in found}, Counter[Values]()
        self._of_thread: dict[str | None, tuple[dict[str, Any], set[Values]]] = {}
        for row, metadata in counting(zip(rows, self._metadata(rows), strict=True), len(rows), "metadata", progress):
            groups = {self._values(metadata, time_of_id(end), None) for end in (row.first_id, row.newest_id)}
            examined.update(groups)
            if row.thread_id in wanted:
                self._of_thread[row.thread_id] = metadata, groups
        self.threads = len(rows) + len(wanted - self._of_thread.keys() - {None})
        self.patterns = self._tallied(found, examined)

    def records(self) -> list[dict[str, Any]]:
        return [self._record(part) for pattern in self.patterns for part in pattern.parts]

    def command(self, tally: Tally) -> list[str] | None:
        return self._check.command(tally.example)

    def _record(self, tally: Tally) -> dict[str, Any]:
        example, command = tally.example, self.command(tally)
        figures = tally.count, len(tally.threads), tally.of_threads, tally.share
        times = iso_time(tally.first_seen), iso_time(tally.last_seen)
        said = example.rule, example.severity, example.message
        fields = *said, *figures, *times, example.thread_id, command and shell_line(command)
        values = (self._stored.get(pair, pair[1]) for pair in zip(self.keys, tally.values, strict=True))
        return dict(zip((*self.keys, *_FIELDS), (*values, *fields), strict=True))

    def _metadata(self, rows: Sequence[ThreadRow]) -> Iterable[dict[str, Any]]:
        return metadata_of(self._source, rows, self._names.values()) if self._names else [{}] * len(rows)

    def _values(self, metadata: dict[str, Any], time: float | None, node: str | None) -> Values:
        values: dict[str, Any] = {"node": node, "day": _day(time) if "day" in self.keys else None}
        for key, name in self._names.items():
            value = value_at(metadata, name)
            values[key] = text = None if value is ABSENT or value is None else spelled(value)
            self._stored.setdefault((key, text), None if text is None else value)
        return tuple(values[key] for key in self.keys)

    def _tallied(self, found: list[Finding], examined: Counter[Values]) -> list[Pattern]:
        wholes: dict[object, Tally] = {}
        parts: dict[object, dict[Values, Tally]] = {}
        groups: dict[int, Values] = {}
        for (finding, key), metadata in self._with_metadata(found):
            time = time_of_id(key.checkpoint_id) if key else None
            values, group = self._values(metadata, time, finding.node), self._values(metadata, time, None)
            counted_in = self._of_thread.setdefault(finding.thread_id, ({}, set()))[1]
            if finding.thread_id is not None and group not in counted_in:  # it has other values now than it had then
                counted_in.add(group)
                examined[group] += 1
            kind = finding.rule, finding.severity, finding.cause
            part = parts.setdefault(kind, {}).setdefault(values, Tally(values, finding))
            groups[id(part)] = group
            for tally in (part, wholes.setdefault(kind, Tally((), finding, of_threads=self.threads))):
                _add(tally, finding, time)
        for part in (part for each in parts.values() for part in each.values()):
            part.of_threads = examined[groups[id(part)]]
        patterns = (Pattern(whole, self._ordered(parts[kind].values())) for kind, whole in wholes.items())
        return sorted(patterns, key=lambda each: (_SEVERITIES.index(each.whole.example.severity), _rank(each.whole)))

    def _ordered(self, parts: Iterable[Tally]) -> list[Tally]:
        ranked = sorted(parts, key=_rank)
        return sorted(ranked, key=lambda part: part.values[0] or "") if self.keys[0] == "day" else ranked

    def _with_metadata(self, found: list[Finding]) -> Iterator[tuple[_Occurrence, dict[str, Any]]]:
        """A thread may outlive a release, so a finding goes by its own checkpoint where that has the key."""
        every = [_Occurrence(each, key) for each in found for key in (each.key, *each.also_at)]
        for start in range(0, len(every), _BATCH):
            batch = every[start : start + _BATCH]
            keys = [each.key for each in batch if each.key and self._names]
            stored = dict(zip(keys, self._source.database.store.metadata(keys) if keys else (), strict=True))
            for each in batch:
                metadata = self._of_thread.get(each.finding.thread_id, ({}, set()))[0]
                then = without_credentials(own_metadata(stored[each.key])) if each.key and keys else {}
                yield each, metadata | then


def _add(tally: Tally, finding: Finding, time: float | None) -> None:
    tally.count += 1
    tally.threads.update(() if finding.thread_id is None else [finding.thread_id])
    if time is not None:
        tally.first_seen = min(time, tally.first_seen or time)
        if time > (tally.last_seen or 0):
            tally.example, tally.last_seen = finding, time


def _rank(tally: Tally) -> tuple[int, float]:
    return -len(tally.threads), -(tally.last_seen or 0)


def _day(time: float | None) -> str | None:
    """In this machine's zone."""
    try:
        return None if time is None else datetime.fromtimestamp(time, UTC).astimezone().date().isoformat()
    except (ValueError, OverflowError, OSError):
        return None

"""The first place where a run left its past, in plain text."""

import difflib
import json
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from msgspec import Raw

from inspector.analysis.diff.values import Change, diff_fields, diff_values, type_label
from inspector.analysis.diff.words import common_start
from inspector.analysis.secrets.detection import masked
from inspector.codec.content_blocks import content_text
from inspector.codec.json import JsonValue
from inspector.codec.messages import role_of
from inspector.codec.plain import to_plain
from inspector.codec.value import Fields, Value
from inspector.inprocess.past import Mismatch
from inspector.support.keys import Key
from inspector.support.paths import format_path

Kind = Literal["changed-request", "changed-route", "changed-state", "changed-question", "new-error", "unknown-call"]
_MOST_CHANGES = 10
_MOST_LINES = 40
_LINE = 160
_BRIEF = 60


class Divergence(NamedTuple):
    kind: Kind
    # In the past.
    key: Key
    # One sentence or more.
    summary: str
    changes: Sequence[Change] = ()
    # Of the request, if one differs.
    call: Mismatch | None = None

    def brief(self) -> str:
        """On one line."""
        if not self.changes:
            return masked(self.summary)
        first, more = self.changes[0], len(self.changes) - 1
        old, new = _sides(first, _BRIEF)
        detail = f"was {old}, and is now {new}" if old and new else f"is new: {new}" if new else f"is gone: {old}"
        return masked(f"{self.summary} {format_path(first.path)} {detail}") + (f" ({more:,} more)." if more else ".")

    def lines(self) -> Iterator[str]:
        """`-` is the past, and `+` the new run."""
        yield printable(masked(self.summary))
        for change in self.changes[:_MOST_CHANGES]:
            yield printable(masked(f"  {format_path(change.path)}"))
            yield from (f"    {line}" for line in _diff(change))
        if len(self.changes) > _MOST_CHANGES:
            yield f"  and {len(self.changes) - _MOST_CHANGES:,} more"


def request_changes(before: str | None, after: str) -> list[Change]:
    """A request with no counterpart is all new."""
    old, new = JsonValue(Raw(before or "{}")), JsonValue(Raw(after))
    if isinstance(old.shape, Fields) and isinstance(new.shape, Fields):
        return list(diff_fields(old.fields, new.fields))
    return list(diff_values(old, new, ("input",))) if before else [Change(("input",), "added", None, new)]


def printable(text: str) -> str:
    return "".join(each if each.isprintable() else repr(each)[1:-1] for each in text)


def _diff(change: Change) -> Iterator[str]:
    old, new = (masked(side.text or "") if side else "" for side in (change.before, change.after))
    if not (old and new and "\n" in old + new):
        yield from (f"{sign} {text}" for sign, text in zip("-+", _sides(change, _LINE), strict=True) if text)
        return
    olds, news = old.split("\n"), new.split("\n")
    lines: list[str] = []
    for group in difflib.SequenceMatcher(None, olds, news).get_grouped_opcodes(1):
        lines += ["  …"] * bool(lines)
        for op, old_start, old_end, new_start, new_end in group:
            gone, come = olds[old_start:old_end], news[new_start:new_end]
            start = (
                _start_of_interest(gone[0], come[0], _LINE) if op == "replace" and len(gone) == len(come) == 1 else 0
            )
            lines += (f"{' ' if op == 'equal' else '-'} {_cut(line, start, _LINE)}" for line in gone)
            lines += (f"+ {_cut(line, start, _LINE)}" for line in come if op != "equal")
    yield from map(printable, lines[:_MOST_LINES])
    if len(lines) > _MOST_LINES:
        yield f"  and {len(lines) - _MOST_LINES:,} more lines"


def _sides(change: Change, most: int) -> tuple[str, str]:
    """From near where they first differ."""
    before, after = change.before, change.after
    old, new = (masked(_spelled(side)) if side else "" for side in (before, after))
    start = _start_of_interest(old, new, most)
    old, new = printable(_cut(old, start, most)), printable(_cut(new, start, most))
    if before and after and type_label(before) != type_label(after):
        return f"{old} ({type_label(before)})", f"{new} ({type_label(after)})"
    return old, new


def _spelled(value: Value) -> str:
    if not value.is_text and (role := role_of(value)):
        return f"{role} message {json.dumps(content_text(value, 1000), ensure_ascii=False)}"
    return json.dumps(to_plain(value), ensure_ascii=False)


def _start_of_interest(old: str, new: str, most: int) -> int:
    return max(common_start(old, new) - most // 3, 0) if max(len(old), len(new)) > most else 0


def _cut(text: str, start: int, most: int) -> str:
    return "…" * bool(start) + text[start : start + most] + "…" * (len(text) > start + most)

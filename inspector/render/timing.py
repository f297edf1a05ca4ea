"""A turn's tasks and calls as bars on one axis of time."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import partial
from typing import Any

from rich.text import Text

from inspector.analysis.timing.spans import Span, all_of
from inspector.api.timing import TurnTimes
from inspector.render.entries import INDENT, Entry, decoration, paragraph
from inspector.render.names import fit_name
from inspector.render.text import Part, between, fit, line, plain, width_of
from inspector.support.keys import Key
from inspector.support.units import count, format_duration

_BAR, _SLIVER, _UNKNOWN = "▇", "▏", "┄"
_SECONDS = 7
# Tasks that took less than this share of their slowest neighbour's time go in one row.
_BRIEF = 0.06
# The slowest task is pointed out if it took this share of the turn.
_NOTABLE = 0.05
_MOST_OPEN = 24
_KIND_ROLES = {"task": "bar", "model": "node", "tool": "good", "store": "key"}
_MARKS = {"failed": (" ✗", "bad"), "interrupted": (" ‖", "warning"), "cancelled": (" ✗", "dim"), None: (" …", "dim")}
_INFERRED = "≈ Inferred from checkpoint times."
_NO_TIMES = "No task of this turn has a time: it has not begun, or the steps before this one have no checkpoints."


def time_title(times: TurnTimes) -> str:
    first, last = times.steps
    steps = f"step {last}" if first == last else f"steps {first} to {last}"
    return f"{'measured' if times.is_measured else 'inferred'} · {'' if times.is_whole else 'part of a turn, '}{steps}"


def time_entries(times: TurnTimes, width: int, key: Key, task_id: str | None = None) -> list[Entry]:
    """The rows of the step `key`, or of one task of it, are marked."""
    if not times.spans:
        return paragraph("empty", _NO_TIMES, "dim", width)
    chart = _Chart(times, width, key, task_id)
    entries = [decoration("axis", chart.axis()), *chart.entries(times.spans, 0), decoration("gap", "")]
    if (legend := chart.legend()).plain:
        entries.append(Entry("legend", legend))
    if not times.is_measured:
        bound = " ≤ marks tasks that ran together." * any(span.is_upper_bound for span in all_of(times.spans))
        entries += paragraph("inferred", f"{_INFERRED}{bound} lgi run times each task and call.", "dim", width)
    return entries


class _Row(Entry):
    def __init__(self, key: Hashable, draw: Callable[[], Text], **options: Any) -> None:
        super().__init__(key, "", **options)
        self._draw = draw

    def label(self, is_open: bool) -> Text:
        return self._draw()


class _Chart:
    def __init__(self, times: TurnTimes, width: int, key: Key, task_id: str | None) -> None:
        self._times, self._clock = times, times.clock
        self._names = min(max(self._name_width(times.spans, 0), 14), width * 2 // 5)
        self._cells = max(width - self._names - _SECONDS - 2, 4)
        leaves = [span for span in all_of(times.spans) if span.kind == "task" and not _has_tasks(span)]
        slowest = max(leaves, key=self._seconds) if len(leaves) > 1 else None
        is_notable = slowest and not slowest.is_upper_bound and self._seconds(slowest) > _NOTABLE * self._clock.total
        self._slowest = slowest if is_notable else None
        of_step = [span for span in all_of(times.spans) if span.kind == "task" and span.key == key]
        # Those that never ended have the key of the step that they started from, which other tasks made.
        made = [span for span in of_step if span.outcome == "done"] or of_step
        self._current = {span.id for span in (made if task_id is None else of_step) if task_id in (None, span.task_id)}

    def legend(self) -> Text:
        kinds = dict.fromkeys(span.kind for span in all_of(self._times.spans) if span.kind != "wait")
        named: list[tuple[str, str]] = [(kind, _KIND_ROLES[kind]) for kind in kinds] if len(kinds) > 1 else []
        if slowest := self._slowest:
            named.append((f"slowest: {slowest.name}", "bad" if slowest.outcome == "failed" else "warning"))
        return line(*(line((_BAR, role), (f" {name}  ", "dim")) for name, role in named))

    def axis(self) -> Text:
        total = self._clock.total
        scale = between(line("0"), line(format_duration(total)), self._cells)
        if self._cells >= 30:
            half = self._cells // 2
            scale = line(fit("0", half), between(line(format_duration(total / 2)), scale[-8:], self._cells - half))
        what = ("", "") if self._times.is_measured else ("≈ inferred", "warning")
        return line(fit(what, self._names + _SECONDS + 2), (scale.plain, "dim"))

    def entries(self, spans: Sequence[Span], depth: int, may_group: bool = True) -> Iterator[Entry]:
        brief = self._brief(spans) if may_group else {}
        yield from (self._entry(span, depth) for span in spans if span.id not in brief)
        if grouped := list(brief.values()):
            name = line((count(len(grouped), "brief task"), "dim"))
            row = _Row(
                "brief",
                partial(self._line, name, grouped, depth, "dim"),
                children=lambda: self.entries(grouped, depth + 1, may_group=False),
            )
            row.is_current = any(map(self._is_current, grouped))
            yield row

    def _brief(self, spans: Sequence[Span]) -> dict[Hashable, Span]:
        limit = _BRIEF * max(map(self._seconds, spans), default=0)
        idle = (span for span in spans if span.kind == "task" and span.outcome == "done" and not span.inside)
        # A tool's name is part of the story, however quick it was.
        found = {s.id: s for s in idle if s.end is not None and self._seconds(s) < limit and not s.name.endswith(")")}
        return found if len(found) > 1 else {}

    def _entry(self, span: Span, depth: int) -> Entry:
        if span.kind == "wait":
            waited = format_duration(max((span.end or span.start) - span.start, 0))
            return Entry(span.id, (f"‖ waited {waited}, left out", "warning"), place=(span.key, ()))
        is_current = self._is_current(span)
        name_role = "chosen" if is_current else "node" if span.kind == "task" else ""
        name = line((span.name, name_role), _MARKS.get(span.outcome, ""))
        # One call says no more than its task does.
        only = span.inside[0] if len(span.inside) == 1 and span.inside[0].kind != "task" else span
        role = "bad" if span.outcome == "failed" else "warning" if span is self._slowest else _KIND_ROLES[only.kind]
        holds_current = any(map(self._is_current, all_of(span.inside)))
        row = _Row(
            span.id,
            partial(self._line, name, [span], depth, role),
            children=partial(self.entries, span.inside, depth + 1) if span.inside else None,
            starts_open=holds_current or (only is span and len(span.inside) <= _MOST_OPEN and depth < 2),
            place=(span.key, ()),
        )
        row.is_current = is_current
        return row

    def _is_current(self, span: Span) -> bool:
        return span.id in self._current

    def _seconds(self, span: Span) -> float:
        return self._clock.seconds(span) or 0

    def _name_width(self, spans: Sequence[Span], depth: int) -> int:
        brief = self._brief(spans)
        widths = (
            max(INDENT * depth + width_of(plain(span.name)) + 2, self._name_width(span.inside, depth + 1))
            for span in spans
            if span.id not in brief
        )
        return max(widths, default=0)

    def _line(self, name: Text, spans: list[Span], depth: int, role: str) -> Text:
        first = spans[0]
        sign = "≤" if first.is_upper_bound and len(spans) == 1 else "" if self._times.is_measured else "≈"
        took = "?" if first.end is None else sign + format_duration(sum(map(self._seconds, spans)))
        took_role = "warning" if first is self._slowest else "dim"
        room = max(self._names - INDENT * depth, 0)
        return line(fit_name(name, room), " ", fit((took, took_role), _SECONDS, True), " ", *self._bar(spans, role))

    def _bar(self, spans: list[Span], role: str) -> list[Part]:
        scale, cells = self._cells / (self._clock.total or 1), [" "] * self._cells
        for span in spans:
            start = min(round(self._clock.at(span.start) * scale), self._cells - 1)
            if span.end is None and span.outcome is None and self._times.is_measured:
                cells[start:] = _UNKNOWN * (self._cells - start)
                continue
            end = start if span.end is None else min(round(self._clock.at(span.end) * scale), self._cells)
            if end > start and self._seconds(span) * scale >= 0.5:
                cells[start:end] = _BAR * (end - start)
            elif cells[start] == " ":
                cells[start] = _SLIVER
        return [("".join(cells), role)]


def _has_tasks(span: Span) -> bool:
    return any(inner.kind == "task" for inner in span.inside)

"""A comparison as entries: one for each channel that changed, with its changes under it."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from functools import partial
from itertools import groupby, islice
from typing import NamedTuple, TypeAlias

from rich.text import Text

from inspector.analysis.diff.comparison import Comparison
from inspector.analysis.diff.items import is_number
from inspector.analysis.diff.text import Line, Piece, diff_lines
from inspector.analysis.diff.values import Change, type_label
from inspector.analysis.diff.words import common_start
from inspector.codec.appending import list_length
from inspector.codec.messages import is_transcript, role_of
from inspector.codec.value import Built, Items, Opaque, Value
from inspector.render.documents import document
from inspector.render.entries import CUT_NOTICE, INDENT, Entry, inference_entry, paragraph, parts_of, text_lines
from inspector.render.previews import heading, preview
from inspector.render.side_by_side import side_by_side
from inspector.render.text import Part, line, width_of, wrap_styled
from inspector.render.transcript import message_body, message_in_full
from inspector.support.paths import format_path
from inspector.support.units import count, format_growth

_SIGNS = {"added": ("+ ", "good"), "removed": ("- ", "bad"), "changed": ("~ ", "warning"), "moved": ("↕ ", "number")}
_LINE_SIGNS = {"added": ("+ ", "good"), "removed": ("- ", "bad"), "same": ("  ", "dim")}
# With this few changes in a channel, each starts open.
_FEW = 6
_TEXT_LINES = 8
_ROOM_FOR_TWO_COLUMNS = 110
_KEPT_AROUND_A_WORD = 40
_KEPT_BEFORE_A_CHANGE = 12
_KEPT_OF_A_CHANGE = 32
_LONGEST_READ_THROUGH = 8000
_MOST_COMPARED = 1_000_000
# One line of a text takes no more rows than this, or a long one that was replaced would hide its replacement.
_ROWS_OF_A_LINE = 12
# So many neighbours that left a list, or numbers that joined it, are shown as one.
_SHORTEST_RUN = 20
_Children: TypeAlias = Callable[[Entry], Iterable[Entry]]


class DiffLook(NamedTuple):
    """Of a text's diff."""

    rows: int = 60
    is_side_by_side: bool = False


USUAL = DiffLook()


def change_entries(comparison: Comparison, width: int, most: int | None = None, look: DiffLook = USUAL) -> list[Entry]:
    """At most `most` changes a channel are listed."""
    entries: list[Entry] = []
    for name in comparison.channels:
        runs = list(islice(_runs(comparison.changes_in(name)), None if most is None else most + 1))
        if not runs:
            continue
        if len(runs) == len(runs[0]) == 1 and _stands_alone(only := runs[0][0]):
            entries.append(change_entry(comparison.writers(only), only, 0, width, True, is_alone=True, look=look))
        else:
            entries.append(_channel(comparison, name, runs, width, most, look))
        inference = comparison.after.inferred.get(name) or comparison.before.inferred.get(name)
        if inference:
            entries.append(inference_entry(name, inference))
    return entries


def _stands_alone(change: Change) -> bool:
    """A channel's only change needs no heading, unless the heading would count a list's items."""
    if len(change.path) > 1:
        return change.op == "changed" or isinstance(change.path[1], str)
    return not (change.op == "added" and change.after and change.after.has_parts and is_transcript(change.after))


def _runs(changes: Iterable[Change]) -> Iterator[list[Change]]:
    """Each change alone, but for long runs of them, such as both ends of a window that slid."""

    def run_of(numbered: tuple[int, Change]) -> Hashable:
        place, change = numbered
        index, is_a_new_number = change.path[-1], change.op == "added" and change.after and is_number(change.after)
        if isinstance(index, int) and (change.op == "removed" or is_a_new_number):
            return change.op, change.path[:-1], index - place
        return place

    for _, group in groupby(enumerate(changes), run_of):
        run = [change for _, change in group]
        yield from [run] if len(run) >= _SHORTEST_RUN else ([change] for change in run)


def _run_entry(comparison: Comparison, run: list[Change], width: int) -> Entry:
    first, last = run[0], run[-1]
    items = Built(Items([item for change in run if (item := change.after or change.before)]))
    writers = list(dict.fromkeys(name for change in run for name in comparison.writers(change)))
    place = f"{format_path(first.path[1:-1])[:200]}[{first.path[-1]} … {last.path[-1]}]"
    return Entry(
        (first.op, first.path, "run"),
        line(_SIGNS[first.op], (place, "key"), "  ", preview(items)),
        note=_note(writers, *((items, None) if first.op == "removed" else (None, items))),
        value=items,
        children=lambda: (change_entry(comparison.writers(each), each, 1, width - INDENT, False) for each in run),
    )


def _channel(
    comparison: Comparison, name: str, runs: list[list[Change]], width: int, most: int | None, look: DiffLook
) -> Entry:
    before, after = comparison.before.values.get(name), comparison.after.values[name]
    if before is None:  # the first messages read better one by one
        runs = [[Change((name, index), "added", None, item)] for index, item in enumerate(after.items)]
    is_cut = most is not None and len(runs) > most
    summary = ("over " if is_cut else "") + count(sum(map(len, runs[:most])), "change")
    was, now = before and list_length(before), list_length(after)
    if now is not None and was != now:
        summary = ("" if before is None else f"{was or 0:,} → ") + count(now, "item")

    def children() -> Iterator[Entry]:
        for run in runs[:most]:
            if len(run) > 1:
                yield _run_entry(comparison, run, width - INDENT)
            else:
                yield change_entry(comparison.writers(run[0]), run[0], 1, width - INDENT, len(runs) <= _FEW, look=look)
        if is_cut:
            yield from paragraph("cut", f"… more changes; `lgi diff --json` lists all of {name}", "dim", width - INDENT)

    return Entry(
        name,
        line(_SIGNS["added" if before is None else "changed"], (name, "key"), (f"  {summary}", "dim")),
        note=_note(comparison.channel_writers(name), before, after),
        value=after,
        path=(name,),
        children=children,
        starts_open=True,
    )


def _note(writers: list[str], before: Value | None, after: Value | None) -> Text:
    growth = (after.size if after else 0) - (before.size if before else 0)
    return line((", ".join(writers), "node"), (f" {format_growth(growth):>6}", "dim"))


def change_entry(
    writers: list[str],
    change: Change,
    skip: int,
    width: int,
    starts_open: bool,
    is_alone: bool = False,
    look: DiffLook = USUAL,
) -> Entry:
    """`skip` is how much of the path the entry above already shows."""
    before, after = change.before, change.after
    value = after or before
    assert value is not None
    name = line(_SIGNS[change.op], (format_path(change.path[skip:])[:200], "key"), "  ")
    note = _note(writers, before, after)
    room = width - width_of(name.plain) - width_of(note.plain) - 1
    inner = width - INDENT
    key = change.path[0] if is_alone else (change.op in ("removed", "moved") and change.op, change.path)

    def made(detail: Part, children: _Children | None = None, is_open: bool = starts_open) -> Entry:
        return _ChangeEntry(key, change, name, line(detail), note, children, is_open)

    if change.op == "moved":
        return made(line((f"from [{change.moved_from}]  ", "dim"), preview(value)))
    if before is None or after is None:
        shown = preview(value)
        if value.has_parts and role_of(value):
            return made(shown, lambda owner: message_body(value, owner, inner), starts_open and _overflows(shown, room))
        if value.has_parts:
            small = len(value.items) + len(value.fields) <= 2 * _FEW
            return made(
                shown, lambda _: parts_of(value, change.path), starts_open and small and _overflows(shown, room)
            )
        if (text := value.text_start((_TEXT_LINES + 1) * inner)) is not None and _overflows(shown, room):
            return made(shown, lambda owner: text_lines(text, inner, _TEXT_LINES, owner))
        return made(shown)

    old, new = preview(before), preview(after)
    if old.plain == new.plain and not after.is_text and isinstance(after.shape, Opaque):
        return made(line(new, ("  same size, other contents", "warning")))
    types = type_label(before), type_label(after)
    retyped = line((f"{types[0]} → {types[1]}  " if types[0] != types[1] else "", "warning"))
    inline = line(retyped, (old.plain, "bad"), (" → ", "dim"), (new.plain, "good"))
    if not _overflows(inline, room):
        return made(inline)
    if types == ("str", "str"):
        return made(
            _from_first_difference(before, after), lambda owner: _text_change(before, after, owner, inner, look)
        )
    sides = (("before", "removed", before), ("after", "added", after))
    return made(
        inline,
        lambda _: [
            Entry(side, line(_SIGNS[op], preview(part)), value=part, path=change.path) for side, op, part in sides
        ],
    )


def _from_first_difference(before: Value, after: Value) -> Text:
    """Two long texts on one line, which their common start would otherwise fill."""
    old, new = before.text_start(_MOST_COMPARED) or "", after.text_start(_MOST_COMPARED) or ""
    start = max(common_start(old, new) - _KEPT_BEFORE_A_CHANGE, 0)
    end = start + _KEPT_OF_A_CHANGE
    was, now = (("…" if start else '"') + text[start:end] + ("…" if len(text) > end else '"') for text in (old, new))
    return line((was, "bad"), (" → ", "dim"), (now, "good"))


def _overflows(text: Text, room: int) -> bool:
    return width_of(text.plain) > room or "↵" in text.plain


class _ChangeEntry(Entry):
    def __init__(
        self,
        key: Hashable,
        change: Change,
        name: Text,
        detail: Text,
        note: Text,
        children: _Children | None,
        is_open: bool,
    ) -> None:
        super().__init__(
            key,
            line(name, detail),
            note=note,
            value=change.after or change.before,
            path=change.path,
            children=children and (lambda: children(self)),
            starts_open=is_open,
        )
        self._change = change
        self._name = name

    def label(self, is_open: bool) -> Text:
        """Once open, the lines below say what the preview would."""
        if not is_open:
            return super().label(is_open)
        before, after = self._change.before, self._change.after
        if before and after:
            types = type_label(before), type_label(after)
            return line(self._name, (f"{types[0]} → {types[1]}" if types[0] != types[1] else "", "warning"))
        assert self.value is not None
        return line(self._name, heading(self.value) if self.value.has_parts else "")

    def in_full(self) -> Iterable[str | Text]:
        before, after = self._change.before, self._change.after
        if before and after and self._change.op == "changed":
            return _whole_diff(document(before), document(after), lambda lines: map(_whole_line, lines))
        assert self.value is not None
        return message_in_full(self.value) if self.value.has_parts and role_of(self.value) else super().in_full()

    def formatted(self, width: int) -> Iterable[str | Text] | None:
        before, after = self._change.before, self._change.after
        if before and after and self._change.op == "changed":
            draw = partial(side_by_side, draw=_whole_line, width=width)
            return _whole_diff(document(before), document(after), draw) if width >= _ROOM_FOR_TWO_COLUMNS else None
        assert self.value is not None
        is_message = self.value.has_parts and role_of(self.value)
        return message_in_full(self.value, width=width) if is_message else super().formatted(width)


def _whole_line(shown: Line) -> Text:
    return _diff_line(shown, elide=False)


def _whole_diff(before: str, after: str, draw: Callable[[Iterable[Line]], Iterable[Text]]) -> Iterator[Text]:
    """In a long text the changes come first, or each would be screens away from the next."""
    brief = list(diff_lines(before, after)) if len(after) > _LONGEST_READ_THROUGH else []
    if brief and sum(len(piece.text) for shown in brief for piece in shown.pieces) < len(after) // 2:
        yield from draw(brief)
        yield from (line(""), line(("── The whole text", "strong")))
    yield from draw(diff_lines(before, after, None))


def _text_change(before: Value, after: Value, owner: Entry, width: int, look: DiffLook) -> Iterator[Entry]:
    lines, rows = diff_lines(document(before), document(after)), look.rows

    def wrapped() -> Iterator[Text]:
        if look.is_side_by_side:
            yield from side_by_side(lines, partial(_diff_line, elide=True), width, _ROWS_OF_A_LINE)
            return
        for shown in lines:
            text = _diff_line(shown, elide=True)
            parts = wrap_styled(text[2 : (_ROWS_OF_A_LINE + 1) * width + 2], width - 2)
            for number, part in enumerate(parts[:_ROWS_OF_A_LINE]):
                yield line("  " if number else text[:2], part)
            if len(parts) > _ROWS_OF_A_LINE:
                yield line("  ", (CUT_NOTICE, "dim"))

    for number, text in enumerate(islice(wrapped(), rows + 1)):
        label = text if number < rows else line((CUT_NOTICE, "dim"))
        yield Entry(number, label, value=after, path=owner.path, in_full=owner.in_full, formatted=owner.formatted)


def _diff_line(shown: Line, elide: bool) -> Text:
    if shown.kind == "skipped":
        return line((f"  ⋯ {count(shown.number, 'equal line')}", "dim"))
    if shown.kind == "parted":
        return line((f"  {count(shown.number, 'edit')} in one long line:", "dim"))
    sign, role = _LINE_SIGNS[shown.kind]
    pieces = _elided(shown) if elide else shown.pieces
    parts = ((piece.text.replace("\t", "    "), f"{shown.kind}-word" if piece.differs else role) for piece in pieces)
    return line((sign, role), *parts)


def _elided(shown: Line) -> Iterator[Piece]:
    """Long equal stretches are cut, so that the words that differ are in view."""
    keep, last = _KEPT_AROUND_A_WORD, len(shown.pieces) - 1
    for place, piece in enumerate(shown.pieces[:500]):
        if piece.differs or len(piece.text) <= 3 * keep or (last == 0 and shown.kind != "same"):
            yield Piece(piece.text[:20_000], piece.differs)
        else:
            head = piece.text[:keep] if place > 0 or last == 0 else ""
            yield Piece(f"{head}⋯{piece.text[-keep:] if place < last else ''}", False)

"""Folding outlines. Every detail view is a list of entries, which the TUI draws and the commands print."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from typing import NamedTuple, TypeAlias

from rich.text import Text

from inspector.codec.value import Fields, Items, Value
from inspector.history.rebuild import Inference
from inspector.render.documents import document, highlighted
from inspector.render.previews import ROOM, heading, preview
from inspector.render.text import Part, line, wrap
from inspector.support.cancel import stop_if_cancelled
from inspector.support.keys import Key
from inspector.support.paths import Path, format_path
from inspector.support.units import format_size

Address: TypeAlias = tuple[Hashable, ...]
# What to call a text that is to be copied, and a way to make it.
Copied: TypeAlias = tuple[str, Callable[[], str]]
INDENT = 2
GROUP = 5000
# Above this, opening a value may take long enough to be felt.
HEAVY_BYTES = 200_000
_NO_NOTE = Text()


class SourceLine(NamedTuple):
    """A line of the recorded program. All of it is stored data."""

    file: str
    line: int
    code: str


class Entry:
    """A line that may have lines under it. `key` tells it from its siblings, and stays the same from step to step."""

    # The cursor passes over it.
    is_decoration = False
    # It stands for the selected step, so the cursor comes to it.
    is_current = False

    def __init__(
        self,
        key: Hashable,
        label: Part,
        *,
        note: Text = _NO_NOTE,
        value: Value | None = None,
        path: Path | None = None,
        children: Callable[[], Iterable["Entry"]] | None = None,
        starts_open: bool = False,
        in_full: Callable[[], Iterable[str | Text]] | None = None,
        formatted: Callable[[int], Iterable[str | Text] | None] | None = None,
        place: tuple[Key, Path] | None = None,
        source: SourceLine | None = None,
        copied: Copied | None = None,
    ) -> None:
        self.key = key
        self.source = source
        # In place of the value.
        self.copied = copied
        # In a list of results, the step and the field that this one is about.
        self.place = place
        self.value = value
        self.path = path
        self.starts_open = starts_open
        self._label = label
        self._note = note
        self._children = children
        self._in_full = in_full
        self._formatted = formatted

    def label(self, is_open: bool) -> Text:
        return line(self._label)

    @property
    def note(self) -> Text:
        return self._note

    @property
    def can_open(self) -> bool:
        return self._children is not None

    @cached_property
    def children(self) -> list["Entry"]:
        return list(self._children()) if self._children else []

    @property
    def is_heavy(self) -> bool:
        return self.value is not None and self.value.size > HEAVY_BYTES

    @property
    def title(self) -> str:
        return format_path(self.path) if self.path else self.label(True).plain.strip()[:60]

    def in_full(self) -> Iterable[str | Text]:
        """All that the entry stands for, unwrapped. Strings are as stored, and may span lines."""
        if self._in_full is not None:
            return self._in_full()
        return [self.label(False) if self.value is None else document(self.value)]

    def formatted(self, width: int) -> Iterable[str | Text] | None:
        """The same, easier to read at that width. None if there is only the one way to show it."""
        if self._formatted is not None:
            return self._formatted(width)
        is_json = self._in_full is None and self.value is not None and self.value.has_parts
        return highlighted(self.value) if is_json and self.value else None


class ValueEntry(Entry):
    """A value and its size. Nothing is decoded until the line is drawn or opened."""

    def __init__(
        self, name: str | int, value: Value, path: Path | None, *, starts_open: bool = False, inferred: bool = False
    ) -> None:
        super().__init__(
            name, "", value=value, path=path, starts_open=starts_open, children=partial(parts_of, value, path)
        )
        self._value = value
        self._inferred = inferred

    def label(self, is_open: bool) -> Text:
        name = (f"[{self.key}]", "dim") if isinstance(self.key, int) else (str(self.key)[:ROOM], "key")
        return line(name, "  ", heading(self._value) if is_open else self._preview)

    @cached_property
    def _preview(self) -> Text:
        return preview(self._value)

    @property
    def note(self) -> Text:
        return line(("inferred ≈" if self._inferred else "", "warning"), (format_size(self._value.size), "dim"))

    @property
    def can_open(self) -> bool:
        return self._value.has_parts


class Row(NamedTuple):
    address: Address
    entry: Entry
    is_open: bool

    @property
    def label(self) -> Text:
        entry = self.entry
        fold = "▾ " if self.is_open else "▸ " if entry.can_open else "  "
        return line(" " * (INDENT * (len(self.address) - 1)), (fold, "dim"), entry.label(self.is_open))

    @property
    def hidden_text(self) -> str:
        """What is folded under this row or cut from it, for searching. It may take a while to decode."""
        entry = self.entry
        if self.is_open or not (entry.can_open or "…" in entry.label(False).plain):
            return ""
        return "\n".join(map(str, entry.in_full()))


def flatten(entries: Iterable[Entry], folds: Mapping[Address, bool], above: Address = ()) -> Iterator[Row]:
    """The visible rows. `folds` holds what the user opened or closed."""
    stop_if_cancelled()
    for entry in entries:
        address = (*above, entry.key)
        is_open = folds.get(address, entry.starts_open) and entry.can_open
        if entry.is_heavy:
            entry.label(is_open)  # decoded now, so that drawing it is quick
        yield Row(address, entry, is_open)
        if is_open:
            yield from flatten(entry.children, folds, address)


def parts_of(value: Value, path: Path | None) -> Iterable[Entry]:
    shape = value.shape
    if isinstance(shape, Items):
        return _grouped(range(len(shape.items)), shape.items, path, 0)
    if isinstance(shape, Fields):
        return _grouped(list(shape.fields), list(shape.fields.values()), path, 0)
    return ()


def _grouped(names: Sequence[str | int], values: Sequence[Value], path: Path | None, first: int) -> Iterator[Entry]:
    if len(values) <= GROUP:
        for name, value in zip(names, values, strict=True):
            yield ValueEntry(name, value, None if path is None else (*path, name))
        return
    for start in range(0, len(values), GROUP):
        yield _group(names[start : start + GROUP], values[start : start + GROUP], path, first + start)


def _group(names: Sequence[str | int], values: Sequence[Value], path: Path | None, first: int) -> Entry:
    return Entry(
        ("group", first),
        (f"[{first} … {first + len(values) - 1}]", "dim"),
        note=line((format_size(sum(value.size for value in values)), "dim")),
        children=lambda: _grouped(names, values, path, first),
    )


def decoration(key: Hashable, label: Part) -> Entry:
    entry = Entry(key, label)
    entry.is_decoration = True
    return entry


def paragraph(key: Hashable, text: str, role: str, width: int) -> list[Entry]:
    """A notice, wrapped."""
    return [Entry((key, number), (part, role), in_full=lambda: [text]) for number, part in enumerate(wrap(text, width))]


def inference_entry(key: Hashable, inference: Inference) -> Entry:
    """One line, with the verdict first. Reading it in full gives the whole sentence."""
    role = "bad" if inference.is_doubtful else "warning"
    label = line((f"≈ inferred, {inference.check}", role), (f": {inference.assumption}", "dim"))
    return Entry((key, "inferred"), label, in_full=lambda: [f"This value is {inference}."])


def line_of(owner: Entry, key: Hashable, label: Part) -> Entry:
    """It stands for its owner, so that reading or copying it gives the whole."""
    return Entry(
        key,
        label,
        value=owner.value,
        path=owner.path,
        in_full=owner.in_full,
        formatted=owner.formatted,
        source=owner.source,
    )


def text_lines(text: str, width: int, most: int, owner: Entry, role: str = "") -> Iterator[Entry]:
    """The start of a text, wrapped."""
    for number, part in enumerate(wrap(text[: (most + 1) * width], width)):
        label = (part, role) if number < most else (CUT_NOTICE, "dim")
        yield line_of(owner, ("line", number), label)
        if number == most:
            return


# Each front says how to see the rest: the TUI in its footer, and a command at the end of its output.
CUT_NOTICE = "… more"

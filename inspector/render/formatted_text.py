"""What a message says, as Markdown or JSON: its start as entries, and all of it for reading."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

import msgspec
from rich.text import Text

from inspector.render.entries import CUT_NOTICE, Entry, line_of, text_lines
from inspector.render.highlight import looks_like_json
from inspector.render.markdown import LONGEST_FORMATTED, formatted, has_formatting, is_too_much
from inspector.render.text import line

_CUT = line((CUT_NOTICE, "dim"))


def formatted_lines(text: str, width: int, most: int, owner: Entry, role: str = "") -> Iterator[Entry]:
    """As `text_lines`. A text with a role, such as a tool's result, is not Markdown, and an error keeps its colour."""
    start = text[: (most + 1) * width]
    if not (role == "key" and looks_like_json(start) if role else has_formatting(start)):
        return text_lines(text, width, most, owner, role)
    lines = _start(start, width, most, len(text) >= (most + 1) * width)
    return (line_of(owner, ("line", number), each) for number, each in enumerate(lines))


def lazily_formatted_lines(text: str, width: int, most: int, owner: Entry, role: str = "") -> Iterator[Entry]:
    """It takes as many rows as the raw text would, so nothing is parsed until one is drawn."""
    start = text[: (most + 1) * width]
    if role or not has_formatting(start):
        return formatted_lines(text, width, most, owner, role)
    rows = list(text_lines(text, width, most, owner))
    lines = partial(_in_rows, start, width, len(rows), len(text) >= (most + 1) * width)
    return (_LazyLine(row, lines, number) for number, row in enumerate(rows))


def formatted_in_full(text: str, width: int, is_result: bool) -> Iterable[str | Text]:
    if looks_like_json(text) and len(text) <= LONGEST_FORMATTED:
        return formatted(_indented(text), width)
    if is_result:
        return [text]
    return (
        [line(("Too long to format, so shown as stored.", "dim")), text]
        if is_too_much(text)
        else formatted(text, width)
    )


def _indented(text: str) -> str:
    try:
        indented = msgspec.json.format(text)
    except (msgspec.DecodeError, RecursionError, UnicodeError):
        return text
    return indented if len(indented) <= LONGEST_FORMATTED else text


def _start(text: str, width: int, most: int, is_cut: bool) -> list[Text]:
    # Marks take rows of their own, so the raw lines that can show are a few more than `most`.
    kept = text.split("\n", 2 * most + 1)
    lines = formatted("\n".join(kept[: 2 * most + 1]), width)
    return [*lines[:most], _CUT] if is_cut or len(lines) > most or len(kept) > 2 * most + 1 else list(lines)


def _in_rows(text: str, width: int, rows: int, is_cut: bool) -> list[Text]:
    lines = _start(text, width, rows, is_cut)
    return lines if len(lines) <= rows else [*lines[: rows - 1], _CUT]


class _LazyLine(Entry):
    def __init__(self, raw: Entry, lines: Callable[[], Sequence[Text]], number: int) -> None:
        super().__init__(raw.key, "", value=raw.value, path=raw.path, in_full=raw.in_full, formatted=raw.formatted)
        self._lines, self._number = lines, number

    def label(self, is_open: bool) -> Text:
        lines = self._lines()
        return lines[self._number] if self._number < len(lines) else Text()

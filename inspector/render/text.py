"""Building, fitting and wrapping lines. Styles are roles, which each front maps to its own colours."""

import re
from collections.abc import Iterator, Mapping
from itertools import pairwise

from rich.cells import cell_len, get_character_cell_size, set_cell_size
from rich.segment import Segment
from rich.style import Style
from rich.text import Span, Text

from inspector.render.safe import safe

# Each role, and how a plain terminal shows it.
ROLES = {
    "dim": "dim",
    "strong": "bold",
    "emphasis": "italic",
    "heading": "bold underline",
    "key": "cyan",
    "node": "magenta",
    "number": "blue",
    "good": "green",
    "bad": "red",
    "warning": "yellow",
    "bar": "blue",
    "added-word": "bold green underline",
    "removed-word": "bold red underline",
    "match": "reverse",
    "chosen": "bold magenta reverse",
}
# A text and its role, which may be empty.
Piece = tuple[str, str]
Part = str | Piece | Text
# ASCII and lgi's own marks take one cell each. Rich measures anything else, a character at a time.
_is_narrow = re.compile("[ -~·Δ…‖←↑→↵≈⋯─│├┆▸▾○●✓✗]*").fullmatch


def line(*parts: Part) -> Text:
    """Join texts, each with an optional role. Strings are made safe here, so callers pass them as stored."""
    pieces, spans, length = [], [], 0
    for part in parts:
        if isinstance(part, Text):
            piece = part.plain
            for start, end, role in part.spans:
                spans.append(Span(start + length, end + length, role))
        elif isinstance(part, str):
            piece = safe(part)
        else:
            piece = safe(part[0])
            if piece and part[1]:
                spans.append(Span(length, length + len(piece), part[1]))
        pieces.append(piece)
        length += len(piece)
    return Text("".join(pieces), spans=spans)


def plain(part: Part) -> str:
    return safe(part) if isinstance(part, str) else safe(part[0]) if isinstance(part, tuple) else part.plain


def width_of(text: str) -> int:
    return len(text) if text.isascii() or _is_narrow(text) else cell_len(text)


def fit(part: Part, width: int, right: bool = False) -> Text:
    """Exactly `width` cells: padded, or cut with an ellipsis."""
    spare = width - width_of(plain(part))
    if spare >= 0:
        return line(" " * spare, part) if right else line(part, " " * spare)
    text = line(part)
    text.truncate(max(width, 0), overflow="ellipsis" if width > 0 else "crop")
    return text


def clipped(pieces: list[Piece], width: int) -> list[Piece]:
    """As `fit`, for safe pieces. A list of a thousand rows is much quicker without a Text for each cell."""
    spare = width - width_of("".join([text for text, _ in pieces]))
    if spare >= 0 or width <= 0:
        return [*pieces, (" " * spare, "")] if spare >= 0 else []
    kept: list[Piece] = []
    room = width - 1
    for text, role in pieces:
        if (cells := width_of(text)) > room:
            return [
                *kept,
                ((text[:room] if cells == len(text) and _is_narrow(text) else set_cell_size(text, room)) + "…", role),
            ]
        kept.append((text, role))
        room -= cells
    return kept


def fit_both_ends(text: Text, width: int) -> Text:
    """As `fit`, but cut in the middle, for names such as `Middleware.before_model` that differ at the end."""
    tail = width // 2
    if width_of(text.plain) <= width or tail < 2 or not text.plain[-tail:].isascii():
        return fit(text, width)
    return line(fit(text, width - tail), text[len(text.plain) - tail :])


def between(left: Text, right: Text, width: int) -> Text:
    """`left`, and `right` against the far edge. `left` gives way first, but keeps half the room."""
    right_width = min(width_of(right.plain), max(width // 2, width - width_of(left.plain) - 1))
    if not right_width:
        return fit(left, width)
    return line(fit(left, width - right_width - 1), " ", fit(right, right_width))


def split_lines(text: str) -> list[str]:
    return text.replace("\r\n", "\n").replace("\t", "    ").split("\n")


def wrap(text: str, width: int) -> Iterator[str]:
    """Safe lines of at most `width` cells, broken at spaces where there are any."""
    for stored in split_lines(text):
        shown = safe(stored)
        if len(shown) <= width and shown.isascii():
            yield shown
            continue
        start = 0
        for end in _breaks(shown, width):
            yield shown[start:end]
            start = end
        yield shown[start:]


def wrap_styled(text: Text, width: int) -> list[Text]:
    breaks = list(_breaks(text.plain, width))
    return list(text.divide(breaks)) if breaks else [text]


def _breaks(text: str, width: int) -> Iterator[int]:
    width, start = max(width, 4), 0
    while True:
        window = text[start : start + width]
        end = start + len(window)
        if not window.isascii():
            cells = 0
            for offset, character in enumerate(window):
                cells += get_character_cell_size(character)
                if cells > width:
                    end = start + offset
                    break
        if end >= len(text):
            return
        start = text.rfind(" ", start + (end - start) // 2, end) + 1 or end
        yield start


def segments(text: Text, palette: Mapping[str, Style], base: Style | None = None) -> list[Segment]:
    """Where spans overlap, the later one is drawn over the earlier."""
    whole = text.plain
    edges = sorted({0, len(whole), *(edge for span in text.spans for edge in span[:2] if edge < len(whole))})
    found = []
    for start, end in pairwise(edges):
        style = base
        for span in text.spans:
            if span.start <= start < span.end:
                role = palette[str(span.style)]
                style = role if style is None else style + role
        found.append(Segment(whole[start:end], style))
    return found

"""The rows in a table's tree of pages."""

import struct
from collections.abc import Iterator
from typing import NamedTuple, TypeAlias

from inspector.store.sqlite.salvage.pages import HEADER_BYTES, Pages
from inspector.support.cancel import stop_if_cancelled

Cell: TypeAlias = int | float | str | bytes | None
# The rowids above the first, up to and with the second.
Span: TypeAlias = tuple[float, float]
_INTERIOR, _LEAF = b"\x05", b"\x0d"
_FIXED_SIZES = (0, 1, 2, 3, 4, 6, 8, 8, 0, 0, 0, 0)
_MALFORMED = (IndexError, ValueError, struct.error)


class Row(NamedTuple):
    rowid: int
    # Up to the first that is not all there.
    cells: list[Cell]
    # How many it was stored with.
    width: int


def walk(pages: Pages, root: int, seen: set[int]) -> tuple[list[int], list[Span]]:
    """The leaves that can be reached from a root, and the rowids that lay under the pages that are gone."""
    leaves: list[int] = []
    gaps: list[Span] = []
    waiting: list[tuple[int, float, float]] = [(root, float("-inf"), float("inf"))]
    while waiting:
        stop_if_cancelled()
        number, low, high = waiting.pop()
        if number in seen:
            continue
        seen.add(number)
        page, start = pages.read(number), _start(number)
        if page[start : start + 1] == _LEAF:
            leaves.append(number)
        elif children := _children(page, start, pages.size):
            bounds = [low, *(key for _, key in children[:-1]), high]
            waiting += reversed([(child, bounds[at], bounds[at + 1]) for at, (child, _) in enumerate(children)])
        else:
            gaps.append((low, high))
    return leaves, gaps


def is_leaf(pages: Pages, number: int) -> bool:
    return pages.read(number).startswith(_LEAF)


def rows_in(pages: Pages, leaf: int) -> Iterator[Row]:
    page = pages.read(leaf)
    for at in _cell_offsets(page, _start(leaf), 8):
        try:
            size, at = _varint(page, at)
            rowid, at = _varint(page, at)
            yield Row(rowid - (rowid >> 63 << 64), *_record(_payload(pages, page, at, size), pages.encoding))
        except _MALFORMED:
            continue


def _start(number: int) -> int:
    return HEADER_BYTES if number == 1 else 0


def _children(page: bytes, start: int, page_size: int) -> list[tuple[int, int]]:
    """Each with its highest rowid. None of them unless it is a whole interior page."""
    if len(page) < page_size or page[start : start + 1] != _INTERIOR:
        return []
    try:
        cells = [(int.from_bytes(page[at : at + 4]), _varint(page, at + 4)[0]) for at in _cell_offsets(page, start, 12)]
    except _MALFORMED:
        return []
    return [*cells, (int.from_bytes(page[start + 8 : start + 12]), 0)]


def _cell_offsets(page: bytes, start: int, header: int) -> tuple[int, ...]:
    listed = page[start + header : start + header + 2 * int.from_bytes(page[start + 3 : start + 5])]
    return struct.unpack_from(f">{len(listed) // 2}H", listed)


def _varint(data: bytes, at: int) -> tuple[int, int]:
    """The number, and where it ends."""
    number = 0
    for end in range(at, at + 8):
        number = number << 7 | data[end] & 0x7F
        if data[end] < 0x80:
            return number, end + 1
    return number << 8 | data[at + 8], at + 9


def _payload(pages: Pages, page: bytes, at: int, size: int) -> bytes:
    """What does not fit in the leaf is in a chain of pages, each of which starts with the number of the next."""
    usable = pages.usable
    if size <= usable - 35:
        return page[at : at + size]
    least = (usable - 12) * 32 // 255 - 23
    local = least + (size - least) % (usable - 4)
    local = local if local <= usable - 35 else least
    parts, link, left = [page[at : at + local]], page[at + local : at + local + 4], size - local
    followed: set[bytes] = set()
    while left > 0 and len(link) == 4 and link not in followed:
        followed.add(link)
        more = pages.read(int.from_bytes(link))
        parts.append(more[4 : min(usable, 4 + left)])
        link, left = more[:4] if len(more) >= usable else b"", left - len(parts[-1])
    return b"".join(parts)


def _record(data: bytes, encoding: str) -> tuple[list[Cell], int]:
    body, at = _varint(data, 0)
    kinds, header_end = [], body
    while at < header_end:
        kind, at = _varint(data, at)
        kinds.append(kind)
    cells: list[Cell] = []
    for kind in kinds:
        end = body + (_FIXED_SIZES[kind] if kind < 12 else (kind - 12) // 2)
        if end > len(data):
            break
        cells.append(_cell(kind, data[body:end], encoding))
        body = end
    return cells, len(kinds)


def _cell(kind: int, data: bytes, encoding: str) -> Cell:
    if kind >= 12:
        return data.decode(encoding, "replace") if kind & 1 else data
    if kind == 7:
        return float(struct.unpack(">d", data)[0])
    return kind - 8 if kind in (8, 9) else int.from_bytes(data, signed=True) if data else None

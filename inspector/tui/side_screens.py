"""The screens beside the main one, which any screen can reach. Their code is imported when first wanted."""

from collections.abc import Callable
from typing import NamedTuple

from textual.binding import Binding
from textual.screen import Screen

from inspector.api.source import Source
from inspector.tui.topics import BYTES, FAULTS, FIELDS


class SideScreen(NamedTuple):
    key: str
    description: str
    topic: Binding.Group
    make: Callable[[Source], Screen[None]]


def _doctor(source: Source) -> Screen[None]:
    from inspector.api.checks import doctor
    from inspector.tui.screens.findings import FindingsScreen

    return FindingsScreen("Doctor", source, "Gravest first", "Nothing wrong was found.", lambda: doctor(source))


def _sizes(source: Source) -> Screen[None]:
    from inspector.tui.screens.sizes import SizesScreen

    return SizesScreen(source)


def _audit(source: Source) -> Screen[None]:
    from inspector.api.checks import audit
    from inspector.tui.screens.findings import FindingsScreen

    note = "By estimated saving; two findings may count the same bytes"
    if_none = "Nothing worth saving was found. S shows where the bytes are."
    return FindingsScreen("Audit", source, note, if_none, lambda: audit(source, {}))


def _memory(source: Source) -> Screen[None]:
    from inspector.tui.screens.memory import MemoryScreen

    return MemoryScreen(source)


SIDE_SCREENS = {
    "doctor": SideScreen("D", "Doctor: what went wrong", FAULTS, _doctor),
    "memory": SideScreen("M", "Long-term memory: the Store", FIELDS, _memory),
    "sizes": SideScreen("S", "Sizes: where the bytes are", BYTES, _sizes),
    "audit": SideScreen("A", "Audit: what could be saved", BYTES, _audit),
}

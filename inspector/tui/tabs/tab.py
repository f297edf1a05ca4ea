"""What a tab of the detail pane is."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from inspector.render.entries import Entry
from inspector.support.keys import Key
from inspector.tui.report import Report
from inspector.tui.selection import Selected


class Room(NamedTuple):
    width: int
    height: int


class Tab(NamedTuple):
    """Its functions run in a job."""

    name: str
    # The entries, and a caption.
    page: Callable[[Selected, Room], tuple[Iterable[Entry], str]]
    opens_at_its_end: bool = False
    # Whether its entries' paths are of the state.
    has_fields: bool = True
    # For the footer, in place of the pane's.
    hints: tuple[tuple[str, str], ...] = ()
    # Where `enter` (0), `h` (-1) or `l` (1) on an entry goes: to a step, to a list, or nowhere, with the reason.
    # None leaves the key its usual meaning.
    leads_to: Callable[[Entry, int], Key | Report | str | None] | None = None
    # For a narrow pane.
    short_name: str = ""


def of_width(
    entries: Callable[[Selected, int], Iterable[Entry]],
    caption: Callable[[Selected], str] = lambda selected: selected.step.name,
) -> Callable[[Selected, Room], tuple[Iterable[Entry], str]]:
    """The page of a tab that needs only the width. An entry that cannot be read leaves it its caption."""

    def page(selected: Selected, room: Room) -> tuple[Iterable[Entry], str]:
        def later() -> Iterable[Entry]:
            yield from entries(selected, room.width)

        return later(), caption(selected)

    return page

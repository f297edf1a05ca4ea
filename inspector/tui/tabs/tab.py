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
    # Whether there is room for two columns.
    is_wide: bool = False
    # Whether the user asked for the second of the tab's `views`.
    is_plain: bool = False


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
    # What to call its formatted view and its plain one, if it has both.
    views: tuple[str, str] | None = None
    # Whether they differ only in a wide pane.
    needs_width: bool = False
    # For a narrow pane.
    short_name: str = ""


def captioned(
    entries: Callable[[Selected, Room], Iterable[Entry]],
    caption: Callable[[Selected], str] = lambda selected: selected.step.name,
) -> Callable[[Selected, Room], tuple[Iterable[Entry], str]]:
    """A page that keeps its caption if its entries cannot be read."""

    def page(selected: Selected, room: Room) -> tuple[Iterable[Entry], str]:
        def later() -> Iterable[Entry]:
            yield from entries(selected, room)

        return later(), caption(selected)

    return page

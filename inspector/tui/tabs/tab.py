"""What a tab of the detail pane is."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from inspector.render.entries import Entry
from inspector.tui.selection import Selected


class Tab(NamedTuple):
    """Its functions run in a job."""

    name: str
    # Given the width.
    entries: Callable[[Selected, int], Iterable[Entry]]
    caption: Callable[[Selected], str] = lambda selected: selected.step.name
    opens_at_its_end: bool = False
    # Whether its entries' paths are of the state.
    has_fields: bool = True
    # For the footer, in place of the pane's.
    hints: tuple[tuple[str, str], ...] = ()

"""Fields that stay in view while stepping."""

from collections.abc import Sequence

from rich.text import Text

from inspector.analysis.provenance.tracking import Tracker, differs
from inspector.history.thread import Thread
from inspector.render.previews import preview
from inspector.render.text import fit, line
from inspector.support.keys import Key
from inspector.support.paths import format_path
from inspector.tui.widgets.panel import Panel

MOST_PINS = 4


class Pins(Panel):
    def __init__(self) -> None:
        super().__init__("pins")
        self.border_title = "Pinned"
        self.display = False
        self.trackers: list[Tracker] = []

    def toggle(self, tracker: Tracker) -> None:
        others = [pin for pin in self.trackers if (pin.channel, pin.parts) != (tracker.channel, tracker.parts)]
        self.trackers = others if len(others) < len(self.trackers) else [*others, tracker][-MOST_PINS:]
        self.styles.height = len(self.trackers) + 2

    def show_lines(self, lines: list[Text]) -> None:
        self.show(lambda width, _: (fit(text, width) for text in lines))


def pin_lines(trackers: Sequence[Tracker], thread: Thread, key: Key) -> list[Text]:
    """Reads, so it runs in a job. A field that this step changed is marked."""
    parent, lines = thread.parent(key), []
    for tracker in trackers:
        found = tracker.find(thread.state(key).values)
        is_changed = differs(parent and tracker.find(thread.state(parent).values), found)
        shown = preview(found.value) if found else line(("not at this step", "dim"))
        lines.append(
            line(
                ("~ " if is_changed else "  ", "warning"),
                (format_path(found.path if found else tracker.path), "key"),
                "  ",
                shown,
            )
        )
    return lines

"""Choosing the metadata keys that the list of threads shows."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from inspector.api.selection import MetadataKey, metadata_keys
from inspector.api.source import Source
from inspector.api.threads import ThreadRow
from inspector.render.text import fit, line, width_of
from inspector.tui.jobs import Jobs
from inspector.tui.screens.base import BaseScreen
from inspector.tui.widgets.line_list import LineList

_MOST_THREADS = 1000
_WIDEST_KEY = 32


class KeyList(LineList[MetadataKey]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("space,enter", "open", "Show the key, or hide it", id="column")]
    HINTS: ClassVar = [("j/k", "move"), ("space", "show or hide"), ("/", "search")]
    HEADING_HEIGHT = 1

    def __init__(self, jobs: Jobs, chosen: list[str], changed: Callable[[list[str]], None]) -> None:
        super().__init__(jobs, "keys")
        self._chosen, self._changed = list(chosen), changed
        self._key_width = 0

    def show(self, keys: list[MetadataKey]) -> None:
        keys += [MetadataKey(name, 0, []) for name in self._chosen if all(key.name != name for key in keys)]
        self._key_width = min(max([len("key"), *(width_of(key.name) for key in keys)]), _WIDEST_KEY)
        self.empty_notice = "These threads have no metadata. Pass config={'metadata': {...}} when you run the graph."
        self.set_items(keys)

    def draw_heading(self, width: int) -> Text:
        return line((f"    {'key':<{self._key_width}}  threads  values", "dim"))

    def draw(self, item: MetadataKey, part: int, width: int) -> Text:
        mark = ("[x] ", "good") if item.name in self._chosen else ("[ ] ", "dim")
        name = fit((item.name, "strong"), self._key_width)
        return fit(line(mark, name, f"  {item.threads:>7,}  ", (", ".join(item.examples), "dim")), width)

    def action_open(self) -> None:
        if key := self.current:
            (self._chosen.remove if key.name in self._chosen else self._chosen.append)(key.name)
            self._changed(list(self._chosen))
            self.refresh()


class ColumnsScreen(BaseScreen):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("q,C", "leave", "Close", id="columns-close")]
    ALWAYS_HINTED: ClassVar = [("?", "help"), ("esc", "done")]

    def __init__(
        self, source: Source, rows: Sequence[ThreadRow], chosen: list[str], changed: Callable[[list[str]], None]
    ) -> None:
        super().__init__(after_job=source.release)
        self._read = partial(metadata_keys, source, rows[:_MOST_THREADS])
        self.keys = KeyList(self.jobs, chosen, changed)
        some = f" of the first {_MOST_THREADS:,} listed" * (len(rows) > _MOST_THREADS)
        self.keys.border_title = f"Columns · the threads' metadata{some}"
        self.keys.empty_notice = "Reading…"

    def compose(self) -> ComposeResult:
        yield self.keys
        yield self.footer

    def on_mount(self) -> None:
        self.jobs.run("keys", self._read, self.keys.show, label="reading metadata", on_cancel=self.go_back)

"""Where the bytes are, as ncdu shows a disk, with a plot of the selected row over its thread's steps."""

from dataclasses import dataclass, field
from functools import partial
from typing import ClassVar

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content

from inspector.analysis.size.parts import Series, scan_series
from inspector.analysis.size.scan import OVERHEADS
from inspector.analysis.size.tree import Level, Place, SizeNode, SizeTree
from inspector.history.database import Database
from inspector.history.namespaces import without_ids
from inspector.render.plots import channel_plot, sparklines
from inspector.render.safe import safe
from inspector.render.sizes import are_compressed, describe, largest_first, percent
from inspector.render.text import line, wrap
from inspector.support.cache import Cache
from inspector.support.errors import InspectorError
from inspector.support.units import count, format_size
from inspector.tui.messages import GoTo
from inspector.tui.screens.base import BaseScreen
from inspector.tui.widgets.bar import Bar
from inspector.tui.widgets.line_list import LineList
from inspector.tui.widgets.panel import Panel
from inspector.tui.widgets.size_list import SizeList
from inspector.tui.widgets.tab_title import tab_title

TABS = ("Threads", "Channels", "Nodes")
_PLOTS_KEPT = 8
_EXPLANATIONS = {
    "checkpoint bookkeeping": "Each checkpoint's id, channel names, and the versions that tell what runs next.",
    "metadata": "Each checkpoint's step and source, and whatever the run's config added.",
    "free pages": "Left by deleted rows. SQLite reuses them, and VACUUM gives them back.",
    "write-ahead log": "The -wal file, less the pages that are only there, which count for what they hold.",
    "unreadable checkpoints": "Encrypted, pickled or damaged rows, whose channels cannot be told apart.",
    "keys and headers": "The names of fields, the names of classes, and the lengths of lists.",
}


@dataclass
class _Frame:
    name: str
    level: Level
    shares: list[SizeNode] = field(default_factory=list)
    is_complete: bool = False
    # None until the user moves, so that the cursor stays on top while the order is still changing.
    chosen: SizeNode | None = None


class SizesScreen(BaseScreen):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("o", "go", "Go to the step that holds this", id="go-to-step"),
        Binding("right_square_bracket", "cycle_tab(1)", "Next tab", id="next-size-tab"),
        Binding("left_square_bracket", "cycle_tab(-1)", "Previous tab", id="previous-size-tab"),
        Binding("r", "rescan", "Measure again", id="rescan"),
    ]
    ALWAYS_HINTED: ClassVar = [("?", "help"), ("esc", "back")]

    def __init__(self, database: Database) -> None:
        super().__init__(after_job=database.store.release)
        self._database = database
        self.header = Bar("header")
        self.shares = SizeList(self.jobs, "shares")
        self.plot = Panel("plot")
        self._tab = TABS[0]
        self._stacks: dict[str, list[_Frame]] = {}
        self._series: Cache[tuple[str, str | None], Series] = Cache(_PLOTS_KEPT)
        self._plotting: tuple[str, str | None] | None = None

    def compose(self) -> ComposeResult:
        yield self.header
        yield self.shares
        yield self.plot
        yield self.footer

    def on_mount(self) -> None:
        self.action_rescan()

    @property
    def _stack(self) -> list[_Frame]:
        return self._stacks[self._tab]

    def action_rescan(self) -> None:
        tree = SizeTree(self._database, describe)
        levels = (tree.by_thread, tree.by_channel, tree.by_node)
        self._stacks = {tab: [_Frame("", level)] for tab, level in zip(TABS, levels, strict=True)}
        self._series.clear()
        self._enter()

    def action_tab(self, tab: str) -> None:
        self._tab = tab
        self._enter()

    def action_cycle_tab(self, direction: int) -> None:
        self.action_tab(TABS[(TABS.index(self._tab) + direction) % len(TABS)])

    def action_deeper(self) -> None:
        share = self.shares.current
        if share and share.inside:
            self._stack[-1].chosen = share
            self._stack.append(_Frame(share.name, share.inside))
            self._enter()

    def action_up(self) -> None:
        if len(self._stack) > 1:
            self._stack.pop()
            self._enter()

    def go_back(self) -> None:
        if len(self._stack) > 1:
            self.action_up()
        else:
            self.app.pop_screen()

    def action_go(self) -> None:
        place = self.shares.current and self.shares.current.place
        if place:
            self.post_message(GoTo(place.thread_id, place.key, place.path))
        else:
            self.notify("This row is not of any one thread. Go deeper first.", severity="warning", timeout=2)

    def _enter(self) -> None:
        frame = self._stack[-1]
        self.shares.border_title = tab_title("", TABS, self._tab)
        self.shares.empty_notice = "Nothing is stored here." if frame.is_complete else "Measuring…"
        self._fill(frame, frame.shares, hold_place=False)
        if frame.is_complete:
            self.jobs.cancel("level")
            return

        def measure() -> None:
            for shares in frame.level():
                self.jobs.report(f"measuring, {format_size(sum(share.bytes for share in shares))} so far")
                self.jobs.send(partial(self._fill, frame, largest_first(shares)))

        def ended(notice: str, is_complete: bool = False) -> None:
            frame.is_complete, self.shares.empty_notice = is_complete, notice
            self._fill(frame, frame.shares)

        def failed(error: InspectorError) -> None:
            self.notify(safe(str(error)), severity="error", markup=False)
            ended(str(error))

        self.jobs.run(
            "level",
            measure,
            lambda _: ended("Nothing is stored here.", is_complete=True),
            label="measuring",
            failed=failed,
            on_cancel=partial(ended, "Cancelled. Press r to measure again."),
        )

    def _fill(self, frame: _Frame, shares: list[SizeNode], hold_place: bool = True) -> None:
        frame.shares, chosen = shares, frame.chosen
        same = (
            n for n, share in enumerate(shares) if chosen and (share.name, share.place) == (chosen.name, chosen.place)
        )
        total = self.shares.total = sum(share.bytes for share in shares)
        self.shares.on_disk = are_compressed(shares)
        self.shares.set_items(shares, next(same, 0) if chosen else 0, hold_place and chosen is not None)
        repeated = sum(share.repeated_bytes for share in shares)
        again = f", {percent(repeated, total)} stored again" if repeated else ""
        what = " in write rows" if self._tab == "Nodes" else " before compression" * self.shares.on_disk
        self.shares.border_subtitle = (
            f"{format_size(total)}{what}{'' if frame.is_complete else ' so far'}{again} · {count(len(shares), 'row')}"
        )
        trail = " › ".join(["Sizes", *(above.name[:40] for above in self._stack[1:])])
        self.header.show(line(("lgi  ", "strong"), trail), (self._database.short_name, "dim"))
        self._show_plot()

    @on(LineList.Moved)
    def _moved(self) -> None:
        self._stack[-1].chosen = self.shares.current
        self._show_plot()

    def _show_plot(self) -> None:
        share = self.shares.current
        place = share.place if share else None
        if place is None:
            self.plot.border_title = ""
            known = {**_EXPLANATIONS, OVERHEADS["indexes_and_overhead"]: self._database.store.advice.overhead}
            said = known.get(share.name, "") if share and share.is_overhead else ""
            said = said or (
                "Enter goes deeper. A row of one thread is plotted here, step by step."
                if share and share.inside
                else ""
            )
            self.plot.show(lambda width, _: (line((part, "dim")) for part in wrap(said, width)))
            return
        what = f"{place.path[0]} in " if place.path else ""
        self.plot.border_title = Content(
            safe(f"Size at each step · {what}{place.thread_id[:80]} {place.group or ''}".strip())
        )
        self._draw(place)
        wanted = (place.thread_id, place.group)
        series = self._series.get(wanted)
        is_whole = series is not None and len(series.steps) == series.expected
        if not is_whole and (self._plotting != wanted or not self.jobs.is_running("plot")):
            self._plotting = wanted
            self.jobs.run("plot", partial(self._read_series, *wanted), lambda _: None, failed=lambda _: None)

    def _read_series(self, thread_id: str, group: str | None) -> None:
        thread = self._database.thread(thread_id)
        for series in scan_series(thread, without_ids(thread.top) if group is None else group):
            self._series.put((thread_id, group), series)
            self.jobs.send(self._redraw)

    def _redraw(self) -> None:
        if self.shares.current and self.shares.current.place:
            self._draw(self.shares.current.place)

    def _draw(self, place: Place) -> None:
        series = self._series.get((place.thread_id, place.group))
        if series is None or not series.steps:
            self.plot.show(lambda _width, _height: ())
        elif place.path:
            self.plot.show(partial(channel_plot, series, str(place.path[0])))
        else:
            self.plot.show(partial(sparklines, series))

"""Where the bytes are, as ncdu shows a disk, with a plot of the selected row over its thread's steps."""

from dataclasses import dataclass, field
from functools import partial
from typing import ClassVar

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content

from inspector.api.next_steps import after_measuring
from inspector.api.size_tree import Level, Place, SizeBrowser, SizeNode
from inspector.api.source import Source
from inspector.render.plots import channel_plot, sparklines
from inspector.render.safe import safe
from inspector.render.sizes import are_compressed, describe, largest_first, percent
from inspector.render.text import line, wrap
from inspector.support.errors import InspectorError
from inspector.support.units import count, format_size
from inspector.tui.messages import GoTo
from inspector.tui.screens.base import BaseScreen
from inspector.tui.widgets.line_list import LineList
from inspector.tui.widgets.panel import Panel
from inspector.tui.widgets.report_header import ReportHeader
from inspector.tui.widgets.size_list import SizeList
from inspector.tui.widgets.tab_title import tab_title

TABS = ("Threads", "Channels", "Nodes")


@dataclass
class _Frame:
    name: str
    level: Level
    nodes: list[SizeNode] = field(default_factory=list)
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

    def __init__(self, source: Source) -> None:
        super().__init__(after_job=source.release)
        self._source = source
        self.header = ReportHeader("Sizes", source, self.jobs)
        self.sizes = SizeList(self.jobs, "sizes")
        self.plot = Panel("plot")
        self._tab = TABS[0]
        self._stacks: dict[str, list[_Frame]] = {}
        self._plotting: tuple[str, str | None] | None = None

    def compose(self) -> ComposeResult:
        yield self.header
        yield self.sizes
        yield self.plot
        yield self.footer

    def on_mount(self) -> None:
        self.action_rescan()
        for caveat in self._browser.caveats:
            self.warn(caveat, seconds=10)

    def on_screen_resume(self) -> None:
        self.header.check()

    @property
    def _stack(self) -> list[_Frame]:
        return self._stacks[self._tab]

    def action_rescan(self) -> None:
        self._browser = SizeBrowser(self._source, describe)
        self._stacks = {tab: [_Frame("", level)] for tab, level in self._browser.roots.items()}
        self._plotting = None
        self.header.start_over()
        self._enter()

    def action_tab(self, tab: str) -> None:
        self._tab = tab
        self._enter()

    def action_cycle_tab(self, direction: int) -> None:
        self.action_tab(TABS[(TABS.index(self._tab) + direction) % len(TABS)])

    def action_deeper(self) -> None:
        node = self.sizes.current
        if node and node.inside:
            self._stack[-1].chosen = node
            self._stack.append(_Frame(node.name, node.inside))
            self._enter()

    def action_up(self) -> None:
        if len(self._stack) > 1:
            self._stack.pop()
            self._enter()

    def go_back(self) -> None:
        if len(self._stack) > 1:
            self.action_up()
        else:
            self.leave()

    def action_go(self) -> None:
        place = self.sizes.current and self.sizes.current.place
        if place:
            self.post_message(GoTo(place.thread_id, place.key, place.path))
        else:
            self.warn("This row is not of any one thread. Go deeper first.")

    def _enter(self) -> None:
        frame = self._stack[-1]
        self.sizes.border_title = tab_title("", TABS, self._tab)
        self.sizes.empty_notice = "Nothing is stored here." if frame.is_complete else "Measuring…"
        self._fill(frame, frame.nodes, hold_place=False)
        if frame.is_complete:
            self.jobs.cancel("level")
            return

        def measure() -> None:
            self.header.note_the_moment()
            for nodes in frame.level():
                self.jobs.report(f"measuring, {format_size(sum(node.bytes for node in nodes))} so far")
                self.jobs.send(partial(self._fill, frame, largest_first(nodes)))

        def ended(notice: str, is_complete: bool = False) -> None:
            frame.is_complete, self.sizes.empty_notice = is_complete, notice
            self._fill(frame, frame.nodes)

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

    def _fill(self, frame: _Frame, nodes: list[SizeNode], hold_place: bool = True) -> None:
        frame.nodes, chosen = nodes, frame.chosen
        same = (n for n, node in enumerate(nodes) if chosen and (node.name, node.place) == (chosen.name, chosen.place))
        total = self.sizes.total = sum(node.bytes for node in nodes)
        self.sizes.on_disk = are_compressed(nodes)
        self.sizes.set_items(nodes, next(same, 0) if chosen else 0, hold_place and chosen is not None)
        repeated = sum(node.repeated_bytes for node in nodes)
        again = f", {percent(repeated, total)} stored again" if repeated else ""
        what = " in write rows" if self._tab == "Nodes" else " before compression" * self.sizes.on_disk
        self.sizes.border_subtitle = (
            f"{format_size(total)}{what}{'' if frame.is_complete else ' so far'}{again} · {count(len(nodes), 'row')}"
        )
        trail = " › ".join(["Sizes", *(above.name[:40] for above in self._stack[1:])])
        self.header.show_title(trail)
        self._show_plot()

    @on(LineList.Moved)
    def _moved(self) -> None:
        self._stack[-1].chosen = self.sizes.current
        self._show_plot()

    def _show_plot(self) -> None:
        node = self.sizes.current
        place = node.place if node else None
        if place is None:
            self.plot.border_title = ""
            said = self._browser.explanation(node) if node else ""
            said = said or (
                "Enter goes deeper. A row of one thread is plotted here, step by step." if node and node.inside else ""
            )
            steps = (step.offered for step in after_measuring(self._source) if step.words)
            text = "\n".join([said, "", *steps])
            self.plot.show(lambda width, _: (line((part, "dim")) for part in wrap(text, width)))
            return
        what = f"{place.path[0]} in " if place.path else ""
        self.plot.border_title = Content(
            safe(f"Size at each step · {what}{place.thread_id[:80]} {place.group or ''}".strip())
        )
        self._draw(place)
        wanted = (place.thread_id, place.group)
        if not self._browser.has_whole_series(place) and (self._plotting != wanted or not self.jobs.is_running("plot")):
            self._plotting = wanted
            self.jobs.run("plot", partial(self._read_series, self._browser, place), lambda _: None)

    def _read_series(self, browser: SizeBrowser, place: Place) -> None:
        for _ in browser.read_series(place):
            self.jobs.send(self._redraw)

    def _redraw(self) -> None:
        if self.sizes.current and self.sizes.current.place:
            self._draw(self.sizes.current.place)

    def _draw(self, place: Place) -> None:
        series = self._browser.series(place)
        if series is None or not series.steps:
            self.plot.show(lambda _width, _height: ())
        elif place.path:
            self.plot.show(partial(channel_plot, series, str(place.path[0])))
        else:
            self.plot.show(partial(sparklines, series))

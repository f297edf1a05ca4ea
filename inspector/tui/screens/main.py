"""The main screen: panes that observe one selection, and a controller for each feature."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

from textual import actions
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.screen import Screen

from inspector.api.source import Source
from inspector.api.threads import ThreadFeed
from inspector.support.paths import Path
from inspector.tui.controllers import CONTROLLERS
from inspector.tui.controllers.controller import Controller
from inspector.tui.controllers.searching import Searching
from inspector.tui.replay_settings import ReplaySettings
from inspector.tui.report import Report
from inspector.tui.screens.base import BaseScreen
from inspector.tui.selection import Selection
from inspector.tui.tabs import TABS
from inspector.tui.widgets.detail_pane import DetailPane
from inspector.tui.widgets.line_list import LineList
from inspector.tui.widgets.main_header import MainHeader
from inspector.tui.widgets.panes import Panes

if TYPE_CHECKING:
    from inspector.api.replay import PreparedReplay

C = TypeVar("C", bound=Controller)
RESULTS = "results"


class MainScreen(BaseScreen):
    # Textual looks for an action on a widget, so each of a controller's goes through `action_control`.
    BINDINGS: ClassVar[list[BindingType]] = [
        replace(binding, action=f"control({place}, {binding.action!r})")
        for place, kind in enumerate(CONTROLLERS)
        for binding in kind.BINDINGS
    ]
    AUTO_FOCUS = "#timeline"

    def __init__(
        self,
        source: Source,
        settings: ReplaySettings,
        thread_id: str | None = None,
        owns_source: bool = False,
        replay: "PreparedReplay | None" = None,
        feed: ThreadFeed | None = None,
    ) -> None:
        """With a `replay`, the source is its copy, and the run starts as the screen opens."""
        super().__init__(after_job=source.release)
        self.source = source
        self.settings = settings
        self.replay = replay
        self.feed = feed or ThreadFeed(source)
        self.selection = Selection(self.jobs)
        self.header = MainHeader(source, self.selection)
        self.panes = Panes(source, self.selection, self.jobs, thread_id)
        # Screens that are kept once opened, so that going to a step and back loses neither results nor place.
        self.kept: dict[str, Screen[None]] = {}
        self._owns_source = owns_source
        self._controllers = [kind(self) for kind in CONTROLLERS]

    def compose(self) -> ComposeResult:
        yield self.header
        yield self.panes
        yield self.footer

    def controller(self, kind: type[C]) -> C:
        return next(controller for controller in self._controllers if isinstance(controller, kind))

    def action_control(self, place: int, action: str) -> None:
        _, name, arguments = actions.parse(action)
        getattr(self._controllers[place], f"action_{name}")(*arguments)

    def action_tab(self, tab: str) -> None:
        self.panes.details.action_tab(tab)

    def on_detail_pane_led(self, event: DetailPane.Led) -> None:
        if isinstance(event.to, Report):
            self.show_results(event.to)
        elif (step := self.selection.step) and step.thread.id == event.to.thread_id:
            self.panes.timeline.go_to(event.to)

    def on_mount(self) -> None:
        for controller in self._controllers:
            controller.opened()
        self.selection.observe(self.show_footer)

    def tick(self) -> None:
        super().tick()
        for controller in self._controllers:
            controller.tick()

    def on_resize(self) -> None:
        self.panes.lay_out(self.pane)

    def on_unmount(self) -> None:
        for controller in self._controllers:
            controller.closed()
        if self._owns_source:
            self.source.close()

    @property
    def field(self) -> Path | None:
        """The field under the cursor."""
        channel = self.panes.channels.current
        if self.pane is self.panes.channels:
            return (channel.name,) if channel else None
        return self.panes.details.field

    def hints(self) -> list[tuple[str, str]]:
        details, hints = self.panes.details, super().hints()
        if self.pane is not details:
            return hints
        own = TABS[details.tab].hints or hints
        has_source = details.current and details.current.entry.source
        return [*([("o", "open in editor")] if has_source else []), *own[:2], *details.view_hints, *own[2:]]

    def keep(self, name: str, screen: Screen[None]) -> Screen[None]:
        """In place of the last of that name, which must not be open."""
        self._discard(name)
        self.kept[name] = screen
        self.app.install_screen(screen, f"{name} {id(self)}")
        return screen

    def _discard(self, name: str) -> None:
        if screen := self.kept.pop(name, None):
            self.app.uninstall_screen(screen)
            screen.remove()

    def show_results(self, report: Report) -> None:
        """Unless the user has gone elsewhere meanwhile."""
        from inspector.tui.screens.results import ResultsScreen

        if self.app.screen is self:
            self.app.push_screen(self.keep(RESULTS, ResultsScreen(report, self.source)))

    def come_to_front(self) -> None:
        while self.app.screen is not self:
            self.app.pop_screen()

    def leave(self) -> None:
        """What was made from its database goes with it."""
        if self.app.screen is self:
            for name in list(self.kept):
                self._discard(name)
            if self.settings.last and self.settings.last.source is self.source:
                self.settings.last = None
        super().leave()

    def search_scopes(self, pane: LineList[Any]) -> list[str]:
        return self.controller(Searching).scopes(pane)

    def search_values(self, scope: str, text: str, is_regex: bool) -> None:
        self.controller(Searching).search(scope, text, is_regex)

    def go_back(self) -> None:
        """Undo the narrowest thing first."""
        panes, pane = self.panes, self.pane
        if panes.threads.is_filtered and (pane is panes.threads or not panes.threads.items):
            panes.threads.filter("", None)
        elif pane and pane.sought:
            pane.search_typed("")
        elif panes.is_zoomed:
            panes.is_zoomed = False
            panes.lay_out(pane)
        elif pane in (panes.details, panes.channels):
            panes.choose(panes.timeline)
        elif self.selection.marked:
            self.selection.mark(None)
        elif pane is panes.timeline:
            panes.choose(panes.threads)
        elif self._owns_source:
            self.leave()

"""The application: its screens, its themes and its command palette."""

from collections.abc import Iterable
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar

from textual.app import App, SystemCommand
from textual.binding import Binding, BindingType
from textual.keys import format_key
from textual.screen import Screen

from inspector.history.database import Database
from inspector.store.opening import open_store
from inspector.tui.collector import Collector
from inspector.tui.messages import Chosen, Examined, GoTo, Inquiry
from inspector.tui.replay_settings import ReplaySettings
from inspector.tui.screens.base import BaseScreen
from inspector.tui.screens.help import HelpScreen, own_bindings
from inspector.tui.screens.investigating import InvestigatingScreen
from inspector.tui.screens.main import MainScreen
from inspector.tui.screens.picker import PickerScreen
from inspector.tui.screens.travelling import TravellingScreen
from inspector.tui.side_screens import side_screen
from inspector.tui.tabs import TABS
from inspector.tui.widgets.line_list import LineList

if TYPE_CHECKING:
    from inspector.tui.screens.replay_form import Launched

_RESULTS = "results"


class InspectorApp(App[None], inherit_bindings=False):
    TITLE = "lgi"
    CSS_PATH = "app.tcss"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("D", "side_screen('doctor')", "Doctor: what went wrong", id="doctor"),
        Binding("S", "side_screen('sizes')", "Sizes: where the bytes are", id="sizes"),
        Binding("A", "side_screen('audit')", "Audit: what could be saved", id="audit"),
        Binding("L", "last_results", "Back to the last blame, search or comparison", id="last-results"),
        Binding("t", "toggle_dark", "Switch between light and dark", id="theme"),
        Binding("ctrl+p", "command_palette", "Find a command or a theme", id="palette", priority=True),
        Binding("question_mark", "help", "Help", id="help"),
        Binding("q", "quit", "Quit", id="quit"),
        Binding("ctrl+c", "quit", "Quit, even while typing", id="quit-now", priority=True),
    ]

    def __init__(
        self, database: Database | None = None, thread_id: str | None = None, bench: ReplaySettings | None = None
    ) -> None:
        super().__init__()
        self.bench = bench or ReplaySettings()
        self._database = database
        self._thread_to_open = thread_id

    def on_mount(self) -> None:
        self.set_interval(1, Collector().tick)

    def get_default_screen(self) -> Screen[None]:
        return (
            PickerScreen()
            if self._database is None
            else TravellingScreen(self._database, self.bench, self._thread_to_open)
        )

    @property
    def _main(self) -> MainScreen | None:
        return next((screen for screen in reversed(self.screen_stack) if isinstance(screen, MainScreen)), None)

    def _back_to(self, main: MainScreen) -> None:
        while self.screen is not main:
            self.pop_screen()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action not in ("side_screen", "last_results") or self._main is not None

    def action_side_screen(self, name: str) -> None:
        """Each is kept once opened, so that going to a step and coming back loses neither the results nor the place."""
        main = self._main
        if main is None:
            return
        name_for_file = f"{name} {main.database.store.name}"
        if not self.is_screen_installed(name_for_file):
            self.install_screen(side_screen(name, main.database), name_for_file)
        was_open = self.screen is self.get_screen(name_for_file)
        self._back_to(main)
        if not was_open:
            self.push_screen(name_for_file)

    def on_inquiry(self, event: Inquiry) -> None:
        if self.is_screen_installed(_RESULTS):
            old = self.get_screen(_RESULTS)
            self.uninstall_screen(_RESULTS)
            old.remove()
        self.install_screen(event.screen, _RESULTS)
        self.push_screen(_RESULTS)

    def action_last_results(self) -> None:
        if (main := self._main) and self.is_screen_installed(_RESULTS):
            self._back_to(main)
            self.push_screen(_RESULTS)

    def on_chosen(self, event: Chosen) -> None:
        self.push_screen(TravellingScreen(event.database, self.bench, owns_database=True))

    def on_launched(self, event: "Launched") -> None:
        """The new run takes the place of the last, so that Esc always leads back to the original."""
        replay, screen = event.replay, self.screen

        def show(database: Database) -> None:
            while not isinstance(self.screen, TravellingScreen) or self.screen.replay:
                self.pop_screen()
            self.bench.kept_files.append(replay.out)
            self.push_screen(
                TravellingScreen(database, self.bench, replay.thread.id, owns_database=True, replay=replay)
            )

        if isinstance(screen, BaseScreen):
            screen.jobs.run("open", lambda: Database(open_store(replay.out)), show)

    def on_examined(self, event: Examined) -> None:
        if isinstance(main := self._main, InvestigatingScreen):
            main.flag(None, event.findings)

    def on_go_to(self, event: GoTo) -> None:
        if main := self._main:
            self._back_to(main)
            main.go_to(event.thread_id, event.key, event.path)

    def action_help(self) -> None:
        if isinstance(self.screen, BaseScreen):
            self.push_screen(HelpScreen(self.screen))

    def get_system_commands(self, screen: Screen[Any]) -> Iterable[SystemCommand]:
        yield SystemCommand("Choose a theme", "", self.action_change_theme)
        if isinstance(screen, MainScreen):
            for tab in TABS:
                yield SystemCommand(f"Show the {tab} tab", "", partial(screen.action_tab, tab))
        for node in (screen.focused, screen, self):
            for binding in own_bindings(node, stop_at=LineList) if node else ():
                if binding.id not in ("palette", "quit-now", "back"):
                    key = format_key(binding.key.split(",")[0]).replace("[", r"\[")
                    yield SystemCommand(
                        f"{binding.description} ({key})", "", partial(self.run_action, binding.action, node)
                    )

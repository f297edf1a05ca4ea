"""The application: its stack of screens, its command palette, and how it ends."""

import asyncio
import os
import signal
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, ClassVar

from textual.app import App, SystemCommand
from textual.binding import Binding, BindingType
from textual.screen import Screen

from inspector.api.source import Source
from inspector.api.threads import ThreadFeed
from inspector.render.safe import safe
from inspector.support.termination import on_termination, terminate
from inspector.tui.collector import Collector
from inspector.tui.controllers.flagging import Flagging
from inspector.tui.faults import Faults
from inspector.tui.jobs import own_fault
from inspector.tui.keys import key_name, keys_of
from inspector.tui.messages import Chosen, Examined, Faulted, GoTo, Launched
from inspector.tui.preferences import configured_keys, remember_theme, remembered_theme
from inspector.tui.replay_settings import ReplaySettings
from inspector.tui.screens.base import BaseScreen
from inspector.tui.screens.help import HelpScreen, own_bindings
from inspector.tui.screens.main import RESULTS, MainScreen
from inspector.tui.screens.picker import PickerScreen
from inspector.tui.screens.viewer import ViewerScreen
from inspector.tui.side_screens import SIDE_SCREENS
from inspector.tui.tabs import TABS
from inspector.tui.topics import ANYWHERE, FAULTS
from inspector.tui.widgets.line_list import LineList
from inspector.tui.widgets.styled import ROLE_CLASSES

_MOST_PROBLEMS_SHOWN = 4


class InspectorApp(App[None], inherit_bindings=False):
    TITLE = "lgi"
    CSS_PATH = "app.tcss"
    COMPONENT_CLASSES: ClassVar[set[str]] = ROLE_CLASSES
    BINDINGS: ClassVar[list[BindingType]] = [
        *(
            Binding(side.key, f"side_screen({name!r})", side.description, id=name, group=side.topic)
            for name, side in SIDE_SCREENS.items()
        ),
        Binding("L", "last_results", "Back to the last blame, search or comparison", id="last-results", group=FAULTS),
        Binding("t", "toggle_dark", "Switch between light and dark", id="theme", group=ANYWHERE),
        Binding("ctrl+p", "command_palette", "Find a command or a theme", id="palette", group=ANYWHERE, priority=True),
        Binding("exclamation_mark", "faults", "Read lgi's own faults, for a bug report", id="faults", group=ANYWHERE),
        Binding("question_mark", "help", "Help", id="help", group=ANYWHERE),
        Binding("q", "quit", "Quit", id="quit", group=ANYWHERE),
        Binding("ctrl+c", "quit", "Quit, even while typing", id="quit-now", group=ANYWHERE, priority=True),
    ]

    def __init__(
        self,
        source: Source | None = None,
        thread_id: str | None = None,
        settings: ReplaySettings | None = None,
        uses_preferences: bool = False,
        feed: ThreadFeed | None = None,
    ) -> None:
        super().__init__()
        self.remapped_keys, self._key_problems = configured_keys() if uses_preferences else ({}, [])
        self._uses_preferences = uses_preferences
        if uses_preferences and (theme := remembered_theme()) and theme in self.available_themes:
            self.theme = theme
            self.stylesheet.set_variables(self.get_css_variables())  # or the first frame would be in the usual one
        self.settings = settings or ReplaySettings()
        self.faults = Faults()
        self._source = source
        self._thread_to_open = thread_id
        self._feed = feed
        self._react_to_signal: Callable[[int], object] = terminate
        self._signal: int | None = None

    def run_to_its_end(self) -> None:
        """Once the terminal is restored, raise what ended the app, unless the user did."""
        with on_termination(lambda number: self._react_to_signal(number)):
            self.run()
        if self._signal is not None:
            terminate(self._signal)
        if self._exception is not None:
            raise self._exception

    def _fatal_error(self) -> None:
        """Textual's own would print every local variable, and so the user's data."""
        self.panic()

    def on_load(self) -> None:
        loop = asyncio.get_running_loop()

        def leave(number: int) -> None:
            self._signal = number
            # It follows a hang-up, and `timeout` sends it too. Textual would start its threads again, and deadlock.
            if hasattr(signal, "SIGCONT"):
                signal.signal(signal.SIGCONT, lambda *_: None)
            if not loop.is_closed():
                loop.call_soon_threadsafe(self.exit)

        self._react_to_signal = leave

    def on_mount(self) -> None:
        self.set_interval(1, Collector().tick)
        if self.remapped_keys:
            self.set_keymap(self.remapped_keys)
        for problem in self._key_problems[:_MOST_PROBLEMS_SHOWN]:
            self.notify(safe(problem), severity="warning", markup=False, timeout=20)
        if self._uses_preferences:
            self.watch(self, "theme", self._remember_theme, init=False)
        if hasattr(signal, "SIGHUP") and not self.is_headless and os.isatty(0):
            self.set_interval(0.5, self._leave_if_hung_up)

    def _remember_theme(self) -> None:
        self.run_worker(lambda: remember_theme(self.theme), thread=True)

    def _leave_if_hung_up(self) -> None:
        """The signal goes to the session's leader, who may not pass it on. Textual would spin on the dead terminal."""
        if self._signal is None and not os.isatty(0):
            self._react_to_signal(signal.SIGHUP)

    def get_default_screen(self) -> Screen[None]:
        if self._source is None:
            return PickerScreen()
        return MainScreen(self._source, self.settings, self._thread_to_open, feed=self._feed)

    @property
    def _main(self) -> MainScreen | None:
        return next((screen for screen in reversed(self.screen_stack) if isinstance(screen, MainScreen)), None)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "faults":
            return bool(self.faults.all)
        return action not in ("side_screen", "last_results") or self._main is not None

    def action_side_screen(self, name: str) -> None:
        if main := self._main:
            screen = main.kept.get(name) or main.keep(name, SIDE_SCREENS[name].make(main.source))
            was_open = self.screen is screen
            main.come_to_front()
            if not was_open:
                self.push_screen(screen)

    def action_last_results(self) -> None:
        if (main := self._main) and (screen := main.kept.get(RESULTS)) and screen is not self.screen:
            main.come_to_front()
            self.push_screen(screen)

    def on_chosen(self, event: Chosen) -> None:
        if self._main is None:
            self.push_screen(MainScreen(event.source, self.settings, owns_source=True))
        else:
            event.source.close()

    def on_launched(self, event: Launched) -> None:
        """The new run takes the place of the last, so that Esc always leads back to the original."""
        while main := self._main:
            main.come_to_front()
            if main.replay is None:
                break
            main.leave()
        replay = event.replay
        self.settings.kept_files.append(replay.out)
        self.push_screen(MainScreen(event.source, self.settings, replay.thread_id, owns_source=True, replay=replay))

    def on_examined(self, event: Examined) -> None:
        for screen in self.screen_stack:
            if isinstance(screen, MainScreen) and screen.source is event.source:
                screen.controller(Flagging).flag(event.flagged)

    def on_go_to(self, event: GoTo) -> None:
        if main := self._main:
            main.come_to_front()
            main.panes.go_to(event.thread_id, event.key, event.path)

    def on_faulted(self, event: Faulted) -> None:
        if self.faults.add(event.error):
            self.notify(safe(str(own_fault(event.error))), severity="error", markup=False, timeout=15)

    def action_faults(self) -> None:
        self.push_screen(ViewerScreen(self.faults.report()))

    def action_help(self) -> None:
        if isinstance(self.screen, BaseScreen):
            self.push_screen(HelpScreen(self.screen))

    def action_command_palette(self) -> None:
        from inspector.tui.screens.palette import Palette

        if not isinstance(self.screen, Palette):
            self.push_screen(Palette())

    def search_themes(self) -> None:
        from textual.theme import ThemeProvider

        from inspector.tui.screens.palette import Palette

        self.push_screen(Palette(providers=[ThemeProvider], placeholder="Search for themes…"))

    def get_system_commands(self, screen: Screen[Any]) -> Iterable[SystemCommand]:
        yield SystemCommand("Choose a theme", "", self.action_change_theme)
        if isinstance(screen, MainScreen):
            for tab in TABS:
                yield SystemCommand(f"Show the {tab} tab", "", partial(screen.action_tab, tab))
        for node in (screen.focused, screen, self):
            for binding in own_bindings(node, stop_at=LineList) if node else ():
                if binding.id not in ("palette", "quit-now", "back"):
                    key = key_name(keys_of(self, binding)[0]).replace("[", r"\[")
                    yield SystemCommand(
                        f"{binding.description} ({key})", "", partial(self.run_action, binding.action, node)
                    )

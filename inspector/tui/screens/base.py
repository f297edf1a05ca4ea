"""What every screen has: jobs with visible progress, a footer of keys, search, copying and help."""

from collections.abc import Callable
from typing import Any, ClassVar

from textual import on
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.screen import Screen
from textual.widgets import Input, Label

from inspector.analysis.paths import Path, format_path
from inspector.render.documents import copied_text
from inspector.render.entries import Entry
from inspector.render.safe import safe
from inspector.render.text import line
from inspector.tui import clipboard
from inspector.tui.jobs import Jobs
from inspector.tui.widgets.bar import Bar
from inspector.tui.widgets.line_list import LineList

TICK_SECONDS = 0.2
_SPINNER = "⠋⠙⠸⠴⠦⠇"


class BaseScreen(Screen[None], inherit_bindings=False):
    # A key that moves the focus has priority, so that it takes effect before the next key is handed to a widget.
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("slash", "search", "Search this pane, or filter the threads", id="search", priority=True),
        Binding("n", "find_again(1)", "Next match", id="next-match"),
        Binding("N", "find_again(-1)", "Previous match", id="previous-match"),
        Binding("escape", "escape", "Cancel, clear, or go back", id="back"),
    ]
    ALWAYS_HINTED: ClassVar = [("?", "help"), ("q", "quit")]

    def __init__(self, after_job: Callable[[], None] | None = None) -> None:
        super().__init__()
        self.jobs = Jobs(self, after_job)
        self.footer = Bar("footer")
        # Mounted when first wanted, which keeps it out of the time to the first frame.
        self._prompt = Horizontal(Label("/"), Input(compact=True), id="prompt")
        self._searching: LineList[Any] | None = None
        self._ticks = 0

    def on_mount(self) -> None:
        self.set_interval(TICK_SECONDS, self.tick)

    def tick(self) -> None:
        self._ticks += 1
        self.show_footer()

    @property
    def pane(self) -> "LineList[Any] | None":
        return self.focused if isinstance(self.focused, LineList) else self._searching

    def hints(self) -> list[tuple[str, str]]:
        return self.pane.HINTS if self.pane else []

    def show_footer(self) -> None:
        if progress := self.jobs.progress:
            spinner = _SPINNER[self._ticks % len(_SPINNER)]
            self.footer.show((f"{spinner} {progress}…", "warning"), line(("esc", "key"), (" cancel", "dim")))
        else:
            self.footer.show_keys(self.hints(), self.ALWAYS_HINTED)

    def on_descendant_focus(self) -> None:
        if self._searching and isinstance(self.focused, LineList):
            self._close_prompt()
        self.show_footer()

    def on_resize(self) -> None:
        self.show_footer()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        """While the prompt is open, `/` and the digits are text."""
        return self._searching is None or action not in ("search", "pane")

    async def action_search(self) -> None:
        self._searching = self.pane
        if self._searching is None:
            return
        if not self._prompt.is_attached:
            await self.mount(self._prompt)
        self._prompt.display, self.footer.display = True, False
        field = self._prompt.query_one(Input)
        with field.prevent(Input.Changed):
            field.value = ""
        self.set_focus(field)

    def search_typed(self, pane: "LineList[Any]", text: str) -> None:
        pane.sought = text
        pane.refresh()

    def search_entered(self, pane: "LineList[Any]", text: str) -> None:
        pane.find(text, 1, skip=0)

    @on(Input.Changed)
    def _typed(self, event: Input.Changed) -> None:
        if self._searching:
            self.search_typed(self._searching, event.value)

    @on(Input.Submitted)
    def _entered(self, event: Input.Submitted) -> None:
        if pane := self._searching:
            self._close_prompt()
            self.set_focus(pane)
            self.search_entered(pane, event.value)

    def _close_prompt(self) -> None:
        self._searching = None
        self._prompt.display, self.footer.display = False, True

    def action_find_again(self, direction: int) -> None:
        if self.pane:
            self.pane.find(self.pane.sought, direction)

    def action_escape(self) -> None:
        pane = self.pane
        if self._searching and pane:
            self._close_prompt()
            self.set_focus(pane)
            self.search_typed(pane, "")
        elif self.jobs.cancel_slow():
            self.show_footer()
        else:
            self.go_back()

    def go_back(self) -> None:
        """Esc, when there is nothing to cancel or clear."""

    def copy(self, what: str, text: Callable[[], str]) -> None:
        def copied(result: clipboard.Copied) -> None:
            if result.for_terminal is not None:
                self.app.copy_to_clipboard(result.for_terminal)
            self.notify(safe(result.notice), markup=False, timeout=2 if result.notice.startswith("Copied") else 10)

        self.jobs.run("copy", lambda: clipboard.copy(text(), what), copied, label="copying")

    def copy_entry(self, entry: Entry) -> None:
        value = entry.value
        self.copy(entry.title, lambda: "\n".join(map(str, entry.in_full())) if value is None else copied_text(value))

    def copy_path(self, path: Path | None) -> None:
        if path:
            self.copy("the path", lambda: format_path(path))
        else:
            self.notify("This row is not a field of the state, so it has no path.", severity="warning", timeout=2)

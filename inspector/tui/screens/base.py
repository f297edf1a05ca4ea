"""What every screen has: jobs with visible progress, a footer of keys, search, copying and help."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, ClassVar

from textual import on
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.screen import Screen
from textual.widgets import Input, Label

from inspector.render.documents import copied_text
from inspector.render.entries import Entry
from inspector.render.safe import safe
from inspector.render.text import line
from inspector.support.paths import Path, format_path
from inspector.tui import clipboard
from inspector.tui.jobs import Jobs
from inspector.tui.keys import shown_key
from inspector.tui.topics import ANYWHERE, FIELDS
from inspector.tui.widgets.bar import Bar
from inspector.tui.widgets.line_list import LineList

TICK_SECONDS = 0.2
_PANE_SCOPES = ("rows", "filter")
_SPINNER = "⠋⠙⠸⠴⠦⠇"


class BaseScreen(Screen[None], inherit_bindings=False):
    # A key that moves the focus has priority, so that it takes effect before the next key is handed to a widget.
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding(
            "slash",
            "search",
            "Search; Tab chooses rows, the thread or all threads",
            id="search",
            group=FIELDS,
            priority=True,
        ),
        Binding("ctrl+r", "toggle_regex", "", id="regex", priority=True),
        Binding("n", "find_again(1)", "Next match", id="next-match", group=FIELDS),
        Binding("N", "find_again(-1)", "Previous match", id="previous-match", group=FIELDS),
        Binding("escape", "escape", "Cancel, clear, or go back", id="back", group=ANYWHERE),
    ]
    ALWAYS_HINTED: ClassVar = [("?", "help"), ("q", "quit")]

    def __init__(self, after_job: Callable[[], None] | None = None) -> None:
        super().__init__()
        self.jobs = Jobs(self, after_job)
        self.footer = Bar("footer")
        self._searching: LineList[Any] | None = None
        self._scopes: list[str] = []
        self._is_regex = False
        self._ticks = 0

    @cached_property
    def _prompt(self) -> Horizontal:
        """Made and mounted when first wanted, which keeps it out of the time to the first frame."""
        return Horizontal(Label(id="scope"), Input(compact=True), Label(id="prompt-keys"), id="prompt")

    def on_mount(self) -> None:
        self.set_interval(TICK_SECONDS, self.tick)

    def tick(self) -> None:
        self._ticks += 1
        self.show_footer()

    @property
    def pane(self) -> "LineList[Any] | None":
        return self.focused if isinstance(self.focused, LineList) else self._searching

    def hints(self) -> list[tuple[str, str]]:
        return self.pane.hints() if self.pane else []

    def show_footer(self) -> None:
        if progress := self.jobs.progress:
            spinner = _SPINNER[self._ticks % len(_SPINNER)]
            self.footer.show(
                (f"{spinner} {progress}…", "warning"), line((shown_key(self, "esc"), "key"), (" cancel", "dim"))
            )
        else:
            keys, always = (
                [(shown_key(self, k), does) for k, does in each] for each in (self.hints(), self.ALWAYS_HINTED)
            )
            self.footer.show_keys(keys, always)

    def on_descendant_focus(self) -> None:
        if self._searching and isinstance(self.focused, LineList):
            self._close_prompt()
        self.show_footer()

    def on_resize(self) -> None:
        self.show_footer()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        """While the prompt is open, a slash is text."""
        return self._searching is None or action != "search"

    async def action_search(self) -> None:
        self._searching = self.pane
        if self._searching is None:
            return
        if not self._prompt.is_attached:
            await self.mount(self._prompt)
        self._prompt.display, self.footer.display = True, False
        self._scopes, self._is_regex = self.search_scopes(self._searching), False
        self._label_prompt()
        field = self._prompt.query_one(Input)
        with field.prevent(Input.Changed):
            field.value = ""
        self.set_focus(field)

    def search_scopes(self, pane: "LineList[Any]") -> list[str]:
        """Where a search from this pane may look, the default first."""
        return [_PANE_SCOPES[0]]

    def search_values(self, scope: str, text: str, is_regex: bool) -> None:
        """For a scope beyond the pane's rows."""

    def cycle_search_scope(self, direction: int) -> bool:
        """False if the prompt is not open."""
        if self._searching:
            self._scopes = self._scopes[direction:] + self._scopes[:direction]
            self._label_prompt()
            self._show_typed(self._prompt.query_one(Input).value)
        return self._searching is not None

    def action_toggle_regex(self) -> None:
        if self._searching:
            self._is_regex = not self._is_regex
            self._label_prompt()

    def _label_prompt(self) -> None:
        is_wide = self._scopes[0] not in _PANE_SCOPES
        keys = [*(["tab scope"] if len(self._scopes) > 1 else []), *(["^r regex"] if is_wide else [])]
        self._prompt.query_one("#scope", Label).update(f"{self._scopes[0]}{', regex' * (is_wide and self._is_regex)} /")
        self._prompt.query_one("#prompt-keys", Label).update("  ".join(keys))

    def _show_typed(self, text: str) -> None:
        if self._searching:
            self._searching.search_typed(text if self._scopes[0] in _PANE_SCOPES else "")

    @on(Input.Changed)
    def _typed(self, event: Input.Changed) -> None:
        self._show_typed(event.value)

    @on(Input.Submitted)
    def _entered(self, event: Input.Submitted) -> None:
        if pane := self._searching:
            self._close_prompt()
            self.set_focus(pane)
            if self._scopes[0] in _PANE_SCOPES:
                pane.search_entered(event.value)
            elif event.value:
                self.search_values(self._scopes[0], event.value, self._is_regex)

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
            pane.search_typed("")
        elif self.jobs.cancel_slow():
            self.show_footer()
        else:
            self.go_back()

    def go_back(self) -> None:
        """Esc, when there is nothing to cancel or clear."""
        self.leave()

    def leave(self) -> None:
        """Nothing happens if it is the last screen, or if an earlier key has already covered or closed it."""
        if self.app.screen is self and len(self.app.screen_stack) > 1:
            self.app.pop_screen()

    def action_leave(self) -> None:
        self.leave()

    def warn(self, text: str, seconds: float = 3) -> None:
        self.notify(safe(text), severity="warning", markup=False, timeout=seconds)

    def copy(self, what: str, text: Callable[[], str]) -> None:
        def copied(result: clipboard.Copied) -> None:
            if result.for_terminal is not None:
                self.app.copy_to_clipboard(result.for_terminal)
            self.notify(safe(result.notice), markup=False, timeout=2 if result.notice.startswith("Copied") else 10)

        self.jobs.run("copy", lambda: clipboard.copy(text(), what), copied, label="copying")

    def copy_entry(self, entry: Entry) -> None:
        value = entry.value
        if entry.copied:
            self.copy(*entry.copied)
        elif value is None:
            self.copy(entry.title, lambda: "\n".join(map(str, entry.in_full())))
        else:
            self.copy(entry.title, lambda: copied_text(value))

    def copy_path(self, path: Path | None) -> None:
        if path:
            self.copy("the path", lambda: format_path(path))
        else:
            self.warn("This row is not a field of the state, so it has no path.")

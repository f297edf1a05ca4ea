"""A thread's checkpoints. The shape of the tree comes first, and each line's facts as it comes into view."""

import time
from collections.abc import Callable, Hashable
from functools import partial
from typing import ClassVar

from rich.text import Text
from textual.binding import Binding, BindingType
from textual.content import Content

from inspector.api.timeline import TimelineRow
from inspector.api.timeline_layout import Layout
from inspector.api.views import ThreadView
from inspector.render.safe import safe
from inspector.render.steps import Columns, StepFacts, step_facts, step_words
from inspector.render.tasks import task_outcome
from inspector.render.text import fit
from inspector.support.errors import InspectorError
from inspector.support.keys import Key
from inspector.support.units import count
from inspector.tui.jobs import Jobs
from inspector.tui.selection import Selection
from inspector.tui.widgets.line_list import LineList

_MOST_FACTS_KEPT = 5000
_BATCH_SECONDS = 0.1


# A layout, and how each of its tasks ended.
_Drawable = tuple[Layout, dict[Hashable, Text]]


class TimelineList(LineList[TimelineRow]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("l,right", "fold(True)", "Open the tasks or the subgraph", id="unfold-step"),
        Binding("h,left", "fold(False)", "Close, or go to the row above", id="fold-step"),
        Binding("space", "toggle_fold", "Open or close", id="toggle-step"),
        Binding("enter", "open", "Open the row, or go to its details", id="open-step"),
    ]
    HINTS: ClassVar = [
        ("j/k", "move"),
        ("r", "replay"),
        ("d", "debug"),
        ("[/]", "tab"),
        ("D", "doctor"),
        ("S", "sizes"),
        ("A", "audit"),
        ("h/l", "fold"),
        ("m", "mark"),
        ("c", "compare"),
        ("tab", "pane"),
        ("/", "search"),
        ("+", "zoom"),
    ]
    HEADING_HEIGHT = 1

    def __init__(self, selection: Selection, jobs: Jobs) -> None:
        super().__init__(jobs, "timeline")
        self.border_title = "2 Timeline"
        self.flagged: dict[str, set[Key]] = {}
        self._selection = selection
        selection.observe(self.refresh)  # for the mark
        self._shown: Layout | None = None
        self._outcomes: dict[Hashable, Text] = {}
        self._folds: dict[Hashable, bool] = {}
        self._facts: dict[Key, StepFacts] = {}
        self._fresh: set[Key] = set()
        self._longest_name = 0
        self._came_from: dict[Key, Key] = {}
        # The count of the user's moves when F was pressed. Until the next, the cursor enters running subgraphs.
        self._followed_at: int | None = None

    @property
    def thread(self) -> ThreadView | None:
        return self._shown.thread if self._shown else None

    @property
    def is_following(self) -> bool:
        """Whether the cursor is on the last step, and so moves with it."""
        return self._shown is not None and self.current is not None and self._shown.is_last(self.current)

    def cursor_moved(self) -> None:
        thread, row = self.thread, self.current
        self._selection.choose(thread.at(row.key) if thread and row else None, row, self.is_following)

    def open(self, load: Callable[[], ThreadView], at: Key | None = None) -> None:
        """Show another thread, with the cursor on `at` or else on its last step."""

        def show(drawable: _Drawable) -> None:
            layout = drawable[0]
            self._followed_at = None
            self._facts, self._came_from, self._longest_name = {}, {}, 0
            self._adopt(drawable, layout.places.get(at, layout.places[layout.head]), hold_place=False)

        self.jobs.run(
            "timeline",
            lambda: _drawable(Layout.first(load(), at)),
            show,
            label="opening the thread",
            failed=self._fail,
            on_cancel=partial(self.clear, "Cancelled. Choose a thread to open it."),
        )

    def update(self, load: Callable[[], ThreadView]) -> None:
        """Show the same thread again, after a fold or a write."""
        shown, current, folds = self._shown, self.current, dict(self._folds)
        assert shown is not None
        keeping = current.key if current and not self.is_following else None
        entering = (current.key.ns if current else "") if self._followed_at == self.moves else None

        def show(drawable: _Drawable) -> None:
            layout, row = drawable[0], self.current
            place = None if row is None else layout.places.get(row.id, layout.places.get(row.key))
            follow = layout.head
            if layout.running and self._followed_at == self.moves:
                follow, place = layout.running, place if row and row.id == layout.running else None
            elif row and self.is_following and layout.thread is not shown.thread:
                if follow == shown.head:
                    follow = layout.head_of(row.key.ns)
                place = place if follow == row.key else None
            head = layout.places.get(follow, layout.places[layout.head])
            self._adopt(drawable, head if place is None else place, hold_place=place is not None)
            if layout.thread is shown.thread and place is not None:
                self.reveal_below(place + len(layout.rows) - len(shown.rows))

        def work() -> _Drawable:
            return _drawable(shown.renewed(load(), folds, keeping, entering))

        self.jobs.run("timeline", work, show, label="reading the thread", failed=self._fail)

    def follow(self) -> None:
        """Go to the last step, of a running subgraph if there is one, and keep with it."""
        layout = self._shown
        if layout is None:
            return
        if layout.has_subgraphs and not self.jobs.is_running("timeline"):
            self._followed_at = self.moves
            self.update(lambda: layout.thread)
        else:  # a read under way may be of a newer thread, and must not be replaced
            self.go_to(layout.head)
            self._followed_at = self.moves

    def clear(self, notice: str) -> None:
        self.jobs.cancel("timeline")
        self._shown, self.empty_notice = None, notice
        self.border_title, self.border_subtitle = "2 Timeline", ""
        self.set_items([])
        self.cursor_moved()

    def step(self, direction: int) -> None:
        """Through time, along a branch: to the parent, or to the child that the cursor came from."""
        row, layout = self.current, self._shown
        if row is None or layout is None:
            return
        target = layout.before(row) if direction < 0 else self._came_from.get(row.key) or layout.after(row)
        if direction < 0 and target and target != row.key:
            self._came_from[target] = row.key
        if (place := layout.place_from(row, target)) is not None:
            self.move_to(place)

    def go_to(self, key: Key) -> None:
        if self._shown and key in self._shown.places:
            self.move_to(self._shown.places[key])

    def action_fold(self, is_open: bool) -> None:
        row, layout = self.current, self._shown
        if row is None or layout is None:
            return
        self._followed_at = None
        if not is_open and not row.is_open:
            if row.owner in layout.places:
                self.move_to(layout.places[row.owner])
        elif is_open != row.is_open and (not is_open or self._can_open(row)):
            self._folds[row.id] = is_open
            self.update(lambda: layout.thread)

    def action_toggle_fold(self) -> None:
        if self.current and (self.current.is_open or self._can_open(self.current)):
            self.action_fold(not self.current.is_open)

    def action_open(self) -> None:
        if self.current and self._can_open(self.current) and not self.current.is_open:
            self.action_fold(True)
        else:
            self.screen.query_one("#details").focus()

    def draw_heading(self, width: int) -> Text:
        return self._columns(width).heading()

    def draw(self, item: TimelineRow, part: int, width: int) -> Text:
        if item.task:
            return fit(self._columns(width).task_line(item, self._outcomes[item.id]), width)
        is_flagged = item.key in self.flagged.get(item.key.thread_id, ())
        is_marked = self._selection.marked is not None and item.key == self._selection.marked.key
        mark = ("◆", "warning") if is_marked else ("▲", "warning") if is_flagged else None
        return self._columns(width).step_line(item, self._facts.get(item.key), mark)

    def searchable(self) -> Callable[[TimelineRow], str]:
        thread, outcomes = self.thread, self._outcomes

        def words(row: TimelineRow) -> str:
            assert thread is not None
            if row.task:
                return f"{row.task.title} {row.task.name} {outcomes[row.id].plain}"
            return step_words(thread.at(row.key))

        return words

    def view_changed(self) -> None:
        thread = self.thread
        if thread is None or self.jobs.is_running("facts"):
            return
        # Upwards, since a thread opens at its end and the cursor's own row is read first anyway.
        rows = (*reversed(self.in_view()), *reversed(self.items[max(self.top - 2, 0) : self.top]))
        wanted = [row.key for row in rows if row.task is None and row.key not in self._fresh]

        def read() -> dict[Key, StepFacts]:
            facts, deadline = {}, time.monotonic() + _BATCH_SECONDS
            for key in wanted:
                facts[key] = step_facts(thread.at(key))
                if time.monotonic() > deadline:
                    break
            return facts

        def take(facts: dict[Key, StepFacts]) -> None:
            if len(self._facts) > _MOST_FACTS_KEPT:
                self._facts = {row.key: known for row in self.in_view(1) if (known := self._facts.get(row.key))}
                self._fresh &= self._facts.keys()
            self._facts.update(facts)
            self._fresh.update(facts)
            widths = (known.name_width for known in facts.values() if not known.is_quiet)
            self._longest_name = max([self._longest_name, *widths])
            self.refresh()
            self.view_changed()

        if wanted:
            self.jobs.run("facts", read, take)

    def _columns(self, width: int) -> Columns:
        assert self._shown is not None
        digits = len(str(self._shown.last_step or 0))
        return Columns(width, self._shown.rails, step=max(digits + 1, 3), longest_name=self._longest_name)

    def _can_open(self, row: TimelineRow) -> bool:
        facts = None if row.task else self._facts.get(row.key)
        return row.has_subgraph or bool(facts and facts.has_tasks)

    def _adopt(self, drawable: _Drawable, cursor: int, hold_place: bool) -> None:
        layout, self._outcomes = drawable
        self._folds = dict(layout.folds)
        if layout.thread is not self.thread:
            self.jobs.cancel("facts")
            self._fresh = set()
        self._shown = layout
        self.set_items(layout.rows, cursor, hold_place)
        if self.is_following and not hold_place:
            self.reveal_below(len(layout.rows) - 1)  # what stopped the run is listed under its last step
        status = layout.status + (" (inferred)" if layout.status_inferred else "")
        self.border_title = Content(f"2 Timeline · {safe(layout.thread.id[:200])}")
        self.border_subtitle = Content(f"{status} · {count(layout.steps, 'step')}")
        self.cursor_moved()

    def _fail(self, error: InspectorError) -> None:
        self.clear(str(error))


def _drawable(layout: Layout) -> _Drawable:
    return layout, {row.id: task_outcome(row.task) for row in layout.rows if row.task}

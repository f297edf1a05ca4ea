"""A thread's checkpoints. The shape of the tree comes first, and each line's facts as it comes into view."""

import time
from collections.abc import Callable, Hashable
from functools import partial
from typing import ClassVar, NamedTuple

from rich.text import Text
from textual.binding import Binding, BindingType
from textual.content import Content

from inspector.history.snapshot import Snapshot
from inspector.history.subagents import running_head
from inspector.history.thread import Thread
from inspector.render.safe import safe
from inspector.render.steps import Columns, StepFacts, step_facts
from inspector.render.tasks import task_outcome
from inspector.render.text import fit, line
from inspector.render.timeline import Timeline, TimelineRow
from inspector.support.errors import InspectorError
from inspector.support.keys import Key
from inspector.support.units import count
from inspector.tui.jobs import Jobs
from inspector.tui.widgets.line_list import LineList

# Opening parallel steps unasked means reading every checkpoint first, which is instant only for a small thread.
_SMALL_THREAD_STEPS = 100
_SMALL_THREAD_BYTES = 2_000_000
_MOST_FACTS_KEPT = 5000
_BATCH_SECONDS = 0.1


class _Layout(NamedTuple):
    thread: Thread
    rows: list[TimelineRow]
    places: dict[Hashable, int]
    outcomes: dict[Hashable, Text]
    rails: int
    head: Snapshot
    open_parallel: bool
    # For each checkpoint with several children, the one that leads to the newest.
    onward: dict[Key, Key]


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

    def __init__(self, jobs: Jobs) -> None:
        super().__init__(jobs, "timeline")
        self.border_title = "2 Timeline"
        self.marked: Key | None = None
        self.flagged: dict[str, set[Key]] = {}
        self._shown: _Layout | None = None
        self._folds: dict[Hashable, bool] = {}
        self._facts: dict[Key, StepFacts] = {}
        self._fresh: set[Key] = set()
        self._longest_name = 0
        self._came_from: dict[Key, Key] = {}
        # The count of the user's moves when F was pressed. Until the next, the cursor enters running subgraphs.
        self._followed_at: int | None = None

    @property
    def thread(self) -> Thread | None:
        return self._shown.thread if self._shown else None

    @property
    def is_following(self) -> bool:
        """Whether the cursor is on the last step of the graph, or of a subgraph under it, and so moves with it."""
        thread, row = self.thread, self.current
        if thread is None or row is None or row.key != thread.head(row.key.ns):
            return False
        assert self._shown is not None
        while row.key.ns != thread.top:
            row = self.items[self._shown.places[row.owner]]
            if row.start != row.key:  # under a step that has ended
                return False
        return row.key == thread.head()

    def open(self, load: Callable[[], Thread], at: Key | None = None) -> None:
        """Show another thread, with the cursor on `at` or else on its last step."""

        def work() -> tuple[_Layout, dict[Hashable, bool]]:
            thread = load()
            steps = sum(len(tree.ids) for tree in thread.trees.values())
            is_small = steps <= _SMALL_THREAD_STEPS and thread.size <= _SMALL_THREAD_BYTES
            folds = Timeline(thread, {}).folds_that_reveal(at) if at else {}
            return _lay_out(thread, folds, is_small), folds

        def show(result: tuple[_Layout, dict[Hashable, bool]]) -> None:
            layout, self._folds = result
            self._followed_at = None
            self._facts, self._came_from, self._longest_name = {}, {}, 0
            self._adopt(layout, layout.places.get(at, layout.places[layout.thread.head()]), hold_place=False)

        stopped = partial(self.clear, "Cancelled. Choose a thread to open it.")
        self.jobs.run("timeline", work, show, label="opening the thread", failed=self._fail, on_cancel=stopped)

    def update(self, load: Callable[[], Thread]) -> None:
        """Show the same thread again, after a fold or a write."""
        shown = self._shown
        assert shown is not None
        folds, open_parallel = dict(self._folds), shown.open_parallel

        at = self.current.key if self.current and not self.is_following else None

        is_entering = self._followed_at == self.moves
        followed_ns = self.current.key.ns if self.current else ""

        def work() -> tuple[_Layout, Key | None]:
            thread = load()
            running = running_head(thread, followed_ns) if is_entering else None
            if running:
                folds.update(Timeline(thread, {}).folds_that_reveal(running))
            if at and thread is not shown.thread:  # a subgraph that ends moves under its step, and must stay open
                folds.update(Timeline(thread, {}).folds_that_reveal(at))
            is_small = open_parallel and len(thread.trees[thread.top].ids) <= 2 * _SMALL_THREAD_STEPS
            return _lay_out(thread, folds, is_small), running

        def show(result: tuple[_Layout, Key | None]) -> None:
            layout, running = result
            row, thread, self._folds = self.current, layout.thread, folds
            place = None if row is None else layout.places.get(row.id, layout.places.get(row.key))
            follow = thread.head()
            if running and self._followed_at == self.moves:
                follow, place = running, place if row and row.id == running else None
            elif row and self.is_following and thread is not shown.thread:
                if follow == shown.thread.head() and row.key.ns in thread.trees:
                    follow = thread.head(row.key.ns)
                place = place if follow == row.key else None
            head = layout.places.get(follow, layout.places[thread.head()])
            self._adopt(layout, head if place is None else place, hold_place=place is not None)
            if layout.thread is shown.thread and place is not None:
                self.reveal_below(place + len(layout.rows) - len(shown.rows))

        self.jobs.run("timeline", work, show, label="reading the thread", failed=self._fail)

    def follow(self) -> None:
        """Go to the last step, of a running subgraph if there is one, and keep with it."""
        thread = self.thread
        if thread is None:
            return
        if len(thread.trees) > 1 and not self.jobs.is_running("timeline"):
            self._followed_at = self.moves
            self.update(lambda: thread)
        else:  # a read under way may be of a newer thread, and must not be replaced
            self.go_to(thread.head())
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
        if direction < 0:
            target: Hashable = row.key if row.task and row.start == row.key else layout.thread.parent(row.key)
            if isinstance(target, Key) and target != row.key:
                self._came_from[target] = row.key
        else:
            children = layout.thread.children(row.key)
            target = self._came_from.get(row.key) or layout.onward.get(row.key) or next(iter(children), None)
        place = layout.places.get(target)
        if place is None and row.key.ns != layout.thread.top:  # off either end of a subgraph
            place = layout.places.get(self.items[layout.places[row.key]].owner)
        if place is not None:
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
        assert self._shown is not None
        if item.task:
            return fit(self._columns(width).task_line(item, self._shown.outcomes[item.id]), width)
        is_flagged = item.key in self.flagged.get(item.key.thread_id, ())
        mark = ("◆", "warning") if item.key == self.marked else ("▲", "warning") if is_flagged else None
        return self._columns(width).step_line(item, self._facts.get(item.key), mark)

    def searchable(self) -> Callable[[TimelineRow], str]:
        layout = self._shown

        def words(row: TimelineRow) -> str:
            assert layout is not None
            if row.task:
                return f"{row.task.title} {row.task.name} {layout.outcomes[row.id].plain}"
            step = layout.thread.step(row.key)
            facts, rest = step_facts(step), " ".join([row.key.checkpoint_id, *step.ran])
            return line(f"step {facts.step} ", facts.ran, " ", facts.changed, " ", rest).plain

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
                facts[key] = step_facts(thread.step(key))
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
            self.jobs.run("facts", read, take, failed=lambda _: None)

    def _columns(self, width: int) -> Columns:
        assert self._shown is not None
        digits = len(str(self._shown.head.outline.step or 0))
        return Columns(width, self._shown.rails, step=max(digits + 1, 3), longest_name=self._longest_name)

    def _can_open(self, row: TimelineRow) -> bool:
        facts = None if row.task else self._facts.get(row.key)
        return row.has_subgraph or bool(facts and facts.has_tasks)

    def _adopt(self, layout: _Layout, cursor: int, hold_place: bool) -> None:
        if layout.thread is not self.thread:
            self.jobs.cancel("facts")
            self._fresh = set()
        self._shown = layout
        self.set_items(layout.rows, cursor, hold_place)
        if self.is_following and not hold_place:
            self.reveal_below(len(layout.rows) - 1)  # what stopped the run is listed under its last step
        status = layout.head.status + (" (inferred)" if layout.head.status_inferred else "")
        steps = count(sum(len(tree.ids) for tree in layout.thread.trees.values()), "step")
        self.border_title = Content(f"2 Timeline · {safe(layout.thread.id[:200])}")
        self.border_subtitle = Content(f"{status} · {steps}")
        self.cursor_moved()

    def _fail(self, error: InspectorError) -> None:
        self.clear(str(error))


def _lay_out(thread: Thread, folds: dict[Hashable, bool], open_parallel: bool) -> _Layout:
    rows = Timeline(thread, folds, open_parallel).rows()
    onward = {
        thread.key(ns, parent): thread.key(ns, child)
        for ns, tree in thread.trees.items()
        if len(tree.children) < len(tree.parents)
        for parent, child in tree.main_children().items()
    }
    return _Layout(
        thread,
        rows,
        {row.id: place for place, row in enumerate(rows)},
        {row.id: task_outcome(row.task) for row in rows if row.task},
        max(len(row.rails) for row in rows),
        thread.snapshot(thread.head()),
        open_parallel,
        onward,
    )

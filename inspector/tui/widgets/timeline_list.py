"""A thread's story. The shape of the tree comes first, and each line's words as it comes into view."""

from collections.abc import Callable, Hashable
from functools import partial
from typing import ClassVar

from rich.text import Text
from textual.binding import Binding, BindingType
from textual.content import Content

from inspector.api.timeline import TimelineRow, minor_id
from inspector.api.timeline_layout import Layout
from inspector.api.views import ThreadView
from inspector.render.safe import safe
from inspector.render.steps import Columns, row_words
from inspector.render.text import Piece, line
from inspector.support.errors import InspectorError
from inspector.support.keys import Key
from inspector.support.units import count
from inspector.tui.jobs import Jobs
from inspector.tui.selection import Selection
from inspector.tui.widgets.line_list import LineList
from inspector.tui.widgets.timeline_facts import TimelineFacts
from inspector.tui.widgets.timeline_hints import timeline_hints


class TimelineList(LineList[TimelineRow]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("l,right", "fold(True)", "Open the turn, the steps, the tasks or the subgraph", id="unfold-step"),
        Binding("h,left", "fold(False)", "Close, or go to the row that holds this", id="fold-step"),
        Binding("space", "toggle_fold", "Open or close", id="toggle-step"),
        Binding("enter", "open", "Open the row, or go to its details", id="open-step"),
    ]
    HEADING_HEIGHT = 1

    def __init__(self, selection: Selection, jobs: Jobs) -> None:
        super().__init__(jobs, "timeline")
        self.border_title = "2 Timeline"
        self.flagged: dict[str, set[Key]] = {}
        self._selection = selection
        selection.observe(self.refresh)  # for the mark
        self._shown: Layout | None = None
        self._folds: dict[Hashable, bool] = {}
        self._facts = TimelineFacts(jobs, self._facts_arrived)
        self._has_told_of_prices = self._is_opening = False
        self._load: Callable[[], ThreadView] | None = None
        self._came_from: dict[Key, Key] = {}
        # The count of the user's moves when F was pressed. Until the next, the cursor enters running subgraphs.
        self._followed_at: int | None = None

    @property
    def thread(self) -> ThreadView | None:
        return self._shown.thread if self._shown else None

    @property
    def shown(self) -> Layout | None:
        return self._shown

    @property
    def is_following(self) -> bool:
        """Whether the cursor is on the last step, and so moves with it."""
        return self._shown is not None and self.current is not None and self._shown.is_last(self.current)

    def cursor_moved(self) -> None:
        thread, row = self.thread, self.current
        self._selection.choose(thread.at(row.key) if thread and row else None, row, self.is_following)

    def open(self, load: Callable[[], ThreadView], at: Key | None = None) -> None:
        """Show another thread, with the cursor on `at`, or else on its trouble or its last step."""

        def show(layout: Layout) -> None:
            self._followed_at, self._came_from = None, {}
            self._adopt(layout, layout.places.get(at, layout.opening_place), hold_place=False)

        self._is_opening = True
        self.jobs.cancel("jump")
        self.jobs.run(
            "timeline",
            lambda: Layout.first(load(), at),
            show,
            label="opening the thread",
            failed=self._fail,
            on_cancel=partial(self.clear, "Cancelled. Choose a thread to open it."),
        )

    def update(self, load: Callable[[], ThreadView]) -> None:
        """Show the same thread again, after a fold or a write."""
        shown, current, folds = self._shown, self.current, dict(self._folds)
        assert shown is not None
        self._load, self._is_opening = load, False
        keeping = current.key if current and not self.is_following else None
        entering = (current.key.ns if current else "") if self._followed_at == self.moves else None

        def show(layout: Layout) -> None:
            row = self.current
            place = None if row is None else layout.places.get(row.id, layout.places.get(row.key))
            follow = layout.head
            if layout.running and self._followed_at == self.moves:
                follow, place = layout.running, place if row and row.key == layout.running and not row.task else None
            elif row and self.is_following and layout.thread is not shown.thread:
                if follow == shown.head:
                    follow = layout.head_of(row.key.ns)
                place = place if follow == row.key and (layout.status == shown.status or row.key.ns) else None
            last = layout.opening_place if follow == layout.head else layout.places.get(follow, layout.opening_place)
            self._adopt(layout, last if place is None else place, hold_place=place is not None)
            if layout.thread is shown.thread and place is not None and folds != shown.folds:
                self.reveal_below(place + len(layout.rows) - len(shown.rows))

        def work() -> Layout:
            return shown.renewed(load(), folds, keeping, entering)

        self.jobs.run("timeline", work, show, label="reading the thread", failed=self._fail)

    def fold_turns(self) -> None:
        """All of them or, if they all are folded, none."""
        shown, row, folds = self._shown, self.current, dict(self._folds)
        if shown is None or row is None or not self._is_ready:
            return
        load = self._latest()
        is_open = not any(each.is_turn and each.is_open and each.owner is None for each in shown.rows)
        is_open &= any(each.is_turn and each.owner is None for each in shown.rows)
        key = shown.outermost(row).key

        def show(layout: Layout) -> None:
            self._followed_at = None
            self._adopt(layout, layout.places.get(row.id, layout.places.get(key, 0)), hold_place=False)

        def work() -> Layout:
            return shown.renewed(load(), folds | shown.every_turn(is_open))

        self.jobs.run("timeline", work, show, label="finding the turns", failed=self._fail)

    def follow(self) -> None:
        """Go to the last step, of a running subgraph if there is one, and keep with it."""
        layout = self._shown
        if layout is None:
            return
        if layout.has_subgraphs and not self.jobs.is_running("timeline"):
            self._followed_at = self.moves
            self.update(lambda: layout.thread)
        else:  # a read under way may be of a newer thread, and must not be replaced
            self.move_to(layout.places[layout.head])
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
        target = layout.before(row) if direction < 0 else layout.after(row, self._came_from.get(row.key))
        if direction < 0 and target and target != row.key:
            self._came_from[target] = row.members[0] if row.members else row.key
        if target and layout.is_in_a_folded_turn(target):
            self.go_to(target)
        elif (place := layout.place_from(row, target)) is not None:
            self.move_to(place)

    def go_to(self, key: Key, row_id: Hashable | None = None) -> None:
        """To a step's row, or to another row of that step. Whatever holds it is unfolded."""
        shown, folds = self._shown, dict(self._folds)
        if shown is None or key.thread_id != shown.thread.id or not self._is_ready:
            return
        if row_id in shown.places if row_id else shown.has_own_row(key):
            self.move_to(shown.places[row_id or key])
            return
        load = self._latest()

        def show(layout: Layout) -> None:
            self.moves += 1
            place = layout.places.get(row_id, layout.places.get(key, self.cursor))
            self._adopt(layout, place, hold_place=False)

        def work() -> Layout:
            return shown.renewed(load(), folds, revealing=key, opens_minor=row_id is None)

        self.jobs.run("timeline", work, show, label="reading the thread", failed=self._fail)

    def action_fold(self, is_open: bool) -> None:
        row, layout = self.current, self._shown
        if row is None or layout is None or not self._is_ready:
            return
        self._followed_at = None
        if not is_open and not row.is_open:
            if (holder := row.group or row.owner) in layout.places:
                self.move_to(layout.places[holder])
        elif is_open != row.is_open and (not is_open or self._can_open(row)):
            self._folds.update(dict.fromkeys(map(minor_id, row.members) if row.members else [row.id], is_open))
            self.update(self._latest())

    def action_toggle_fold(self) -> None:
        if self.current and (self.current.is_open or self._can_open(self.current)):
            self.action_fold(not self.current.is_open)

    def action_open(self) -> None:
        if self.current and self._can_open(self.current) and not self.current.is_open:
            self.action_fold(True)
        else:
            self.screen.query_one("#details").focus()

    def hints(self) -> list[tuple[str, str]]:
        row, layout = self.current, self._shown
        if row is None or layout is None:
            return [("tab", "pane"), ("M", "memory")]
        flagged, is_marking = bool(self.flagged.get(row.key.thread_id)), self._selection.marked is not None
        return timeline_hints(layout, row, self._facts.steps.get(row.key), self._can_open(row), flagged, is_marking)

    def draw_heading(self, width: int) -> Text:
        columns, turn = self._columns(width), self._turn_above
        if turn and (facts := self._facts.steps.get(turn.key)):
            return line(*columns.turn(turn, facts, self._facts.turns.get(turn.key), is_heading=True))
        return line(*columns.heading())

    def draw(self, item: TimelineRow, part: int, width: int) -> Text:
        columns, facts = self._columns(width), self._facts
        if item.task:
            return line(*columns.task(item, facts.tasks.get(item.id, [])))
        keys = item.members or (item.key,)
        known = [facts.steps[key] for key in keys if key in facts.steps]
        if len(known) < len(keys):
            return line(*columns.unread(item))
        if item.is_turn:
            return line(*columns.turn(item, known[0], facts.turns.get(item.key), self._mark(item)))
        if item.members:
            return line(*columns.minor(item, known, self._mark(item)))
        return line(*columns.step(item, known[0], self._mark(item)))

    def searchable(self) -> Callable[[TimelineRow], str]:
        return partial(row_words, self._shown.story) if self._shown else super().searchable()

    def view_changed(self) -> None:
        if self._shown is None:
            return
        # Upwards, since a thread opens at its end and the cursor's own row is read first anyway.
        rows = (*reversed(self.in_view()), self._turn_above, *reversed(self.items[max(self.top - 2, 0) : self.top]))
        self._facts.want([row for row in rows if row])
        if self._shown.is_stale and not self.jobs.is_running("timeline", "facts"):
            self.update(self._latest())

    @property
    def _turn_above(self) -> TimelineRow | None:
        return self._shown.turn_above(self.top) if self._shown and self.top < len(self._shown.rows) else None

    @property
    def _is_ready(self) -> bool:
        """Not while another thread is being opened, which any other job here would cancel."""
        return not (self._is_opening and self.jobs.is_running("timeline"))

    def _latest(self) -> Callable[[], ThreadView]:
        """A job that takes the place of a read under way must make that read too."""
        assert self._shown is not None
        thread = self._shown.thread
        self._load = self._load if self._load and self.jobs.is_running("timeline") else lambda: thread
        return self._load

    def _facts_arrived(self, has_changed: Callable[[TimelineRow], bool]) -> None:
        if any(row and has_changed(row) for row in (*self.in_view(), self._turn_above)):
            self.refresh()
        self.view_changed()
        if self._shown and (problem := self._shown.story.price_problem) and not self._has_told_of_prices:
            self._has_told_of_prices = True
            self.notify(safe(problem), severity="warning", markup=False, timeout=10)

    def _mark(self, row: TimelineRow) -> Piece | None:
        """That of any step that the row stands for."""
        assert self._shown is not None
        marked = [self._selection.marked.key] if self._selection.marked else []
        for sign, keys in (("◆", marked), ("▲", self.flagged.get(row.key.thread_id, ()))):
            if self._shown.stands_for_any(row, keys):
                return sign, "warning"
        return None

    def _columns(self, width: int) -> Columns:
        assert self._shown is not None
        digits = len(str(self._shown.last_step or 0))
        return Columns(width, self._shown.rails, step=max(digits + 1, 3), longest_name=self._facts.longest_name)

    def _can_open(self, row: TimelineRow) -> bool:
        facts = None if row.task else self._facts.steps.get(row.key)
        return row.has_subgraph or row.is_turn or bool(row.members) or bool(facts and facts.has_tasks)

    def _adopt(self, layout: Layout, cursor: int, hold_place: bool) -> None:
        was = (self.thread, self.current and self.current.id, self.current and self.current.key)
        self._folds = dict(layout.folds)
        self._shown, self._is_opening, self._load = layout, False, None
        self._facts.tell(layout.story)
        self.set_items(layout.rows, cursor, hold_place)
        if self.is_following and not hold_place:
            self.reveal_below(len(layout.rows) - 1)  # what stopped the run is listed under its last step
        status = layout.status + (" (inferred)" if layout.status_inferred else "")
        self.border_title = Content(f"2 Timeline · {safe(layout.thread.id[:200])}")
        self.border_subtitle = Content(f"{status} · {count(layout.steps, 'step')}")
        if was != (layout.thread, layout.rows[self.cursor].id, layout.rows[self.cursor].key):
            self.cursor_moved()

    def _fail(self, error: InspectorError) -> None:
        self.clear(str(error))

"""A timeline row as a line of columns."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from rich.text import Text

from inspector.analysis.story.events import Asked, Event, Raised, Said, task_events
from inspector.api.story import Story, Turn
from inspector.api.timeline import TimelineRow
from inspector.codec.channels import START
from inspector.history.snapshot import Step
from inspector.history.subagents import call_of
from inspector.history.task import Task
from inspector.render.names import short_name
from inspector.render.previews import call_parts
from inspector.render.safe import safe
from inspector.render.story import (
    Clause,
    clause,
    clock,
    fitted,
    full_width,
    in_full,
    speaker,
    told,
    turn_totals,
    without_names,
)
from inspector.render.text import Piece, clipped, line, width_of
from inspector.render.threads import STATUS_MARKS
from inspector.support.keys import Key
from inspector.support.units import format_count, format_duration, format_growth, format_size

_FIGURES = (("size", 7), ("Δ", 6), ("took", 6))
_SHORT_FIGURES = (("size", 5), ("Δ", 6), ("took", 6))
# For a name and its story, before the size loses its unit, before the time gives way, and before the sizes do.
_LEAST_BESIDE_UNITS = 50
_LEAST_BESIDE_TIME = 44
_LEAST_BESIDE_SIZES = 22
_LEAST_FOR_AN_INPUT = 20
_WIDE = 80
_ARGUMENTS_ROOM = 40
_SHORT_NAME = 6
_USUAL_NAME = 16
_MOST_NAMED = 3
_DONE, _MINOR = ("●", "bar"), ("○", "dim")


class StepFacts(NamedTuple):
    """All that a step's line needs, without the values that a `Step` keeps alive."""

    step: str
    name: Piece
    story: list[Clause]
    mark: Piece
    size: int
    growth: int | None
    seconds: float | None
    changed: list[str]
    has_tasks: bool
    calls_tools: bool
    # Of a step that starts a turn: when, and what it was given. The next row may say the latter.
    time: float | None = None
    given: Sequence[Clause] = ()
    is_given_told_next: bool = False
    is_input: bool = False

    @property
    def name_width(self) -> int:
        """What it asks of the column."""
        return 0 if self.mark == _MINOR else width_of(self.name[0]) + 2 * self.has_tasks


def counted(names: list[str]) -> str:
    if len(names) == 1:
        return names[0]
    return ", ".join(name if uses == 1 else f"{name}×{uses}" for name, uses in Counter(names).items())


def step_label(graph: str, step: int | None) -> Text:
    return line((f"{graph} " if graph else "", "dim"), (f"step {'?' if step is None else step}", "strong"))


def row_words(story: Story, row: TimelineRow) -> str:
    """What a search of the timeline looks in."""
    if row.task:
        return " ".join([row.task.title, row.task.name, "".join(text for text, _ in in_full(task_story(story, row)))])
    return " ".join(_step_words(story, key) for key in row.members or (row.key,))


def _step_words(story: Story, key: Key) -> str:
    facts, step = step_facts(story, key), story.thread.history.step(key)
    said = "" if facts.is_given_told_next else "".join(text for text, _ in in_full([*facts.story, *facts.given]))
    words = [f"step {facts.step}", facts.name[0], said]
    return safe(" ".join([*words, *facts.changed, key.checkpoint_id, *step.ran, *step.titles]))


def step_facts(story: Story, key: Key, with_spending: bool = False) -> StepFacts:
    step, events = story.step(key, with_spending)
    outline, kind = step.outline, story.kinds[key]
    is_given = step.ran == [START] or kind == "input"
    clauses = told(events, names_tools=not _runs_one_tool(step), skips_user=is_given)
    if outline.problem:
        clauses = [clause((outline.problem, "bad"))]
    elif step.parent is None and outline.parent_id is not None:
        clauses = [clause(("parent missing", "warning"))]
    elif step.parent and step.parent.outline.problem:
        clauses = [clause(("parent unreadable", "dim"))]
    elif kind == "minor":
        clauses = [clause(*each.pieces, is_aside=True) for each in clauses]
    facts = StepFacts(
        "?" if outline.step is None else str(outline.step),
        _name(step, events, kind == "minor"),
        clauses,
        ("!", "bad") if outline.problem else _MINOR if kind == "minor" else _mark(events),
        outline.size,
        step.growth,
        step.seconds,
        step.changed,
        len(step.tasks) > 1,
        any(each.is_of_a_tool for each in clauses),
    )
    if kind == "input":
        is_told_next = step.snapshot.next == [START] and bool(story.thread.history.children(key))
        return facts._replace(time=outline.time, given=clauses, is_given_told_next=is_told_next, is_input=True)
    if kind == "whole_turn":
        said = (message for event in events if isinstance(event, Said) for message in event.messages)
        asked = [message for message in said if speaker([Said([message])]) == "human"][-1:]
        return facts._replace(time=outline.time, given=told([Said(asked)], skips_user=True) if asked else ())
    return facts


def task_mark(task: Task) -> Piece:
    return ("·", "dim") if task.kind == "other" and not task.rows else STATUS_MARKS[task.outcome]


def task_title(task: Task) -> str:
    place = f"[{task.index}]" if task.kind == "send" and not task.tool else ""
    return safe(task.title[:400]) + place + " (inferred)" * task.name_inferred


def task_story(story: Story, row: TimelineRow) -> list[Clause]:
    """Its error, its question or its result, with a tool's arguments."""
    task = row.task
    assert task is not None
    if task.kind == "other" and not task.rows:
        return [clause(("subgraph", "dim"))]
    clauses = told(task_events(task)) or [
        clause(("not finished" if task.outcome == "pending" else "wrote nothing", "dim"))
    ]
    call = call_of(story.thread.history, row.start, task) if row.start else None
    arguments = [(text, "dim") for text, _ in call_parts(call, 2 * _ARGUMENTS_ROOM)[2:-1]] if call else []
    if not call or not arguments:
        return clauses
    if task.outcome != "done":
        return [*clauses, clause(*arguments, is_aside=True)]
    # They tell two calls of one tool apart, so a long result must not push them out.
    values = clause(*((text, "dim") for text, _ in without_names(call_parts(call, 2 * _ARGUMENTS_ROOM)[2:-1])))
    return [clause(*arguments, terse=clipped(values.pieces, min(values.width, _ARGUMENTS_ROOM))), *clauses]


def _name(step: Step, events: list[Event], is_minor: bool) -> Piece:
    if step.ran in ([START], ["input"]):
        return "user" if speaker(events) == "human" else "input", "good"
    titles = step.titles
    if (
        len(set(titles)) > 1
        and all(task.tool and not task.subagent for task in step.tasks if task.is_scheduled)
        and step.tasks
    ):
        return f"{len(titles):,} tools", "node"
    names = safe(counted(titles)[:400])
    if step.spans_steps and names:
        nodes = [name for name in step.ran if name != START]
        return f"⋯ {safe(counted(nodes)[:400]) if len(nodes) <= _MOST_NAMED else f'{len(nodes)} nodes'}", "node"
    return names or "?", "dim" if is_minor else "warning" if step.outline.source in ("update", "fork") else "node"


def _runs_one_tool(step: Step) -> bool:
    return bool(step.parent and step.parent.outline.tools) and len(set(step.titles)) == 1


def _mark(events: list[Event]) -> Piece:
    for event in events:
        if isinstance(event, Asked):
            return "‖", "dim"
        if isinstance(event, Raised):
            return "✗", "dim"
    return _DONE


def minor_words(members: Sequence[StepFacts]) -> str:
    changed = list(dict.fromkeys(name for facts in members for name in facts.changed))
    return f"{len(members):,} steps changed {'only ' + safe(', '.join(changed)[:200]) if changed else 'nothing'}"


def figures(facts: Sequence[StepFacts]) -> tuple[str, str, str]:
    """Of one step, or of a few in a row."""
    times = [each.seconds for each in facts if each.seconds is not None]
    growth = sum([each.growth or 0 for each in facts])
    return format_size(facts[-1].size), format_growth(growth), format_duration(sum(times)) if times else ""


class Columns:
    """Widths for a timeline. In a narrow pane the time gives way, and then the sizes."""

    def __init__(self, width: int, rails: int, step: int = 4, longest_name: int = 0) -> None:
        self.width = width
        # Only a wide pane can afford to line up the rows of every branch and subgraph.
        self._most_rails = max(width // 5, 3)
        self._rails_width = min(rails + 1, self._most_rails) if width >= _WIDE else 1
        self._step = step
        self._figures = list(_FIGURES)
        self._is_roomy = self._room() >= _LEAST_BESIDE_UNITS
        if not self._is_roomy:
            self._figures = list(_SHORT_FIGURES)
        if self._room() < _LEAST_BESIDE_TIME:
            self._figures.pop()
        if self._room() < _LEAST_BESIDE_SIZES:
            self._figures = []
        room = self._room()
        self._name = max(min(longest_name, _USUAL_NAME, room // 4), _SHORT_NAME) if room >= 40 else _SHORT_NAME - 1

    @classmethod
    def holding(cls, rails: int, step: int, name: int, story: int, most: int) -> "Columns":
        """Just wide enough for a story of this width, unless that is over `most`."""
        around = rails + step + 3 + sum(cells for _, cells in _FIGURES)
        return cls(min(around + max(story + _USUAL_NAME + 1, 4 * _USUAL_NAME), most), rails, step, name)

    def heading(self) -> list[Piece]:
        names = f"{'step':>{self._rails_width + self._step}} {'ran':<{self._name}} what happened"
        figures = "".join(name.rjust(cells) for name, cells in self._figures)
        return [*clipped([(names, "dim")], self.width - len(figures)), (figures, "dim")]

    def unread(self, row: TimelineRow) -> list[Piece]:
        return self._start(row, ("●", "dim"), "…")

    def step(self, row: TimelineRow, facts: StepFacts, mark: Piece | None = None) -> list[Piece]:
        fold = "▾ " if row.is_open else "▸ " if row.has_subgraph or facts.has_tasks else ""
        # The rows under it say the rest.
        story = [] if row.is_open and facts.has_tasks and facts.calls_tools and facts.mark == _DONE else facts.story
        start, end = self._start(row, mark or facts.mark, facts.step), self._end([facts])
        return [*start, *self._named(fold, facts.name, story, self._between(start, end)), end]

    def minor(self, row: TimelineRow, members: Sequence[StepFacts], mark: Piece | None = None) -> list[Piece]:
        start, end = self._start(row, mark or _MINOR, members[-1].step, "dim"), self._end(members)
        room, words = self._between(start, end), minor_words(members)
        if len(words) + 2 > room and any(facts.changed for facts in members):
            words = f"{len(members):,} middleware steps"
        return [*start, *clipped([(f"{'▾' if row.is_open else '▸'} {words}", "dim")], room), end]

    def turn(
        self, row: TimelineRow, facts: StepFacts, turn: Turn | None, mark: Piece | None = None, is_heading: bool = False
    ) -> list[Piece]:
        """A rule with the time and the totals. It holds the input too, unless the next row does.

        `is_heading` is for a turn that is in view only in part: it takes the place of the columns' names.
        """
        fold = "↑" if is_heading else "▾" if row.is_open else "▸"
        status = turn.status if turn and not row.is_open and turn.status != "done" else None
        start = self._start(row, (fold, "bar"), facts.step * (facts.is_input and not is_heading), "dim")
        flag = mark or (STATUS_MARKS[status] if status else None)
        start += [(f"{flag[0]} ", flag[1])] if flag else []
        given = [] if row.is_open and facts.is_given_told_next and not is_heading else list(facts.given)
        start.append((f"{clock(facts.time, bool(given) and self.width < _WIDE)} ".lstrip(), "good"))
        # An input's own size is the one figure that a narrow pane goes without.
        end = self._end([facts]) if self._is_roomy else ("", "")
        end = end if facts.is_input or not row.is_open else (" " * len(end[0]), "")
        end = self.heading()[-1] if is_heading and end[0] else end
        room = self._between(start, end)
        wanted = min(full_width(given), _LEAST_FOR_AN_INPUT) + 1
        choices = turn_totals(turn) if turn else ()
        totals = next((f" {each}" for each in choices if each and len(each) + wanted <= room), "")
        room -= len(totals)
        words = min(full_width(given), room)
        rule = " " * (0 < words < room)
        return [
            *start,
            *fitted(given, words),
            (rule + "─" * (room - words - len(rule)), "dim"),
            (totals, "number"),
            end,
        ]

    def task(self, row: TimelineRow, story: list[Clause]) -> list[Piece]:
        assert row.task is not None
        fold = "▾ " if row.is_open else "▸ " if row.has_subgraph else ""
        start = self._start(row, task_mark(row.task), "")
        return [*start, *self._named(fold, (task_title(row.task), "node"), story, self._between(start, ("", "")))]

    def _room(self) -> int:
        return self.width - self._rails_width - self._step - 1 - sum(cells for _, cells in self._figures)

    def _between(self, start: list[Piece], end: Piece) -> int:
        return max(self.width - sum([len(text) for text, _ in start]) - len(end[0]), 0)

    def _start(self, row: TimelineRow, mark: Piece, step: str, role: str = "") -> list[Piece]:
        rails = row.rails
        if len(rails) >= self._most_rails:
            rails = "…" + rails[len(rails) - self._most_rails + 2 :]
        gap = " " * (self._rails_width - len(rails) - 1)
        return [(rails, "dim"), mark, (f"{gap}{step:>{self._step}} ", role)]

    def _end(self, facts: Sequence[StepFacts]) -> Piece:
        size, *rest = figures(facts)
        size = size if self._is_roomy else format_count(facts[-1].size)
        shown = zip((size, *rest), self._figures, strict=False)
        return "".join([figure.rjust(cells) for figure, (_, cells) in shown]), "dim"

    def _named(self, fold: str, name: Piece, story: list[Clause], room: int) -> list[Piece]:
        """A long name takes what the story can spare, and at least a third."""
        needed = full_width([each for each in story if not each.is_aside])
        most = max(self._name, room // 3, room - needed - bool(needed))
        text = short_name(name[0], max(min(most, room) - len(fold), 0))
        used = len(fold) + width_of(text)
        gap = min(max(self._name - used, 0) + 1, max(room - used, 0))
        return [(fold, "dim"), (text, name[1]), (" " * gap, ""), *fitted(story, max(room - used - gap, 0))]

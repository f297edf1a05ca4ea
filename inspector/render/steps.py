"""A timeline row as a line of columns."""

from collections import Counter
from typing import NamedTuple

from rich.text import Text

from inspector.api.timeline import TimelineRow
from inspector.api.views import StepView
from inspector.codec.channels import START
from inspector.render.names import fit_name
from inspector.render.tasks import task_name, task_outcome
from inspector.render.text import Part, fit, line, padded, plain, width_of
from inspector.render.threads import STATUS_MARKS
from inspector.support.units import format_duration, format_growth, format_size

_NOT_NODES = ("input", "edit", "fork")
_FIGURES = (("size", 7), ("Δ", 6), ("took", 6))
_LEAST_FOR_NAMES = 18
_USUAL_NAME = 16
_LEAST_FOR_CHANNELS = 5


class StepFacts(NamedTuple):
    """All that a step's line needs, without the values that a `Step` keeps alive."""

    step: str
    ran: Part
    changed: Part
    figures: tuple[str, str, str]
    has_tasks: bool
    is_damaged: bool
    # Its nodes changed no state, as most of an agent's middleware does not.
    is_quiet: bool
    calls_tools: bool

    @property
    def name_width(self) -> int:
        """With room for a fold mark."""
        return width_of(plain(self.ran)) + 2


def counted(names: list[str]) -> str:
    return ", ".join(name if uses == 1 else f"{name}×{uses}" for name, uses in Counter(names).items())


def step_label(graph: str, step: int | None) -> Text:
    return line((f"{graph} " if graph else "", "dim"), (f"step {'?' if step is None else step}", "strong"))


def step_words(view: StepView) -> str:
    """What a search of the timeline looks in."""
    facts, rest = step_facts(view), " ".join([view.key.checkpoint_id, *view.thread.history.step(view.key).ran])
    return line(f"step {facts.step} ", facts.ran, " ", facts.changed, " ", rest).plain


def step_facts(view: StepView) -> StepFacts:
    step = view.thread.history.step(view.key)
    outline = step.outline
    titles = step.titles
    names = counted(titles)
    role = "dim" if names == START else "warning" if names in _NOT_NODES[1:] else "good" if names == "input" else "node"
    changed = (", ".join(step.changed), "")
    if outline.problem:
        changed = (outline.problem, "bad")
    elif step.parent is None and outline.parent_id is not None:
        changed = ("parent missing", "warning")
    elif step.parent and step.parent.outline.problem:
        changed = ("parent unreadable", "dim")
    is_quiet = role == "node" and not changed[0]
    growth, seconds = step.growth, step.seconds
    return StepFacts(
        "?" if outline.step is None else str(outline.step),
        (f"⋯ {names}" if step.spans_steps and names else names or "?", "dim" if is_quiet else role),
        changed,
        (format_size(outline.size), format_growth(growth or 0), "" if seconds is None else format_duration(seconds)),
        len(step.tasks) > 1,
        outline.problem is not None,
        is_quiet,
        titles != step.ran,
    )


class Columns:
    """Widths for a timeline. In a narrow pane, the figures give way from the right."""

    def __init__(self, width: int, rails: int, step: int = 4, longest_name: int = 0) -> None:
        self.rails = min(rails + 1, max(width // 5, 3))
        self.step = step
        self.figures = list(_FIGURES)
        while True:
            names = width - self.rails - self.step - 2 - sum(cells for _, cells in self.figures)
            if names >= _LEAST_FOR_NAMES or not self.figures:
                break
            self.figures.pop()
        self.ran = max(min(max(longest_name + 1, _USUAL_NAME), max(names // 2, names - _USUAL_NAME)), 1)
        self.changed = max(names - self.ran, 0)
        self.width = width

    @classmethod
    def holding(cls, rails: int, step: int, ran: int, changed: int, most: int | None) -> "Columns":
        """Just wide enough for names of these widths, unless that is over `most`."""
        needed = (
            rails
            + 1
            + step
            + 2
            + max(ran + 1, _USUAL_NAME)
            + max(changed, _USUAL_NAME)
            + sum(cells for _, cells in _FIGURES)
        )
        return cls(needed if most is None else min(needed, most), rails, step, ran)

    def heading(self) -> Text:
        figures = (name.rjust(cells) for name, cells in self.figures)
        names = f"{'step':>{self.rails + self.step}} {'ran':<{self.ran}} {'changed':<{self.changed}}"
        return line((names + "".join(figures), "dim"))

    def step_line(self, row: TimelineRow, facts: StepFacts | None, mark: Part | None = None) -> Text:
        if facts is None:
            return line(*self._rails(row, ("●", "dim")), fit(("…", "dim"), self.step, right=True))
        return line(*self.step_parts(row, facts, mark))

    def step_parts(self, row: TimelineRow, facts: StepFacts, mark: Part | None = None) -> tuple[Part, ...]:
        """Not yet joined, since a pipe has no use for a Text. Only a name that must be cut becomes one."""
        fold = ("▾ " if row.is_open else "▸ " if row.has_subgraph or facts.has_tasks else "", "dim")
        figures = [figure.rjust(cells) for figure, (_, cells) in zip(facts.figures, self.figures, strict=False)]
        usual_mark = ("!", "bad") if facts.is_damaged else ("○", "dim") if facts.is_quiet else ("●", "bar")
        ran = self._room_for_name(facts, fold[0])
        changed = self.ran + self.changed - ran
        return (
            *self._rails(row, mark or usual_mark),
            facts.step.rjust(self.step) + " ",
            *(padded(ran, fold, facts.ran) or [fit_name(line(fold, facts.ran), ran)]),
            " ",
            *(padded(changed, facts.changed) or [fit(facts.changed, changed)]),
            ("".join(figures), "dim"),
        )

    def task_line(self, row: TimelineRow, outcome: Text | None = None) -> Text:
        assert row.task is not None
        only_a_subgraph = row.task.kind == "other" and not row.task.rows
        fold = "▾ " if row.is_open else "▸ " if row.has_subgraph else ""
        name = line((fold, "dim"), task_name(row.task))
        return line(
            *self._rails(row, ("·", "dim") if only_a_subgraph else STATUS_MARKS[row.task.outcome]),
            " " * (self.step + 1),
            fit_name(name, self._widened(width_of(name.plain)) if row.task.tool else self.ran),
            " ",
            ("subgraph", "dim") if only_a_subgraph else outcome or task_outcome(row.task),
        )

    def _room_for_name(self, facts: StepFacts, fold: str) -> int:
        """A quiet step has no channels to list, and a tool's name says more than the channels it wrote."""
        if facts.is_quiet:
            return self.ran + self.changed
        return self._widened(len(fold) + width_of(plain(facts.ran))) if facts.calls_tools else self.ran

    def _widened(self, wanted: int) -> int:
        return max(min(wanted, self.ran + self.changed - _LEAST_FOR_CHANNELS), self.ran)

    def _rails(self, row: TimelineRow, mark: Part) -> tuple[Part, ...]:
        rails = row.rails if len(row.rails) < self.rails else "…" + row.rails[len(row.rails) - self.rails + 2 :]
        return (rails, "dim"), mark, " " * (self.rails - len(rails) - 1)

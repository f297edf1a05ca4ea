"""What the footer offers on a row of the timeline."""

from inspector.api.timeline import TimelineRow
from inspector.api.timeline_layout import Layout
from inspector.render.steps import StepFacts

Hints = list[tuple[str, str]]
_ON_ANY_ROW = [
    ("{/}", "turn"),
    ("[/]", "tab"),
    ("D", "doctor"),
    ("/", "search"),
    ("S", "sizes"),
    ("m", "mark"),
    ("z", "fold turns"),
    ("A", "audit"),
    ("tab", "pane"),
    ("+", "zoom"),
]


def timeline_hints(
    layout: Layout, row: TimelineRow, facts: StepFacts | None, can_open: bool, has_findings: bool, has_a_mark: bool
) -> Hints:
    """The most useful first, since a narrow screen has room for only a few."""
    fold = [("h", "fold")] if row.is_open else [("l", "unfold")] if can_open else []
    hints = [*_for_the_row(layout, row, facts, fold), *[("w", "finding")] * has_findings, *_ON_ANY_ROW]
    first: dict[str, str] = {"c": "compare", "esc": "unmark"} if has_a_mark else {}
    for key, meaning in hints:
        first.setdefault(key, meaning)
    return list(first.items())


def _for_the_row(layout: Layout, row: TimelineRow, facts: StepFacts | None, fold: Hints) -> Hints:
    outcome = row.task.outcome if row.task else None
    if outcome == "failed":
        source = [("o", "open in editor")] if layout.is_recorded else []
        return [("r", "retry"), ("d", "debug"), *source, *fold, ("D", "doctor")]
    if outcome == "interrupted":
        return [("a", "answer"), *fold, ("r", "replay"), ("d", "debug")]
    if row.is_turn:
        return [
            *fold,
            ("{/}", "turn"),
            ("z", "fold all" if row.is_open else "unfold all"),
            ("r", "replay turn"),
            ("T", "time and tokens"),
        ]
    if row.key == layout.head and not row.task:
        onward = {
            "done": ("i", "new message" if layout.has_messages else "new input"),
            "interrupted": ("a", "answer"),
            "failed": ("r", "retry"),
        }
        return [onward.get(layout.status, ("r", "run on")), ("j/k", "move"), *fold, ("r", "replay"), ("d", "debug")]
    calls = [("(/)", "tool call")] if (row.task and row.task.tool) or (facts and facts.calls_tools) else []
    branches = [("c", "compare")] if layout.has_branches else []
    trouble = [("x", "error" if layout.status == "failed" else "question")] * (
        layout.status in ("failed", "interrupted")
    )
    return [*fold, ("r", "replay"), ("d", "debug"), *calls, *trouble, *branches, ("j/k", "move")]

"""A timeline as lines."""

from collections.abc import Iterator, Mapping

from inspector.api.story import Story
from inspector.api.timeline import TimelineRow, timeline_rows
from inspector.api.views import StepView, ThreadView
from inspector.cli.output.progress import Progress, warn
from inspector.cli.output.text import Printer
from inspector.render.steps import Columns, StepFacts, step_facts, task_story
from inspector.render.story import full_width
from inspector.render.text import width_of
from inspector.support.errors import listing
from inspector.support.keys import Key
from inspector.support.pacing import counting

_ID_LENGTH = 8
_MOST_SUBGRAPHS = 5
_PIPE_WIDTH = 140


def print_timeline(thread: ThreadView, ns: str, values: bool, every_step: bool = False) -> None:
    printer, story = Printer(), Story(thread)
    facts = _read(story, thread.keys(ns), with_spending=True)
    rows = timeline_rows(thread, ns, story, folds_minor=not (values or every_step))
    for step in _print(printer, story, rows, facts):
        if values and not step.problem:
            from inspector.render.details import state_entries

            printer.entries(state_entries(step, printer.entry_width))
    if printer.has_cut:
        warn("Values are cut short. `lgi show` opens one step, and --json has everything.")
    if story.price_problem:
        warn(story.price_problem)
    if any(row.members for row in rows):
        warn("--all lists the steps that are folded.")
    if inner := thread.subgraphs(ns, _MOST_SUBGRAPHS):
        warn(f"Open a subgraph with --ns: {listing(inner, _MOST_SUBGRAPHS)}.")


def print_rows(printer: Printer, thread: ThreadView, rows: list[TimelineRow]) -> Iterator[StepView]:
    """Yields each step once its line is printed, so that the caller can print more under it."""
    story = Story(thread)
    return _print(printer, story, rows, _read(story, [row.key for row in reversed(rows) if row.task is None]))


def _read(story: Story, keys: list[Key], with_spending: bool = False) -> dict[Key, StepFacts]:
    """Give them newest first: states tend to grow, so each row then fits in the memory that the last one gave back."""
    with Progress() as progress:
        steps = counting(story.thread.reading_ahead(keys), len(keys), "steps", progress.count)
        return {step.key: step_facts(story, step.key, with_spending) for step in steps}


def _print(
    printer: Printer, story: Story, rows: list[TimelineRow], facts: Mapping[Key, StepFacts]
) -> Iterator[StepView]:
    tasks = {row.id: task_story(story, row) for row in rows if row.task}
    columns = Columns.holding(
        max(len(row.rails) for row in rows),
        max(4, *(len(known.step) + 1 for known in facts.values())),
        max(width_of(row.task.title) if row.task else facts[row.key].name_width for row in rows),
        max(map(full_width, (*(known.story for known in facts.values()), *tasks.values()))),
        (printer.width if printer.is_terminal else _PIPE_WIDTH) - _ID_LENGTH - 2,
    )
    printer.print(*columns.heading(), ("  id", "dim"))
    for row in rows:
        if row.task:
            printer.print(*columns.task(row, tasks[row.id]))
            continue
        if row.members:
            pieces = columns.minor(row, [facts[key] for key in row.members])
        elif row.is_turn:
            pieces = columns.turn(row, facts[row.key], story.turn(row.key))
        else:
            pieces = columns.step(row, facts[row.key])
        is_its_step = not row.is_turn or story.kind(row.key) == "input"
        printer.print(*pieces, (f"  {row.key.checkpoint_id[-_ID_LENGTH:]}" * is_its_step, "dim"))
        if is_its_step:
            yield story.thread.at(row.key)

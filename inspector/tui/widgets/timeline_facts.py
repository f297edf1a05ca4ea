"""What the timeline's lines say. It is read for the rows in view, and forgotten when there is too much."""

import time
from collections.abc import Callable, Hashable, Sequence
from functools import partial

from inspector.api.story import Story, Turn
from inspector.api.timeline import TimelineRow
from inspector.render.steps import StepFacts, step_facts, task_story
from inspector.render.story import Clause
from inspector.render.text import width_of
from inspector.support.keys import Key
from inspector.tui.jobs import Jobs

_MOST_KEPT = 5000
_BATCH_SECONDS = 0.1


class TimelineFacts:
    def __init__(self, jobs: Jobs, arrived: Callable[[Callable[[TimelineRow], bool]], None]) -> None:
        """`arrived` is given a test of whether a row now reads differently."""
        self.steps: dict[Key, StepFacts] = {}
        self.tasks: dict[Hashable, list[Clause]] = {}
        self.turns: dict[Key, Turn] = {}
        self.longest_name = 0
        self._jobs, self._arrived = jobs, arrived
        self._story: Story | None = None
        # What has been read since the last write. The rest is shown until it has been read again.
        self._fresh: set[Hashable] = set()
        self._fresh_turns: set[Key] = set()

    def tell(self, story: Story) -> None:
        if story is self._story:
            return
        if self._story is None or story.thread.id != self._story.thread.id:
            self.steps, self.tasks, self.turns, self.longest_name = {}, {}, {}, 0
        self._story, self._fresh, self._fresh_turns = story, set(), set()
        self._jobs.cancel("facts")
        self._jobs.cancel("turns")

    def want(self, rows: Sequence[TimelineRow]) -> None:
        """In this order. A turn's totals take the whole turn to be read, so they come last and hold nothing up."""
        story = self._story
        if story is None or self._jobs.is_running("facts"):
            return
        if wanted := [row for row in rows if not self._fresh.issuperset(_parts(row))]:
            self._jobs.run("facts", partial(_read, story, wanted), partial(self._take, rows))
        elif not self._jobs.is_running("turns"):
            start = next((row.key for row in rows if row.is_turn and row.key not in self._fresh_turns), None)
            if start:
                self._fresh_turns.add(start)
                self._jobs.run(
                    "turns", partial(story.turn, start), partial(self._take_turn, start), label="adding up the turn"
                )

    def _take(self, in_view: Sequence[TimelineRow], read: "_Read") -> None:
        steps, tasks = read
        if len(self.steps) + len(self.tasks) > _MOST_KEPT:
            kept = {part for row in in_view for part in _parts(row)}
            self.steps = {key: facts for key, facts in self.steps.items() if key in kept}
            self.tasks = {row_id: story for row_id, story in self.tasks.items() if row_id in kept}
            self._fresh &= kept
        self.steps.update(steps)
        self.tasks.update(tasks)
        self._fresh.update(steps, tasks)
        tools = (width_of(row.task.title) for row in in_view if row.task)
        longest = max([self.longest_name, *tools, *(facts.name_width for facts in steps.values())])
        is_wider, self.longest_name = longest != self.longest_name, longest
        self._arrived(lambda row: is_wider or any(part in steps or part in tasks for part in _parts(row)))

    def _take_turn(self, start: Key, turn: Turn) -> None:
        self.turns[start] = turn
        self._arrived(lambda row: row.key == start)


_Read = tuple[dict[Key, StepFacts], dict[Hashable, list[Clause]]]


def _parts(row: TimelineRow) -> Sequence[Hashable]:
    return (row.id,) if row.task else row.members or (row.key,)


def _read(story: Story, rows: list[TimelineRow]) -> _Read:
    steps, tasks, deadline = {}, {}, time.monotonic() + _BATCH_SECONDS
    # The turn's totals then need no second read of large rows. A recording's take a listing of its calls.
    with_spending = story.thread.recorded is None
    for row in rows:
        if row.task:
            tasks[row.id] = task_story(story, row)
        else:
            steps.update({key: step_facts(story, key, with_spending) for key in row.members or (row.key,)})
        if time.monotonic() > deadline:
            break
    # So that minor steps are already folded when they come into view.
    if any(story.kinds[key] == "minor" for key in steps):
        story.read_around(row.key)
    return steps, tasks

"""One thread's stretches, each run in a scratch file that holds only what it starts from."""

import base64
import dataclasses
import os
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from typing import NamedTuple

from inspector.history.database import Database
from inspector.history.thread import Thread
from inspector.inprocess.past import Offline, Past
from inspector.inprocess.protocol import Ended, Plan, Prepare, Resume
from inspector.inprocess.replay.offline.likeness import Likeness
from inspector.replay.past import PastCalls
from inspector.replay.plan import plan_of
from inspector.replay.process import Child
from inspector.replay.reported import refuse_to_compare
from inspector.replay.request import Request
from inspector.replay.rerun.code import Code, Setup
from inspector.replay.rerun.comparing import Comparison, chain_from
from inspector.replay.rerun.divergence import Divergence
from inspector.replay.rerun.stretches import Stretch, StretchCourse, keys_to_start
from inspector.replay.rerun.values import Differ
from inspector.replay.trail import runs_under
from inspector.store.opening import open_copy
from inspector.store.sqlite.own_files import drop_checkpoints
from inspector.store.sqlite.recorded_thread import ThreadRecording
from inspector.support.errors import InspectorError
from inspector.support.keys import Key
from inspector.support.paths import Path

# That of LangGraph 0.6.
_LOWEST_USUAL_LIMIT = 25
_TELLING = (
    "Store",
    "context",
    "goes without",
    "never saved",
    "cannot be loaded",
    "plain data",
    "cache",
    "Nothing named",
)


def doubts_among(cautions: Sequence[str]) -> list[str]:
    """Of a replay's warnings, those that may explain why it differs. The rest are about where it starts."""
    return [each for each in cautions if any(word in each for word in _TELLING)]


class Rerun(NamedTuple):
    stretch: Stretch
    setup: Setup
    past: Past
    ended: Ended
    # The scratch file's thread, and its copy of the stretch's trail.
    thread: Thread
    forks: list[Key]
    likeness: Likeness
    # How it is known to differ from the application's own run.
    cautions: list[str]

    @property
    def chain(self) -> list[Key]:
        """The outer graph's new checkpoints, after its fork."""
        return chain_from(self.thread, self.forks[0], self.thread.head())


class Rerunner:
    def __init__(self, code: Code, thread: Thread, folder: str) -> None:
        self.code, self.thread = code, thread
        recording = code.store.recording
        self.recording = ThreadRecording(recording, thread.id) if recording else None
        self._path = os.path.join(folder, "rerun.sqlite")
        self._copy = code.store.copy_to(self._path, other_tables=False)
        self._turns: dict[Key, int] = {}

    def divergence(self, run: Rerun, ignored: Sequence[Path]) -> Divergence | None:
        comparison = Comparison(self.thread, run.thread, run.stretch, run.forks, Differ(run.likeness, ignored))
        return comparison.first_divergence(run.ended, run.past.is_recorded)

    @contextmanager
    def run(self, stretch: Stretch, is_unbounded: bool = False) -> Iterator[Rerun]:
        """As many steps as the past had, unless it `is_unbounded`. The result can be read only inside the block."""
        thread, code = self.thread, self.code
        if not code.store.capabilities.stored_rows:
            refuse_to_compare(thread, stretch)
        setup = code.setup(thread, stretch.trail[0], self.recording)
        course = StretchCourse(thread, stretch)
        recording = self.recording and self.recording.of_tasks(ran.task.id for ran in course.tasks)
        past, options = PastCalls(thread, recording, course).whole(), setup.request.offline
        assert options is not None
        likeness = self._likeness(stretch, past, setup.request)
        plan = self._plan(stretch, course, setup.request, is_unbounded)
        child = code.child(setup.target)
        self._fill(stretch)
        prepared = child.ask(Prepare(self._path, plan, Offline(past, *options)))
        forks = [thread.key(*place) for place in prepared.trail]
        ended = self._go_on(child, stretch, forks)
        with self._opened() as new:
            cautions = [*setup.cautions, *prepared.warnings, *ended.calls.warnings]
            yield Rerun(stretch, setup, past, ended, new, forks, likeness, list(dict.fromkeys(cautions)))

    def _fill(self, stretch: Stretch) -> None:
        drop_checkpoints(self._path)
        if lost := self._copy.add(sorted(keys_to_start(self.thread, stretch))):
            key, why = next(iter(lost.items()))
            raise InspectorError(f"The checkpoint {key.checkpoint_id} cannot be copied: {why}.")

    def _plan(self, stretch: Stretch, course: StretchCourse, request: Request, is_unbounded: bool) -> Plan:
        thread, first = self.thread, stretch.trail[0]
        plan = plan_of(thread, stretch.trail, request)
        inner = {(run.ns, run.checkpoint_ids[0]) for run in runs_under(thread, first)}
        # The steps that count are those of the graph that it starts in, and of each above that.
        levels = [[key for key in course.keys if key.ns == start.ns and key >= start] for start in stretch.trail]
        steps = sum(len(keys) - 1 for keys in levels) + stretch.was_stopped
        config = dict(plan.config)
        # A plain file does not keep the limit, and each resume had the whole of it.
        may_have_met_it = is_unbounded and not self._has_begun(stretch.keys[-1])
        if len(course.keys) + 2 > config.get("recursion_limit", _LOWEST_USUAL_LIMIT) and not may_have_met_it:
            config["recursion_limit"] = len(course.keys) + 1000
        return dataclasses.replace(
            plan,
            runs=[run for run in plan.runs if (run.ns, run.checkpoint_ids[0]) in inner],
            is_stopped=stretch.resumes,
            forks=True,
            steps=None if is_unbounded else steps,
            config=config,
            turn=self._turns.setdefault(first, len(self._turns)),
        )

    def _likeness(self, stretch: Stretch, past: Past, request: Request) -> Likeness:
        starts = (value for key in stretch.trail for value in self.thread.checkpoint(key).body.channels.values())
        stored = [*(each.stored for each in starts), *(base64.b64decode(each.base64) for each in past.values)]
        likeness = Likeness(stored, past.span, self.code.started)
        likeness.note_typed([request.config, request.context, request.offline, self.thread.id])
        return likeness

    def _go_on(self, child: Child, stretch: Stretch, forks: list[Key]) -> Ended:
        """Past each breakpoint at which the application went on."""
        reached = None
        while True:
            ended = child.ask(Resume(self._path, None))
            if ended.error or ended.has_stopped or ended.calls.mismatch:
                return ended
            with self._opened() as new:
                newest, snapshot = max(tree.head for tree in new.trees.values()), new.snapshot(new.head())
                place = len(chain_from(new, forks[0], new.head()))
                is_inside = newest != new.head().checkpoint_id
            if newest == reached or snapshot.status != "unfinished" or place > len(stretch.keys):
                return ended
            if place == len(stretch.keys):
                went_on = stretch.was_stopped and self._has_begun(stretch.keys[-1])
            else:
                went_on = is_inside or self.thread.was_resumed(stretch.keys[place])
            if not went_on:
                return ended
            reached = newest

    def _has_begun(self, key: Key) -> bool:
        return any(task.outcome != "pending" for task in self.thread.snapshot(key).scheduled)

    @contextmanager
    def _opened(self) -> Iterator[Thread]:
        with closing(open_copy(self._path, self.code.store)) as store:
            yield Database(store).thread(self.thread.id)

"""Running on from a step, in a new file."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from typing import NamedTuple, TypeVar

from msgspec.structs import replace

from inspector.api.diff import DiffView
from inspector.api.graph import Log
from inspector.api.mismatch import MismatchView
from inspector.api.records import CallCounts, Replay, Route
from inspector.api.source import Source
from inspector.api.timeline import TimelineRow, timeline_rows
from inspector.api.views import LATEST, StepView, ThreadView
from inspector.replay import run
from inspector.replay.offline import OfflineRequest, live_notice, parse_offline
from inspector.replay.process import SharedChild, WrongInterpreter
from inspector.replay.recorded import RecordedRun, recorded_run
from inspector.replay.request import Edit, Request, edit_of, parse_config, parse_edit, parse_input, parse_json
from inspector.replay.run import EXECUTION_NOTICE, Outcome
from inspector.replay.stored_config import for_factory, with_stored_config
from inspector.replay.target import target_for
from inspector.replay.trail import trail_to
from inspector.replay.withheld import with_settings
from inspector.store.opening import open_copy
from inspector.support.errors import InspectorError
from inspector.support.pacing import Progress, unwatched
from inspector.support.paths import parse_path
from inspector.support.terminal import Console

__all__ = [
    "EXECUTION_NOTICE", "FinishedReplay", "OfflineRequest", "Outcome", "PreparedReplay", "ReplayRequest",
    "SharedChild", "WrongInterpreter", "as_typed", "mismatch_of", "starting_step", "typed_value",
]  # fmt: skip

T = TypeVar("T")
# `PATH=JSON`, or those two apart.
Assignment = str | tuple[str, str]


class ReplayRequest(NamedTuple):
    """As it was typed: each value is JSON or, where that is plain, a bare text."""

    graph: str | None = None
    python: str | None = None
    # The value afterwards, whatever the reducer.
    sets: Sequence[Assignment] = ()
    # What to send through a channel's reducer.
    updates: Sequence[Assignment] = ()
    answers: Sequence[str] = ()
    # The node that the answers are for, if several are waiting.
    to: str | None = None
    steps: int | None = None
    until: str | None = None
    until_change: str | None = None
    context: str | None = None
    config: str | None = None
    # For each value that a recording withheld, by its name. An empty text leaves it out.
    withheld: Mapping[str, str] | None = None
    # A new input for the graph. A bare text is a user's message.
    input: str | None = None
    # Run the conditional edges that led to the step again, after the edits.
    reroute: bool = False
    # None takes a recording's word, or else what the code needs.
    is_async: bool | None = None
    offline: OfflineRequest = OfflineRequest(is_offline=False)
    # Where the thread stopped, the tasks that had finished run again too.
    reruns: bool = False

    @property
    def changes_the_run(self) -> bool:
        return bool(self.sets or self.updates or self.answers or self.reroute) or self.input is not None


def starting_step(thread: ThreadView, step: int | str | None, ns: str, request: ReplayRequest) -> StepView:
    """With no `step`, the latest; but offline, a thread that has ended is there to have its last turn repeated."""
    start = thread.step(LATEST if step is None else step, ns)
    is_plain = step is None and not ns and request.offline.is_offline and not request.changes_the_run
    if is_plain and not thread.history.snapshot(start.key).underway:
        from inspector.replay.regression.scope import scope_of

        return thread.at(scope_of(*start.located, thread.database.store.recording).start)
    return start


def typed_value(typed: str) -> object:
    """As an edit would read it."""
    return parse_json(typed, "The value", text_is_fine=True)


def as_typed(value: object, name: str) -> str:
    """A Python value as a request takes it. It goes to another process, so it must be plain data."""
    try:
        return json.dumps(value)
    except (TypeError, ValueError, RecursionError) as error:
        raise InspectorError(
            f"The value for {name} is not plain data: {error}. Use texts, numbers, lists and dicts."
        ) from None


def _parsed(typed: ReplayRequest, step: StepView) -> Request:
    state = step.thread.history.channels(step.key)

    def edit(given: Assignment, through_reducer: bool) -> Edit:
        if isinstance(given, str):
            return parse_edit(given, state, through_reducer)
        return edit_of(*given, state, through_reducer)

    if typed.steps is not None and typed.steps < 1:
        raise InspectorError("A run takes at least 1 step. With no number, it runs to the end.")
    return Request(
        (*(edit(given, False) for given in typed.sets), *(edit(given, True) for given in typed.updates)),
        tuple(parse_json(text, "The answer", text_is_fine=True) for text in typed.answers),
        typed.to,
        typed.steps,
        typed.until,
        None if typed.until_change is None else parse_path(typed.until_change),
        None if typed.context is None else parse_json(typed.context, "The context"),
        parse_config(typed.config),
        is_async=typed.is_async,
        input=None if typed.input is None else parse_input(typed.input),
        reroutes=typed.reroute,
        offline=parse_offline(typed.offline),
        reruns=typed.reruns,
    )


def _as_recorded(request: Request, recorded: RecordedRun, typed: ReplayRequest) -> tuple[Request, list[str]]:
    if request.is_async is None:
        request = request._replace(is_async=recorded.is_async)
    settings = recorded.settings()
    if settings is None:
        return request, ["The recorded config and context cannot be read, so the run has only those that you give."]
    return with_settings(request, settings, typed.withheld or {})


class PreparedReplay:
    """The graph is loaded and the edits are made, in a scratch file. No node has run.

    `keep` gives that file its name, and `run` runs the nodes. `close` ends the process, and leaves only a kept file.
    With no `out`, the file is kept in `folder`, or else in the user's state folder.
    """

    def __init__(
        self,
        step: StepView,
        typed: ReplayRequest,
        log: Log,
        out: str | None = None,
        folder: str | None = None,
        force: bool = False,
        progress: Progress = unwatched,
        shared: SharedChild | None = None,
    ) -> None:
        self._step = step = step.thread.unattached().at(step.key)
        database, request = step.thread.database, _parsed(typed, step)
        recorded = recorded_run(database.store, *step.located)
        target = target_for(typed.graph, typed.python, database.store, *step.located)
        # The outer graph's step that the run goes on from.
        self._origin = trail_to(*step.located)[0]
        if recorded:
            request, cautions = _as_recorded(request, recorded, typed)
        else:
            request, cautions = with_stored_config(request, step.thread.history, self._origin)
        target = for_factory(target, request, database.store, step.thread.id)
        self._replay = replay = run.Replay(database, *step.located, target, request, out, folder, recorded)
        replay.prepare(log, force, progress, shared)
        database.store.release()
        self._has_edits = bool(request.edits)
        self.out, self.thread_id = replay.out, step.thread.id
        # The checkpoint that the run goes on from: a fork, or the step itself if the run had stopped there.
        self.start = replay.start
        self.forks = replay.start != step.key
        self.due, self.warnings, self.answering = replay.due, [*cautions, *replay.warnings], replay.answering
        self.is_async, self.is_offline = replay.is_async, bool(request.offline)
        self.live_notice = live_notice(replay.live_tools)
        # Whether it may stop at a question whose first answer it could have reused.
        self.asks_again = replay.has_past_answers and bool(request.offline and not request.offline.reuses_answers)
        # The next nodes before and after a reroute.
        self.route = Route(*replay.route) if replay.route else None

    @property
    def route_change(self) -> str | None:
        if self.route is None:
            return None
        old, new = (", ".join(nodes) or "the end" for nodes in (self.route.old, self.route.new))
        return f"next: {old} → {new}" if old != new else f"next: {old}, as before"

    def preview(self, show: Callable[[DiffView], T]) -> T | None:
        """What `show` makes of the edits' effect, if there are any. The diff can be read only during that call."""
        if not self._has_edits:
            return None
        with self._replay.scratch_copy() as database:
            copy = ThreadView(database, database.thread(self.thread_id))
            return show(DiffView(copy.at(self.start), copy.at(self._step.key)))

    def plan(self) -> Replay:
        """The record of a dry run. Ask before `keep`."""
        edits = self.preview(lambda edited: edited.record().changes) or []
        plan = Replay(None, self.thread_id, edits, self.due, self.warnings, route=self.route, is_async=self.is_async)
        return replace(plan, live_tools=list(dict.fromkeys(self._replay.live_tools)))

    def debug_at(self, console: Console, stops_at_breakpoints: bool = True, post_mortem: bool = False) -> None:
        """Otherwise each `breakpoint()` is skipped. With `post_mortem`, pdb opens where a node raised."""
        if stops_at_breakpoints or post_mortem:
            self._replay.debug(console, stops_at_breakpoints, post_mortem)

    def keep(self) -> None:
        self._replay.keep()

    def open(self) -> Source:
        """The kept file, which can be followed while the nodes run."""
        return Source(open_copy(self.out, self._step.thread.database.store))

    def run(self) -> Outcome:
        return self._replay.run()

    @contextmanager
    def finish(self) -> Iterator["FinishedReplay"]:
        """Run, and then open the kept file."""
        outcome = self.run()
        with closing(self.open()) as source:
            origin, thread = self._step.thread.at(self._origin), source.thread_with_id(self.thread_id)
            yield FinishedReplay(self.out, self._step, origin, thread, outcome)

    def close(self) -> None:
        self._replay.abandon()


def mismatch_of(outcome: Outcome) -> MismatchView | None:
    return MismatchView(outcome) if outcome.calls.mismatch else None


class FinishedReplay(NamedTuple):
    out: str
    # In the source: the step that was asked for, and the outer graph's step that it is inside.
    step: StepView
    origin: StepView
    # In the new file.
    thread: ThreadView
    outcome: Outcome

    @property
    def mismatch(self) -> MismatchView | None:
        return mismatch_of(self.outcome)

    def new_rows(self) -> list[TimelineRow]:
        """The origin, and all that followed it."""
        old, origin, new = self.step.thread.history, self.origin.key, self.thread.history
        return [
            row
            for row in timeline_rows(self.thread)
            if row.key not in old or (row.key == origin and (row.task is None or origin == new.head()))
        ]

    def record(self, plan: Replay) -> Replay:
        head, mismatch = self.thread.head().key, self.mismatch
        return replace(
            plan,
            out=self.out,
            status=self.thread.history.snapshot(head).status,
            from_checkpoint_id=self.step.key.checkpoint_id,
            checkpoint_id=head.checkpoint_id,
            error=self.outcome.error,
            calls=CallCounts(*self.outcome.calls[:3]),
            mismatch=mismatch.record() if mismatch else None,
        )

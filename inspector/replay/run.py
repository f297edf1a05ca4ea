"""One run from an old step. It happens in a new database that holds a copy of the thread."""

import json
import os
import re
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from typing import Any, NamedTuple

from inspector.codec.channels import START
from inspector.export.thread_copy import copy_thread
from inspector.history.database import Database
from inspector.history.namespaces import without_ids
from inspector.history.task import Task
from inspector.history.thread import Thread
from inspector.inprocess.past import CallReport, Offline
from inspector.inprocess.protocol import Answer, ChosenTask, Debug, Ended, Place, Prepare, Resume, Route
from inspector.replay.offline import live_tools, offline_warnings, past_calls, unmade_warnings
from inspector.replay.plan import plan_of
from inspector.replay.process import Child, ChildDied, Log, SharedChild
from inspector.replay.questions import Question, addressed, first_reply, waiting
from inspector.replay.recorded import RecordedRun
from inspector.replay.reported import completed, refuse_what_is_lacking
from inspector.replay.request import Request
from inspector.replay.shape import mismatches, ran_nodes, shapes_of
from inspector.replay.target import Target
from inspector.replay.trail import callers, trail_to
from inspector.replay.withheld import state_warnings
from inspector.store.opening import open_copy, pass_on_trust
from inspector.store.protocol import refuse_source
from inspector.store.sqlite.copy import fold_log
from inspector.store.sqlite.replay_note import note_replay
from inspector.support.errors import InspectorError, listing
from inspector.support.keys import Key
from inspector.support.new_file import new_file
from inspector.support.pacing import Progress
from inspector.support.state_folder import state_folder
from inspector.support.terminal import Console

EXECUTION_NOTICE = "Nodes really run, with their API calls and side effects. Only the checkpoints go to a new file."


class Outcome(NamedTuple):
    # What ended the run, if it did not end by itself.
    error: str | None
    warnings: list[str]
    calls: CallReport = CallReport()
    # At pdb's prompt.
    has_quit: bool = False


class Replay:
    """`prepare` checks everything and writes the fork to a scratch file. Only `run` keeps that file and runs nodes."""

    def __init__(
        self,
        database: Database,
        thread: Thread,
        key: Key,
        target: Target,
        request: Request,
        out: str | None,
        folder: str | None = None,
        recorded: RecordedRun | None = None,
    ) -> None:
        self.out = out or _kept_path(thread.id, folder)
        self.thread = thread
        self.key = key
        self.warnings: list[str] = []
        self.due: list[str] = []
        self.live_tools: list[str] = []
        self.is_async = False
        # Whether a question was answered after the step, the first time.
        self.has_past_answers = False
        self.route: Route | None = None
        # The checkpoint that the run goes on from: the fork, or `key` itself if the run had stopped there.
        self.start = key
        self._first_reply: tuple[Question, Any] | None = None
        self._store = database.store
        self._target = target._replace(live=request.offline.live if request.offline else None)
        self._ended = Ended(None, False)
        self._request = request
        self._recorded = recorded
        self._scratch = ExitStack()
        self._child: Child | None = None

    def prepare(self, log: Log, replace: bool, progress: Progress, shared: SharedChild | None = None) -> None:
        self._owns_child = shared is None
        thread, key = self.thread, self.key
        thread.readable_state(key)
        refuse_source(self._store, self.out)
        trail = trail_to(thread, key)
        plan = plan_of(thread, trail, self._request)
        is_reported = not self._store.capabilities.stored_rows
        if is_reported:
            refuse_what_is_lacking(thread, trail, self._request, plan.is_stopped)
        self._first_reply = first_reply(thread, trail, self._request, plan.forks)
        self._log, self._forks = log, plan.forks
        past, options = past_calls(self._store, thread, trail, self._request), self._request.offline
        offline = Offline(past.whole(), *options) if options else None
        self.has_past_answers = past.has_answers()
        try:
            self._partial = self._scratch.enter_context(
                new_file(self.out, replace, "Choose another name, or add --force.")
            )
            self._child = shared.get(self._target, log) if shared else Child(self._target, log)
            shapes = shapes_of(self._child)
            if (ran := ran_nodes(thread, trail[0])) and ran.isdisjoint(shapes[""].nodes):
                raise InspectorError(
                    f"{self._target.spec} has none of this thread's nodes ({listing(sorted(ran))}). Name "
                    "the graph that wrote it."
                )
            plan, rebuilt = completed(plan, thread, trail, shapes) if is_reported else (plan, [])
            self._forks = plan.forks
            copy_thread(self._store, thread, self._partial, None, progress)
            prepared = self._child.ask(Prepare(self._partial, plan, offline))
            lacking = self._lacking(prepared.trail) if self._recorded else []
            if self._recorded and prepared.due:
                note_replay(self._partial, self._recorded.invocation, prepared.trail[0].checkpoint_id)
        except BaseException:
            self.abandon()
            raise
        self._trail = [thread.key(*place) for place in prepared.trail]
        self._inward = dict(zip(self._trail, callers(thread, trail), strict=False))
        self.start, self.due = self._trail[-1], prepared.due
        self.is_async, self.route = prepared.is_async, prepared.route
        # A subgraph that a tool calls has no shape, and the child has checked it.
        differences = mismatches(shapes, thread, key if without_ids(key.ns) in shapes else trail[0])
        self.warnings = [*differences, *rebuilt, *dict.fromkeys(prepared.warnings), *lacking]
        if self.due:
            self.warnings += offline_warnings(past, options) if options else ()
            self.live_tools = live_tools(past, options)
        if not self.due and self.route:
            self.warnings.append("The new route ends the run, so nothing will run.")
        elif not self.due:
            self.warnings.append("No node is due at this step, so nothing will run. Choose an earlier step.")
        elif self.due == [START] and not plan.input and plan.edits and all(e.channel != START for e in plan.edits):
            self.warnings.append(
                "The input is applied after this step, and may overwrite the edit. Edit __start__, or the next step."
            )

    @property
    def answering(self) -> str | None:
        """What the first answer stands for, and who gets it, if its question is known."""
        if self._first_reply is None:
            return None
        question, value = self._first_reply
        return f"'{question.asker}' is given {json.dumps(value, ensure_ascii=False)[:300]}"

    @contextmanager
    def scratch_copy(self) -> Iterator[Database]:
        """The copy with its edits, before it is kept."""
        with closing(open_copy(self._partial, self._store)) as store:
            yield Database(store)

    def debug(
        self, console: Console, breakpoints: bool, post_mortem: bool, task: Task | None = None, port: int | None = None
    ) -> int | None:
        """With a `task` of this step to stop in, call it before `keep`. Gives the port that an editor is to use."""
        assert self._child is not None
        start, fork = (Place(key.ns, key.checkpoint_id) for key in (self.key, self.start))
        is_entered = start.ns.count("|") == fork.ns.count("|") and bool(start.ns) == bool(fork.ns)
        chosen = None
        if task:
            chosen = ChosenTask(task.label, task.id, task.is_scheduled, start, fork if is_entered else None)
        self._child.console = console
        return self._child.ask(Debug(self._partial, self.thread.id, breakpoints, post_mortem, chosen, port))

    def keep(self) -> None:
        """Give the file its name."""
        try:
            self._scratch.close()
        except BaseException:
            self.abandon()
            raise

    def run(self) -> Outcome:
        assert self._child is not None
        path = os.path.abspath(os.path.expanduser(self.out))
        try:
            warnings = self._run_and_answer(self._child, path)
            error, calls, has_quit = self._ended.error, self._ended.calls, self._ended.has_quit
            if has_quit:
                return Outcome(None, [], calls, has_quit)
            if missed := self._ended.missed:
                warnings.append(f"'{missed}' did not run this time, so nothing stopped in it.")
            return Outcome(error, [*calls.warnings, *warnings, *self._unmade(path)], calls)
        except ChildDied as died:
            return Outcome(str(died), [], self._ended.calls)
        finally:
            self._end_child()
            fold_log(path)
            pass_on_trust(self._store, path)

    def abandon(self) -> None:
        """End the process and, unless the file has been kept, remove it."""
        self._end_child()
        self._scratch.__exit__(InspectorError, InspectorError(), None)

    def _end_child(self) -> None:
        if self._child and self._owns_child:
            self._child.end()

    def _lacking(self, trail: list[Place]) -> list[str]:
        """Read from the fork, so that an edit can cure it."""
        with self._copy_at(self._partial) as copy:
            keys = [copy.key(*place) for place in trail]
            return state_warnings({name: value for key in keys for name, value in copy.channels(key).items()})

    def _run_and_answer(self, child: Child, path: str) -> list[str]:
        """Gives warnings."""
        answers = list(self._request.answers)
        if self._forks or not answers:
            self._ended = child.ask(Resume(path, None))
        while answers and not (self._ended.error or self._ended.has_stopped or self._ended.calls.mismatch):
            with self._copy_at(path) as copy:
                asked = addressed(waiting(copy, self._inward), self._request.answer_to, self._trail)
            if not asked:
                break
            question = asked[0]
            try:
                value = question.reply(answers.pop(0))
            except InspectorError as unfit:
                return [f"'{question.asker}' still waits. {unfit}"]
            self._log(f"Answering {question.asker}")
            place = Place(question.key.ns, question.key.checkpoint_id)
            self._ended = child.ask(Resume(path, Answer(place, question.task_id, question.place, value)))
        return ["The run ended before every answer was asked for."] if answers else []

    def _unmade(self, path: str) -> list[str]:
        """Only a run that finished can be said to have left them out."""
        if not self._ended.calls.unmade or self._ended.calls.mismatch:
            return []
        with self._copy_at(path) as copy:
            return unmade_warnings(self._ended.calls.unmade) if copy.snapshot(copy.head()).status == "done" else []

    @contextmanager
    def _copy_at(self, path: str) -> Iterator[Thread]:
        with closing(open_copy(path, self._store)) as store:
            yield Database(store).thread(self.thread.id)


def _kept_path(thread_id: str, folder: str | None) -> str:
    folder = folder or os.path.join(state_folder(), "runs")
    try:
        os.makedirs(folder, mode=0o700, exist_ok=True)
    except OSError as error:
        raise InspectorError(
            f"Cannot make {folder}: {error.strerror}. Name a file with --out, or set XDG_STATE_HOME."
        ) from None
    stem = os.path.join(folder, f"{re.sub(r'[^A-Za-z0-9-]+', '_', thread_id)[:40]}-{time.strftime('%Y%m%d-%H%M%S')}")
    names = (f"{stem}{f'-{number}' if number > 1 else ''}.sqlite" for number in range(1, 10_000))
    return next(name for name in names if not os.path.lexists(name))

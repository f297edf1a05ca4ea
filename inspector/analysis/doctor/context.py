"""A thread under examination, and the wording that its findings share."""

from collections.abc import Callable, Hashable, Iterable
from functools import cached_property
from typing import Any, TypeVar, cast

import msgspec

from inspector.analysis.diff.comparison import writers_of
from inspector.analysis.doctor.clues import Clues, Suspicion
from inspector.analysis.doctor.evidence import EvidenceFinder, ShownBy
from inspector.analysis.doctor.flow.shapes import GraphCode, Shapes
from inspector.analysis.doctor.stops import Stop, merges_in, stops_at
from inspector.analysis.finding import Finding, Severity
from inspector.analysis.provenance.recorded import RecordedValues
from inspector.analysis.secrets.detection import masked, secrets_in
from inspector.analysis.secrets.spellings import spellings
from inspector.codec.channels import START
from inspector.codec.message_summary import Call
from inspector.codec.messages import ToolCall
from inspector.codec.plain import to_plain
from inspector.codec.value import Value
from inspector.history.database import Database
from inspector.history.ending import Ending, last_ending
from inspector.history.snapshot import Status
from inspector.history.subagents import call_of, graph_name, graph_title, starting_call
from inspector.history.task import Task
from inspector.history.thread import Thread
from inspector.history.unreadable import UnreadableRow, unreadable_rows
from inspector.store.protocol import ThreadRow
from inspector.store.recorded import REPLAYED
from inspector.support.errors import listing
from inspector.support.keys import Key
from inspector.support.paths import Path

T = TypeVar("T")
MOST_NAMED = 5
_THREADS_COMPARED = 20
_QUOTED_LENGTH = 200
_ARGUMENTS_LENGTH = 120
_LARGEST_QUOTED = 1_000_000


class RuleContext:
    def __init__(
        self, database: Database, thread: Thread, clues: Clues, code: GraphCode | None, shared: dict[object, Any]
    ) -> None:
        """`shared` lasts for the whole round."""
        self._shared = shared
        self._database = database
        self.thread = thread
        self.clues = clues
        self._evidence = EvidenceFinder(thread)
        self.code, self.recording = code, database.store.recording
        self.shapes = Shapes(thread, self.recording, code)
        self._worked_out: dict[object, Any] = {}
        self.is_recorded = database.store.recording is not None
        self.is_a_replay = bool(clues.endings) and clues.endings[-1].outcome == REPLAYED
        self.is_truncated = database.store.truncation is not None
        self.advice = database.store.advice
        # Sought whichever rules run, since no finding may print one.
        recorded = RecordedValues.of(database.store.recording, thread) if clues.recorded_secret else None
        self.secrets = list(secrets_in(thread, recorded)) if clues.may_hold_a_secret or recorded else []
        self._hidden = {text for secret in self.secrets for text in spellings(secret.text)}

    @cached_property
    def stops(self) -> list[Stop]:
        """Of the thread's last run. Where a recording says how that ended, only those that agree with it."""
        thread, ending = self.thread, self.ending
        if ending is None:
            return list(stops_at(thread, thread.head(), merges_in(thread, self.newest_threads)))
        stops = stops_at(thread, thread.head(), None)
        if self.status == "interrupted":
            return [stop for stop in stops if stop.kind == "question"]
        return [stop for stop in stops if stop.kind == "unknown" or _is_its_error(ending, stop)]

    @cached_property
    def ending(self) -> Ending | None:
        """How the last run stopped short, if that was recorded."""
        ending = last_ending(list(self.clues.endings), self.thread.head().checkpoint_id)
        return None if ending is None or ending.outcome in ("done", "interrupted") else ending

    @cached_property
    def status(self) -> Status:
        head = self.thread.head()
        of_rows = self.thread.snapshot(head).status
        return self.ending.status(of_rows, head.checkpoint_id) if self.ending else of_rows

    @cached_property
    def unreadable_rows(self) -> list[UnreadableRow]:
        return list(unreadable_rows(self.thread)) if self.clues.may_have_unreadable_rows else []

    @property
    def unexplained_error(self) -> Ending | None:
        """The last run's, if no task's row holds it."""
        is_explained = any(stop.kind in ("error", "question") for stop in self.stops)
        return self.ending if self.ending and self.ending.is_an_error and not is_explained else None

    def once(self, work: Callable[..., T], *arguments: Hashable) -> T:
        """`work(self, *arguments)`, kept for the other rules that need it."""
        if (work, arguments) not in self._worked_out:
            self._worked_out[work, arguments] = work(self, *arguments)
        return cast(T, self._worked_out[work, arguments])

    def once_a_round(self, work: Callable[["RuleContext"], T]) -> T:
        """The same, for what is no one thread's."""
        if work not in self._shared:
            self._shared[work] = work(self)
        return cast(T, self._shared[work])

    def suspects(self, kind: Suspicion) -> list[Key]:
        """Oldest first."""
        keys = {key for key in self.clues.suspects.get(kind, ()) if key in self.thread}
        return sorted(keys, key=lambda key: key.checkpoint_id)

    def last_step_of(self, ending: Ending) -> Key:
        key = self.thread.key("", ending.invocation.last_checkpoint_id or "")
        return key if key in self.thread else self.thread.head()

    def newest_threads(self) -> Iterable[Thread]:
        return self._database.each_thread(self.once_a_round(RuleContext._newest_rows))

    def _newest_rows(self) -> list[ThreadRow]:
        return self._database.threads(_THREADS_COMPARED)

    def say(self, text: str, length: int = _QUOTED_LENGTH) -> str:
        """Stored text for a finding. It is masked before it is cut, so that no part of a secret shows."""
        text = masked(text, self._hidden)
        return text if len(text) <= length else f"{text[:length]}…"

    def quote(self, value: Value | object, length: int = _QUOTED_LENGTH) -> str:
        if isinstance(value, Value) and value.size > _LARGEST_QUOTED:
            return "a very large value"
        plain = to_plain(value) if isinstance(value, Value) else value
        try:
            return self.say(msgspec.json.format(msgspec.json.encode(plain), indent=0).decode(), length)
        except TypeError:
            return "…"

    def call(self, call: ToolCall | Call) -> str:
        return f"{self.say(call.name)}({'' if call.args is None else self.quote(call.args, _ARGUMENTS_LENGTH)})"

    def listed(self, key: Key, tasks: list[Task]) -> str:
        """A tool's task goes by its call, and any other by its label."""
        calls = ((task, call_of(self.thread, key, task)) for task in tasks[:MOST_NAMED])
        shown = ", ".join(self.call(call) if call else f"'{task.label}'" for task, call in calls)
        return shown if len(tasks) <= MOST_NAMED else f"{shown} and {len(tasks) - MOST_NAMED:,} more"

    def subject(self, key: Key, task: Task) -> str:
        """A task, as the start of a sentence."""
        if call := call_of(self.thread, key, task):
            ran = f", which ran the subagent '{task.subagent}'," if task.subagent else ""
            return f"The tool call {self.call(call)} in the node '{task.label}'{ran}"
        if handled := self.thread.snapshot(key).handled_by(task):
            return f"The error handler of the node '{handled.label}'"
        return "A node whose name is not in the database" if task.name == "?" else f"The node '{task.label}'"

    def writers(self, key: Key, channel: str) -> str:
        """Who wrote the channel in the step that led to `key`."""
        names = list(dict.fromkeys(writers_of(self.thread, self.thread.step(key), channel)))
        return "the input" if names == [START] else listing(names) or "a node"

    def nodes_at(self, key: Key, is_ahead: bool) -> list[str]:
        """Those that have still to finish after a checkpoint, or those that led to it."""
        if key not in self.thread:
            return []
        if not is_ahead:
            return ["input" if name == START else name for name in self.thread.step(key).ran]
        tasks = self.thread.snapshot(key).underway
        return [task.name for task in [task for task in tasks if not task.finished] or tasks]

    def started_by(self, key: Key) -> str:
        """Tells apart the runs of one subagent."""
        call = starting_call(self.thread, key.ns) if key.ns else None
        return f" This is inside the call {self.call(call)}." if call else ""

    def at(self, key: Key) -> str:
        inside = f" of the {graph_title(self.thread, key.ns)}" if key.ns else ""
        return self.thread.step_name(key) + inside

    def finding(
        self,
        rule: str,
        severity: Severity,
        key: Key,
        message: str,
        fix: str,
        path: Path = (),
        cause: str | None = None,
        is_inferred: bool = False,
        shown_by: ShownBy = None,
    ) -> Finding:
        step = self.thread.outline(key).step if key in self.thread else None
        shown = tuple(masked(part, self._hidden) if isinstance(part, str) else part for part in path)
        graph = graph_name(self.thread, key.ns)
        return Finding(
            rule,
            severity,
            masked(message),
            fix,
            key.thread_id,
            key,
            step,
            shown,
            cause=cause,
            graph=graph,
            is_inferred=is_inferred,
            evidence=self._evidence.evidence(shown_by, key, shown),
        )


def _is_its_error(ending: Ending, stop: Stop) -> bool:
    """A row may be left from an earlier run. A task that timed out has the error in its row, and not in its attempt."""
    if stop.kind != "error" or stop.task is None or ending.outcome != "failed":
        return False
    return ending.raised is None or ending.raiser is not None or ending.raised.type in (stop.task.error or "")

"""A thread under examination, and the wording that its findings share."""

from collections.abc import Sequence

import msgspec

from inspector.analysis.finding import Finding, Severity
from inspector.analysis.secrets.detection import Secret, masked
from inspector.analysis.secrets.spellings import spellings
from inspector.codec.message_summary import Call
from inspector.codec.messages import ToolCall
from inspector.codec.plain import to_plain
from inspector.codec.value import Value
from inspector.history.subagents import call_of, graph_name, graph_title, starting_call
from inspector.history.task import Task
from inspector.history.thread import Thread
from inspector.support.keys import Key
from inspector.support.paths import Path

MOST_NAMED = 5
_QUOTED_LENGTH = 200
_ARGUMENTS_LENGTH = 120
_LARGEST_QUOTED = 1_000_000


class RuleContext:
    def __init__(self, thread: Thread, secrets: list[Secret], open_loops: Sequence[Key] = ()) -> None:
        self.thread = thread
        self.secrets = secrets
        # Where each tool loop shows that was still going when its conversation ended.
        self.open_loops = open_loops
        self._hidden = {text for secret in secrets for text in spellings(secret.text)}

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

    def started_by(self, key: Key) -> str:
        """Tells apart the runs of one subagent."""
        call = starting_call(self.thread, key.ns) if key.ns else None
        return f" This is inside the call {self.call(call)}." if call else ""

    def at(self, key: Key) -> str:
        inside = f" of the {graph_title(self.thread, key.ns)}" if key.ns else ""
        return self.thread.step_name(key) + inside

    def finding(
        self, rule: str, severity: Severity, key: Key, message: str, fix: str, path: Path = (), cause: str | None = None
    ) -> Finding:
        step = self.thread.outline(key).step if key in self.thread else None
        shown = tuple(masked(part, self._hidden) if isinstance(part, str) else part for part in path)
        graph = graph_name(self.thread, key.ns)
        return Finding(rule, severity, masked(message), fix, key.thread_id, key, step, shown, cause=cause, graph=graph)

"""What a recording says of the run that a step belongs to: its code, its settings and its graph's shape."""

import os
import shlex
from typing import Any, NamedTuple, TypeVar

import msgspec

from inspector.codec.plain import to_plain
from inspector.history.namespaces import without_ids
from inspector.history.thread import Thread
from inspector.inprocess.credentials import MASK
from inspector.inprocess.protocol import Shape
from inspector.replay.trail import trail_to
from inspector.store import trust
from inspector.store.protocol import Store
from inspector.store.recorded import Invocation
from inspector.store.sqlite.recording import Recording
from inspector.support.errors import InspectorError
from inspector.support.keys import Key
from inspector.support.times import time_of_id

T = TypeVar("T")


class _Process(msgspec.Struct):
    folder: str
    python: str
    paths: list[str]
    command: list[str]


class _Graph(msgspec.Struct):
    spec: str | None
    shape: Shape
    why_no_spec: str | None = None


class Settings(msgspec.Struct):
    config: dict[str, Any]
    context: Any
    # The paths of objects that were stored as plain data.
    flattened: list[tuple[str | int, ...]] = []


class Code(NamedTuple):
    """All that a recording decides of what is run."""

    spec: str | None
    python: str
    folder: str
    paths: list[str]
    # The script's own, if the graph is in the script that was run.
    arguments: list[str]

    def lines(self) -> list[str]:
        others = [path for path in self.paths if path != self.folder]
        parts = {"graph": [self.spec or ""], "Python": [self.python], "folder": [self.folder]}
        parts |= {"imports": others, "arguments": self.arguments}
        return [f"{name}: {shlex.join(words)}" for name, words in parts.items() if words]


class UntrustedCode(InspectorError):
    cause = "This file was not recorded here, or has changed since, and it names code to run."
    risk = "Loading it also runs whatever the file's rows name, so trust only a file whose source you trust."

    def __init__(self, run: "RecordedRun", code: Code) -> None:
        self.lines = code.lines()
        self._run = run
        super().__init__(
            f"{self.cause} It names {'; '.join(self.lines)}. Name the graph yourself with --graph, or run this on a "
            "terminal to be asked."
        )

    def accept(self) -> None:
        """For this code and this file, until it changes."""
        trust.accept(*self._run.trust_key)


class RecordedRun:
    def __init__(self, recording: Recording, invocation: Invocation, others: list[Invocation]) -> None:
        self._recording, self.invocation, self._others = recording, invocation, others
        self.is_async = bool(invocation.is_async)
        process, graph = self._read(invocation.process_value, _Process), self._read(invocation.graph_value, _Graph)
        spec = graph.spec if graph else None
        self.code = None
        if process and "\0" not in "".join([spec or "", process.python, process.folder]):
            self.code = Code(spec, process.python, process.folder, process.paths, _arguments(spec, process.command))
        self.why_no_spec = "that part of it cannot be read"
        if graph and self.code:
            self.why_no_spec = graph.why_no_spec or "no variable or function that an import would find gives it"

    @property
    def spec(self) -> str | None:
        return self.code.spec if self.code else None

    @property
    def trust_key(self) -> tuple[str, float, str]:
        return self._recording.path, self._recording.info().started_at, repr(self.code)

    @property
    def is_trusted(self) -> bool:
        return trust.is_trusted(*self.trust_key)

    def settings(self) -> Settings | None:
        """None if they cannot be read."""
        value_id = self.invocation.settings_value
        return Settings({}, None) if value_id is None else self._read(value_id, Settings)

    def shapes(self) -> dict[str, Shape]:
        """Of the graph, and of each subgraph that ran in the thread."""
        values = {without_ids(each.checkpoint_ns): each.graph_value for each in (*self._others, self.invocation)}
        return {name: graph.shape for name, value_id in values.items() if (graph := self._read(value_id, _Graph))}

    def _read(self, value_id: int | None, kind: type[T]) -> T | None:
        try:
            return None if value_id is None else msgspec.convert(to_plain(self._recording.value(value_id)), kind)
        except msgspec.ValidationError:
            return None


def recorded_run(store: Store, thread: Thread, key: Key) -> RecordedRun | None:
    """The last invocation that went on from the step, or else the one that made it."""
    return run_in(store.recording, thread, key)


def run_in(recording: Recording | None, thread: Thread, key: Key) -> RecordedRun | None:
    if recording is None:
        return None
    invocations = recording.invocations(thread.id).rows
    outermost = [each for each in invocations if each.checkpoint_ns == thread.top]
    if not outermost:
        return None
    try:
        checkpoint_id = trail_to(thread.unattached(), key)[0].checkpoint_id
    except InspectorError:  # a subgraph's step whose caller was never saved
        checkpoint_id = key.checkpoint_id
    made_at = time_of_id(checkpoint_id) or 0
    went_on = [each for each in outermost if each.from_checkpoint_id == checkpoint_id]
    earlier = [each for each in outermost if each.started_at <= made_at]
    return RecordedRun(recording, (went_on or earlier or outermost[:1])[-1], invocations)


def _arguments(spec: str | None, command: list[str]) -> list[str]:
    script = os.path.basename((spec or "").rpartition(":")[0])
    place = next((place for place, word in enumerate(command) if script and os.path.basename(word) == script), None)
    words = [] if place is None else command[place + 1 :]
    return [] if any(MASK in word for word in words) else words

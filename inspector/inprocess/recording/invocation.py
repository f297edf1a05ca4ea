"""One run of a graph or a subgraph, and the attempts of its tasks."""

from __future__ import annotations

import time
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from langgraph.types import Command

from .endings import error_record, outcome_of
from .rows import Rows, Saved, put_checkpoint, put_writes

if TYPE_CHECKING:
    from .recorder import Recorder


class Start(NamedTuple):
    graph: Any
    config: Mapping[str, Any]
    context: Any
    ns: str
    # The program's, if this graph saves to one.
    saver: Any
    thread_id: str | None
    # The id of the checkpoint that it loaded, and a way to get the rest.
    loaded_id: str | None
    loaded: Any
    # The task that it runs inside.
    caller: Attempt | None
    is_async: bool
    durability: str


def cipher_of(saver: Any) -> Any:
    return getattr(getattr(saver, "serde", None), "cipher", None)


class Invocation:
    def __init__(self, recorder: Recorder, start: Start) -> None:
        self.recorder, self.graph, self.ns = recorder, start.graph, start.ns
        outer = start.caller.invocation if start.caller else None
        self.program_thread_id = start.thread_id if start.saver else None
        self.cipher: Any = cipher_of(start.saver) or (outer.cipher if outer else None)
        self._is_root = outer is None
        self._last_id = start.loaded_id
        # The checkpoints that tasks have started from since one was last stored.
        self._starts: set[str] = set()
        around, values = recorder.surroundings, recorder.values
        settings = None if outer else around.settings(start.config, start.context)
        process, graph = around.process(), around.graph(start.graph)
        with recorder.file as connection:
            is_recorded = False
            if outer and self.program_thread_id in (None, outer.program_thread_id):
                self.thread_id: str = outer.thread_id
            elif start.saver:
                place = (start.thread_id or "", start.ns, start.loaded_id)
                self.thread_id, is_recorded = recorder.threads.of_saver(connection, start.saver, *place)
            else:
                self.thread_id = recorder.threads.without_a_saver(connection, start.thread_id, start.graph.name)
            self._rows = Rows(self.thread_id, self.ns, recorder.encoder, recorder.masker, self.cipher)
            if start.loaded_id:
                self._rows.adopt(connection, start.loaded(), is_recorded)
            self.id = connection.execute(
                "INSERT INTO lgi_invocations (thread_id, checkpoint_ns, from_checkpoint_id, started_at, is_async,"
                " durability, process_value, graph_value, settings_value) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
                (
                    *(self.thread_id, self.ns, start.loaded_id, time.time(), start.is_async, start.durability),
                    *(values.store(process), values.store(graph), settings and values.store(settings, self.cipher)),
                ),
            ).lastrowid

    def put_checkpoint(self, saved: Saved) -> None:
        row = self._rows.checkpoint_row(saved)
        self._last_id = new_id = saved.checkpoint["id"]
        starts, self._starts = self._starts, set()
        if saved.metadata.get("source") == "loop":
            starts.add(saved.parent_id or new_id)
        with self.recorder.file as connection:
            put_checkpoint(connection, row)
            # Attempts of an earlier invocation count too: they failed, or asked, on the way to this checkpoint.
            connection.executemany(
                "UPDATE lgi_attempts SET next_checkpoint_id = ?"
                " WHERE thread_id = ? AND checkpoint_id = ? AND next_checkpoint_id IS NULL",
                [(new_id, self.thread_id, start) for start in starts if start != new_id],
            )

    def put_writes(self, checkpoint_id: str, task_id: str, path: str, writes: Sequence[Any]) -> None:
        rows = self._rows.write_rows(checkpoint_id, task_id, path, writes)
        with self.recorder.file as connection:
            put_writes(connection, rows)

    def attempt(self, task: Any, checkpoint_id: str, step: int) -> Attempt:
        self._starts.add(checkpoint_id)
        with self.recorder.file as connection:
            attempt_id = connection.execute(
                "INSERT INTO lgi_attempts (invocation_id, thread_id, checkpoint_ns, checkpoint_id, task_id, node, step,"
                " started_at) VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                (self.id, self.thread_id, self.ns, checkpoint_id, task.id, task.name, step, time.time()),
            ).lastrowid
        return Attempt(self, attempt_id, task)

    def end(self, outcome: str, error: BaseException | None) -> None:
        now, recorder = time.time(), self.recorder
        record = error_record(error, recorder.masker)
        with recorder.file as connection:
            connection.execute(
                "UPDATE lgi_invocations SET last_checkpoint_id = ?, ended_at = ?, outcome = ?, error_value = ?"
                " WHERE invocation_id = ?",
                (self._last_id, now, outcome, recorder.values.json(record, self.cipher), self.id),
            )
        if self._is_root:
            recorder.encoder.forget_some()


class Attempt:
    """One try at a task. A retry is another, and so is the run after an interrupt."""

    def __init__(self, invocation: Invocation, attempt_id: int | None, task: Any) -> None:
        self.invocation, self.id = invocation, attempt_id
        self._writes, self._writes_taken = task.writes, 0
        self.is_running = True
        # LangChain's ids of the calls that have not ended.
        self.open_calls: set[object] = set()

    def take_writes(self) -> list[tuple[str, Any]]:
        """Those made since the last time. A deep agent's file tools write to the state directly."""
        writes, channels = list(self._writes), self.invocation.graph.channels
        new, self._writes_taken = writes[self._writes_taken :], len(writes)
        return [each for each in new if each[0] in channels and type(channels[each[0]]).__name__ != "UntrackedValue"]

    def end(self, task: Any, returned: Any, error: BaseException | None) -> None:
        now, recorder, cipher = time.time(), self.invocation.recorder, self.invocation.cipher
        record = error_record(error, recorder.masker)
        dropped = [] if error else _dropped_keys(self.invocation.graph, task, returned)
        with recorder.file as connection:
            stored = (recorder.values.json(dropped or None, cipher), recorder.values.json(record, cipher))
            connection.execute(
                "UPDATE lgi_attempts SET ended_at = ?, outcome = ?, dropped_keys_value = ?, error_value = ?"
                " WHERE attempt_id = ?",
                (now, outcome_of(error), *stored, self.id),
            )
            if self.open_calls:
                recorder.calls.give_up(self, "cancelled" if error else "abandoned")


def _dropped_keys(graph: Any, task: Any, returned: Any) -> list[str]:
    """A subgraph returns its private keys too, and they are meant to be dropped."""
    node = graph.nodes.get(task.name)
    if not hasattr(graph, "builder") or "__root__" in graph.channels or node is None or hasattr(node.bound, "channels"):
        return []
    keys: list[Any] = []
    for part in returned if isinstance(returned, (list, tuple)) else [returned]:
        update = part.update if isinstance(part, Command) and part.graph != Command.PARENT else part
        if isinstance(update, dict):
            keys += dict.keys(update)
        elif update is not part and isinstance(update, (list, tuple)):
            keys += [pair[0] for pair in update if isinstance(pair, tuple) and len(pair) == 2]
    written = {channel for channel, _ in task.writes}
    return [key for key in dict.fromkeys(keys) if isinstance(key, str) and key not in written and key[:2] != "__"]

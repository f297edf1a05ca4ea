"""Watching LangGraph's loop, of which each invocation of a graph or a subgraph has one.

With a saver, the recording gets what the loop sends to it. With none, the loop is read after each step. Lending it a
saver would be simpler, and would change the program: a retried subgraph would resume, and `debug` would stream more.
"""

from __future__ import annotations

import sys
import weakref
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from langgraph.checkpoint.base import WRITES_IDX_MAP, get_checkpoint_metadata
from langgraph.pregel import _algo, _loop
from langgraph.pregel.main import Pregel

from ..endings import hide_this_frame, outcome_of
from ..invocation import Invocation, Start
from ..rows import Saved
from .channels import DeltaSchedule, current_values, made_whole, names_of, without_counters

if TYPE_CHECKING:
    from ..recorder import Recorder

# The loops that are running, by the id of the checkpoint that their tasks start from.
Running = dict[str, list["LoopWatch"]]
_NO_TASK = "00000000-0000-0000-0000-000000000000"
_WATCHED = ("_first", "_put_checkpoint", "put_writes")
_OUTCOMES = {
    "done": "done",
    "out_of_steps": "recursion_limit",
    "draining": "drained",
    "interrupt_before": "breakpoint",
    "interrupt_after": "breakpoint",
}


def install(recorder: Recorder, running: Running) -> None:
    def watching(original: Any) -> Any:
        def __init__(loop: Any, *args: Any, **kwargs: Any) -> None:
            original(loop, *args, **kwargs)
            recorder.safely(LoopWatch, recorder, running, loop)

        return __init__

    def noting_the_maker(original: Any) -> Any:
        def validate(graph: Any) -> Any:
            recorder.safely(recorder.surroundings.sources.note_maker, graph, sys._getframe(1))
            try:
                return original(graph)
            except BaseException as error:
                hide_this_frame(error)
                raise

        return validate

    for kind in (_loop.SyncPregelLoop, _loop.AsyncPregelLoop):
        for name in _WATCHED:
            getattr(kind, name)
        recorder.patches.wrap(kind, "__init__", watching)
    recorder.patches.wrap(Pregel, "validate", noting_the_maker)


class LoopWatch:
    """The loop holds it, and it holds the loop weakly, so that a run's state is freed when it always was."""

    def __init__(self, recorder: Recorder, running: Running, loop: Any) -> None:
        self.invocation: Invocation | None = None
        self._recorder, self._running = recorder, running
        self._loop: Any = weakref.proxy(loop)
        self._originals = {name: weakref.WeakMethod(getattr(loop, name)) for name in _WATCHED}
        self._has_saver = bool(loop.checkpointer)
        self._at: str | None = None
        vars(loop).setdefault("_lgi_watches", []).append(self)
        loop.stack.push(self._exit)  # first in, so it is called when all else has ended
        loop._first, loop._put_checkpoint = self._first, self._put_checkpoint
        if not self._has_saver:
            loop.put_writes = self._put_writes

    @property
    def step(self) -> int:
        return int(self._loop.step)

    def runs(self, task: Any) -> bool:
        """By its writes, which another recorder's copy of the task shares."""
        return getattr(getattr(self._loop, "tasks", {}).get(task.id), "writes", None) is task.writes

    # These stand in for the loop's methods.

    def _first(self, *args: Any, **kwargs: Any) -> Any:
        """The loop has loaded its checkpoint, and is about to apply the input."""
        self._recorder.safely(self._begin)
        try:
            return self._original("_first")(*args, **kwargs)
        except BaseException as error:
            hide_this_frame(error)
            self._exit(type(error), error, None)  # a loop that fails to start is never left
            raise

    def _put_checkpoint(self, metadata: Any) -> None:
        is_new = metadata is not self._loop.checkpoint_metadata
        try:
            self._original("_put_checkpoint")(metadata)
        except BaseException as error:
            hide_this_frame(error)
            raise
        if self.invocation and is_new:
            self._recorder.safely(self._stepped, self.invocation)

    def _put_writes(self, task_id: str, writes: Any, *args: Any, **kwargs: Any) -> None:
        try:
            self._original("put_writes")(task_id, writes, *args, **kwargs)
        except BaseException as error:
            hide_this_frame(error)
            raise
        if self.invocation and writes:
            self._recorder.safely(self._read_writes, self.invocation, task_id, writes)

    def _submit(self, function: Any, /, *args: Any, **kwargs: Any) -> Any:
        if self.invocation and self._recorder.is_on:
            self._recorder.safely(self._copy, self.invocation, function, args)
        return self._real_submit(function, *args, **kwargs)

    def _exit(self, _kind: Any, error: BaseException | None, _traceback: Any) -> None:
        self._move_to(None)
        if self.invocation:
            self._recorder.safely(self._end, self.invocation, error)

    # These record.

    def _original(self, name: str) -> Any:
        return self._originals[name]()

    def _begin(self) -> None:
        loop, recorder = self._loop, self._recorder
        given = loop.config["configurable"]
        thread_id = loop.checkpoint_config["configurable"].get("thread_id")
        is_loaded = self._has_saver and getattr(loop, "_has_persisted_parent", loop.step > -1)
        self._transcripts = names_of(loop.channels, "TranscriptChannel")
        self._untracked = set(names_of(loop.channels, "UntrackedValue"))
        self._deltas = DeltaSchedule(loop.channels)
        self._parent_id: str | None = None
        recorder.make_file()
        start = Start(
            loop._migrate_checkpoint.__self__,
            loop.config,
            getattr(given.get("__pregel_runtime"), "context", None),
            given.get("checkpoint_ns") or "",
            loop.checkpointer if self._has_saver else None,
            None if thread_id is None else str(thread_id),
            loop.checkpoint["id"] if is_loaded else None,
            self._loaded,
            (recorder.attempts.get(given["__pregel_task_id"]) or recorder.attempt_at(None)) if loop.is_nested else None,
            isinstance(loop, _loop.AsyncPregelLoop),
            loop.durability,
        )
        self.invocation = Invocation(recorder, start)
        self._move_to(loop.checkpoint["id"])
        if self._has_saver:
            self._real_submit, loop.submit = loop.submit, self._submit

    def _loaded(self) -> Saved:
        """Its ancestors may be in no recording, so it gets the values that LangGraph has rebuilt from them."""
        loop = self._loop
        whole = made_whole(loop.checkpoint, loop.channels, names_of(loop.channels, "DeltaChannel"), self._transcripts)
        metadata = without_counters(loop.checkpoint_metadata)
        return Saved(whole, metadata, checkpoint_id_in(loop.prev_checkpoint_config), loop.checkpoint_pending_writes)

    def _move_to(self, checkpoint_id: str | None) -> None:
        with self._recorder.file.lock:
            if self._at is not None:
                self._running[self._at].remove(self)
                if not self._running[self._at]:
                    del self._running[self._at]
            self._at = checkpoint_id
            if checkpoint_id is not None:
                self._running.setdefault(checkpoint_id, []).append(self)

    def _stepped(self, invocation: Invocation) -> None:
        loop = self._loop
        self._move_to(loop.checkpoint["id"])
        if self._has_saver:
            return
        checkpoint = {
            **loop.checkpoint,
            "channel_values": current_values(loop.channels, loop.checkpoint["channel_versions"]),
        }
        if self._untracked and "__pregel_tasks" in checkpoint["channel_values"]:
            sends = checkpoint["channel_values"]["__pregel_tasks"]
            checkpoint["channel_values"]["__pregel_tasks"] = [self._tracked(send) for send in sends]
        due, metadata = self._deltas.due(loop.checkpoint_metadata)
        whole = made_whole(checkpoint, loop.channels, due, self._transcripts)
        parent_id, self._parent_id = self._parent_id, checkpoint["id"]
        invocation.put_checkpoint(Saved(whole, get_checkpoint_metadata(loop.checkpoint_config, metadata), parent_id))  # type: ignore[arg-type]

    def _read_writes(self, invocation: Invocation, task_id: str, writes: Any) -> None:
        loop = self._loop
        if task_id == _NO_TASK:
            writes = [write[1:] for write in loop.checkpoint_pending_writes if write[0] == _NO_TASK]
        elif all(write[0] in WRITES_IDX_MAP for write in writes):
            writes = list({write[0]: write for write in writes}.values())
        if self._untracked:
            writes = [(name, self._tracked(value)) for name, value in writes if name not in self._untracked]
        task = getattr(loop, "tasks", {}).get(task_id)
        if self._parent_id is not None:  # before the first checkpoint, they belong to none
            path = _algo.task_path_str(task.path) if task else ""
            invocation.put_writes(loop.checkpoint["id"], task_id, path, list(writes))

    def _tracked(self, value: Any) -> Any:
        """What the program keeps out of checkpoints stays out of a Send too."""
        sanitize = getattr(_algo, "sanitize_untracked_values_in_send", None)
        return sanitize(value, self._loop.channels) if sanitize and type(value).__name__ == "Send" else value

    def _copy(self, invocation: Invocation, function: Any, args: tuple[Any, ...]) -> None:
        loop = self._loop
        if function == loop.checkpointer_put_writes:
            config, writes, task_id, *rest = args
            path = rest[0] if rest else ""
            invocation.put_writes(config["configurable"]["checkpoint_id"], task_id, path, list(writes))
        elif function == loop._checkpointer_put_after_previous:
            config, checkpoint, metadata, _ = args[-4:]
            whole = made_whole(checkpoint, loop.channels, (), self._transcripts)
            invocation.put_checkpoint(Saved(whole, get_checkpoint_metadata(config, metadata), checkpoint_id_in(config)))

    def _end(self, invocation: Invocation, error: BaseException | None) -> None:
        outcome = outcome_of(error)
        if outcome in ("done", "interrupted"):  # the outermost loop swallows an interrupt
            outcome = _OUTCOMES.get(self._loop.status, "interrupted")
        invocation.end(outcome, error)


def checkpoint_id_in(config: Mapping[str, Any] | None) -> str | None:
    return config["configurable"].get("checkpoint_id") if config else None

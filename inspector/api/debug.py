"""Stopping on a node's first line, with the input that it had."""

import tempfile
from contextlib import ExitStack
from itertools import islice
from typing import NamedTuple

from msgspec.structs import replace

from inspector.api.graph import Log
from inspector.api.records import Replay
from inspector.api.replay import FinishedReplay, PreparedReplay, ReplayRequest
from inspector.api.timeline import TimelineRow
from inspector.api.views import StepView, ThreadView
from inspector.codec.sends import argument_of
from inspector.codec.value import Value
from inspector.history.lookup import LATEST, short_name
from inspector.history.outline import sends_of
from inspector.history.task import readable_error
from inspector.replay.node_choice import Choice, NodeRun, choose, choose_task, label_of
from inspector.support.errors import InspectorError
from inspector.support.pacing import Progress, unwatched
from inspector.support.scratch import scratch_folder
from inspector.support.terminal import Console

__all__ = ["ChosenNode", "PreparedDebug", "node_at", "node_of_row", "parse_port"]


class ChosenNode(NamedTuple):
    thread: ThreadView
    choice: Choice

    @property
    def start(self) -> StepView:
        return self.thread.at(self.choice.run.start)

    @property
    def label(self) -> str:
        return self._shown(self.choice.run)

    @property
    def others(self) -> list[str]:
        """As `--node` takes them."""
        return list(dict.fromkeys(map(self._shown, self.choice.others)))

    @property
    def story(self) -> str:
        """What it did the first time, and where: "failed after step 1"."""
        run, history = self.choice.run, self.thread.history
        inside = f" of the subgraph '{short_name(history, run.start.ns)}'" if run.start.ns else ""
        if run.end and not run.has_failed:
            return f"ran in {history.step_name(run.end)}{inside}"
        verbs = {"interrupted": "asked a question", "pending": "was due", "done": "finished"}
        return f"{'failed' if run.has_failed else verbs[run.task.outcome]} after {self.start.name}{inside}"

    @property
    def error(self) -> str | None:
        run = self.choice.run
        return readable_error(run.task.error) if run.has_failed and run.task.error else None

    @property
    def sent(self) -> Value | None:
        """Its input, if a Send gave that."""
        run = self.choice.run
        sends = sends_of(self.thread.history.checkpoint(run.start)) if run.task.kind == "send" else []
        return argument_of(sends[run.task.index or 0]) if sends else None

    @property
    def input(self) -> str:
        """Where its input comes from."""
        kind = self.choice.run.task.kind
        if kind == "call":
            return f"what its caller gives it, which runs again from {self.start.name}"
        if self.thread.history.outline(self.start.key).source == "input":
            return "the run's own"
        return "its Send's" if kind == "send" else f"the state at {self.start.name}"

    def _shown(self, run: NodeRun) -> str:
        """A `@task` is numbered only if it was called more than once."""
        if run.task.kind != "call":
            return run.task.label
        namesakes = (task for task in self.thread.history.snapshot(run.start).tasks if task.name == run.task.name)
        return label_of(run.task) if len(list(islice(namesakes, 2))) > 1 else run.task.name


def node_at(thread: ThreadView, step: int | str = LATEST, ns: str = "", node: str | None = None) -> ChosenNode:
    """The node that made the step, or that failed there. At the latest step, `node` is its last run."""
    thread = thread.unattached()
    is_latest = str(step).strip().lower() == LATEST
    name = None if node is None else node.strip()
    return ChosenNode(thread, choose(*thread.step(step, ns).located, name, is_latest))


def node_of_row(thread: ThreadView, row: TimelineRow) -> ChosenNode:
    thread = thread.unattached()
    if row.task and row.start:
        run = NodeRun(row.task, row.start, None if row.start == row.key else row.key)
        if chosen := choose_task(thread.history, run):
            return ChosenNode(thread, chosen)
    return ChosenNode(thread, choose(thread.history, row.key, None, False))


def parse_port(typed: str) -> int:
    """It may follow a name for this machine, as debugpy's own --listen has it."""
    host, _, port = typed.strip().rpartition(":")
    if host.lower() not in ("", "localhost", "127.0.0.1"):
        raise InspectorError(
            "--listen takes only a port on 127.0.0.1, since whoever connects can run any code. From another machine, "
            "forward that port with ssh -L."
        )
    if not (port.isascii() and port.isdecimal() and len(port) < 6 and int(port) < 2**16):
        raise InspectorError(f"'{typed[:40]}' is not a port. Give a number up to 65535, such as 5678, or 0 for any.")
    return int(port)


class PreparedDebug(PreparedReplay):
    """A replay from the node's own checkpoint. With no `out`, its file is gone once it is closed."""

    def __init__(
        self,
        node: ChosenNode,
        typed: ReplayRequest,
        log: Log,
        console: Console,
        out: str | None = None,
        force: bool = False,
        post_mortem: bool = False,
        port: int | None = None,
        progress: Progress = unwatched,
    ) -> None:
        if post_mortem and port is not None:
            raise InspectorError("--pdb needs the terminal, and --listen an editor. Choose one.")
        run = node.choice.run
        offline = typed.offline._replace(reuses_answers=typed.offline.is_offline and not typed.answers)
        typed = typed._replace(offline=offline, reruns=run.task.finished)
        self.node, self.is_kept, self.is_edited = node, out is not None, bool(typed.sets or typed.updates)
        with ExitStack() as undo:
            folder = None if out else undo.enter_context(scratch_folder(tempfile.gettempdir(), "lgi-debug-")).path
            super().__init__(node.start, typed, log, out, folder, force, progress)
            undo.callback(super().close)
            # The port that an editor is to connect to.
            self.port = self._replay.debug(console, True, post_mortem, run.task, port)
            self._undo = undo.pop_all()

    def record(self, finished: FinishedReplay, plan: Replay) -> Replay:
        return replace(finished.record(plan), out=self.out if self.is_kept else None)

    def close(self) -> None:
        self._undo.close()

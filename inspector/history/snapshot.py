"""A checkpoint with its tasks, and the step that led to it."""

from typing import Literal, TypeAlias

from msgspec import Struct

from inspector.codec.channels import FORMAT_WITH_NAMED_EDGES
from inspector.history.outline import Outline
from inspector.history.task import UNKNOWN_NAME, Task

Status: TypeAlias = Literal["done", "failed", "interrupted", "unfinished", "unknown"]
STATUSES: tuple[Status, ...] = ("failed", "interrupted", "unfinished", "done", "unknown")


class Snapshot(Struct, frozen=True):
    outline: Outline
    # The tasks that start from this checkpoint. Those that produced it are its parent's.
    tasks: list[Task]
    # True if the graph's own code named the scheduled tasks.
    is_exact: bool = False

    @property
    def is_in_doubt(self) -> bool:
        """Whether the graph's code could say more of its tasks."""
        is_old = self.outline.format_version < FORMAT_WITH_NAMED_EDGES
        unsure = (task.name == UNKNOWN_NAME or task.name_inferred or task.id is None for task in self.scheduled)
        return not self.outline.problem and (is_old or any(unsure))

    @property
    def scheduled(self) -> list[Task]:
        return [task for task in self.tasks if task.is_scheduled]

    @property
    def acting(self) -> list[Task]:
        """The scheduled tasks, with an error handler in the place of the task whose error it took over."""
        handlers = {task.handles: task for task in self.tasks if task.handles}
        return [handlers.get(task.id or "", task) for task in self.scheduled] if handlers else self.scheduled

    def handled_by(self, handler: Task) -> Task | None:
        return next((task for task in self.tasks if task.id == handler.handles), None) if handler.handles else None

    @property
    def underway(self) -> list[Task]:
        """The tasks of the step that follows. LangGraph no longer schedules those of one that was half applied."""
        ran = [task for task in self.tasks if task.kind == "other"]
        return self.acting or (ran if ran and self.outline.is_half_applied else [])

    @property
    def next(self) -> list[str]:
        return [task.name for task in self.tasks if task.is_scheduled]

    @property
    def status(self) -> Status:
        """How a run stands if this is its last checkpoint."""
        if self.outline.problem:
            return "unknown"
        outcomes = {task.outcome for task in self.underway}
        if "failed" in outcomes:
            return "failed"
        if "interrupted" in outcomes:
            return "interrupted"
        return "unfinished" if outcomes else "done"

    @property
    def status_inferred(self) -> bool:
        """Before format 3, a run that stopped just before a plain edge's target looks like one that ended."""
        return self.outline.format_version < FORMAT_WITH_NAMED_EDGES and self.status == "done" and not self.is_exact


class Step(Struct, frozen=True):
    """How a checkpoint came from its parent."""

    snapshot: Snapshot
    # None for a first checkpoint, and when the parent's row is gone.
    parent: Snapshot | None
    # The parent's tasks whose work this checkpoint holds.
    tasks: list[Task]
    # Node names, or `input`, `edit` or `fork`.
    ran: list[str]
    # True if `ran` covers several supersteps whose checkpoints are not in the file.
    spans_steps: bool
    changed: list[str]

    @property
    def outline(self) -> Outline:
        return self.snapshot.outline

    @property
    def titles(self) -> list[str]:
        """`ran`, with each tool call under its tool's name."""
        if not (self.tasks and self.parent and self.parent.outline.tools):
            return self.ran
        return [task.title for task in self.tasks if task.is_scheduled or task.kind == "handler"]

    @property
    def growth(self) -> int | None:
        return self.outline.size - self.parent.outline.size if self.parent else None

    @property
    def seconds(self) -> float | None:
        """Between the two checkpoints, so it includes any wait for an answer or a retry."""
        if self.parent is None or self.outline.source not in ("loop", None) or self.spans_steps:
            return None
        start, end = self.parent.outline.time, self.outline.time
        return None if start is None or end is None or end < start else end - start

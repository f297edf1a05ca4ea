"""One task of a superstep, and what its write rows say happened to it."""

import ast
import re
import warnings
from typing import Literal, TypeAlias

from msgspec import Struct

from inspector.codec.channels import CONTROL_WRITES, ERROR, INTERRUPT, RESUME, is_bookkeeping
from inspector.codec.value import Items, Opaque, Scalar, Value
from inspector.store.protocol import Write

UNKNOWN_NAME = "?"
_ERROR_REPR = re.compile(r"""([\w.]+)\(('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")\)""")
# A node and a send are scheduled by the checkpoint, and are what `get_state_history` calls its tasks. A call is a
# functional-API task; a handler is a node's error handler; an input is a Command; an edit is an update_state.
Kind: TypeAlias = Literal["node", "send", "call", "handler", "input", "edit", "other"]
Outcome: TypeAlias = Literal["done", "failed", "interrupted", "pending"]


def tool_title(tool: str, subagent: str | None = None) -> str:
    return f"{tool}({subagent or ''})"


class Task(Struct, frozen=True):
    id: str | None
    name: str
    kind: Kind
    rows: list[Write]
    # A send's place among the checkpoint's Sends, or a call's among its caller's calls.
    index: int | None = None
    # True if the rows were tied to the name only because nothing else was left.
    name_inferred: bool = False
    # The tool that its Send calls, and the subagent that ran inside that call.
    tool: str | None = None
    subagent: str | None = None
    # Of a handler: the id of the task whose error it handles.
    handles: str | None = None

    @property
    def label(self) -> str:
        """Tells apart the Sends to one node."""
        return f"{self.name}[{self.index}]" if self.kind == "send" else self.name

    @property
    def title(self) -> str:
        """What it does: `search()` for a tool, `task(researcher)` for one that runs a subagent, or its node's name."""
        return tool_title(self.tool, self.subagent) if self.tool else self.name

    @property
    def is_scheduled(self) -> bool:
        return self.kind in ("node", "send")

    @property
    def finished(self) -> bool:
        has_output = has_error = False
        for row in self.rows:
            if row.channel not in CONTROL_WRITES:
                has_output = True
            elif row.channel == ERROR:
                has_error = True
        return has_output and not (has_error and self.failed_after_output)

    @property
    def failed_after_output(self) -> bool:
        """As when its conditional edge raises. An error that a retry overcame is older than the output."""
        errors = [row.serial for row in self.rows if row.channel == ERROR]
        outputs = [row.serial for row in self.rows if row.channel not in CONTROL_WRITES] if errors else []
        return bool(outputs) and max(errors) > max(outputs)

    @property
    def outcome(self) -> Outcome:
        """Error and interrupt rows outlive a retry or a resume, so they count only until the task finishes."""
        if self.finished:
            return "done"
        stops = [row for row in self.rows if row.channel == ERROR or (row.channel == INTERRUPT and _listed(row.value))]
        if not stops:
            return "pending"
        return "failed" if max(stops, key=lambda row: row.serial).channel == ERROR else "interrupted"

    @property
    def updates(self) -> list[Write]:
        """Its writes to state, and a call's result."""
        return [row for row in self.rows if not is_bookkeeping(row.channel) and not self._announces_itself(row)]

    @property
    def error_value(self) -> Value | None:
        return next((row.value for row in self.rows if row.channel == ERROR), None)

    @property
    def error(self) -> str | None:
        value = self.error_value
        return None if value is None else _error_text(value)

    @property
    def questions(self) -> list[Value]:
        asked = [item for row in self.rows if row.channel == INTERRUPT for item in _listed(row.value)]
        return [interrupt.fields.get("value", interrupt) for interrupt in asked]

    @property
    def answers(self) -> list[Value]:
        rows = [row.value for row in self.rows if row.channel == RESUME]
        return rows if self.kind == "input" else [item for value in rows for item in _listed(value)]

    def _announces_itself(self, row: Write) -> bool:
        return row.channel == self.name and names_its_channel(row)


def with_exact_tasks(tasks: list[Task], exact: list[tuple[str, str]]) -> list[Task]:
    """A later release gives an old checkpoint's tasks new ids, so those that match no id are paired by name."""
    left = [task for task in tasks if task.is_scheduled]
    named = []
    for task_id, name in exact:
        alike = [t for t in left if t.id == task_id] or [t for t in left if t.name in (name, UNKNOWN_NAME)]
        known = max(alike, key=lambda task: task.name != UNKNOWN_NAME, default=None)
        if known is None:
            named.append(Task(task_id, name, "node", []))
        else:
            left.remove(known)
            named.append(Task(known.id or task_id, name, known.kind, known.rows, known.index))
    return [*named, *(task for task in left if task.rows), *(task for task in tasks if not task.is_scheduled)]


def readable_error(error: str) -> str:
    """`ValueError('no')`, as Python stores it, reads as `ValueError: no`."""
    match = _ERROR_REPR.fullmatch(error) if len(error) < 100_000 else None
    try:
        with warnings.catch_warnings(action="ignore"):
            return f"{match[1]}: {ast.literal_eval(match[2])}" if match else error
    except (SyntaxError, ValueError):
        return error


def names_its_channel(row: Write) -> bool:
    """Before format 3, a node that finishes writes its name to the channel of that name."""
    return row.size <= 6 * len(row.channel) + 40 and row.value.text == row.channel


def _listed(value: Value) -> list[Value]:
    shape = value.shape
    return shape.items if isinstance(shape, Items) else [value]


def _error_text(value: Value) -> str:
    shape = value.shape
    if isinstance(shape, Opaque):
        return f"<{shape.type_name}: {shape.reason or 'binary'}>"
    if isinstance(shape, Scalar):
        return f"{shape.type_name.rpartition('.')[2]}: {shape.value}" if shape.type_name else str(shape.value)
    name = value.text_field("name") or (shape.type_name or "Error").rpartition(".")[2]
    parts = value.fields["args"].items if "args" in value.fields else value.items
    message = value.text_field("message") or ", ".join(str(part.primitive) for part in parts)
    return f"{name}: {message}" if message else name

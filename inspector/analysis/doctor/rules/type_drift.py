"""A field whose type changes."""

from inspector.analysis.diff.values import type_label
from inspector.analysis.doctor.clues import Anomaly
from inspector.analysis.doctor.context import RuleContext
from inspector.analysis.doctor.rule import Position, Rule
from inspector.analysis.finding import Finding
from inspector.codec.channels import END
from inspector.codec.value import Encoded, Fields, Opaque, Value
from inspector.support.paths import Path, format_path

_NUMBERS = {"int", "float"}


class TypeDrift(Rule):
    name = "type-drift"
    severity = "warning"
    fix = "Convert the value before returning it. LangGraph checks no types in a TypedDict, nor in a node's output."

    def __init__(self) -> None:
        # Of each field that is None now: the type and the value that it last had on this branch.
        self._types: dict[Path, tuple[str, Value]] = {}

    def on_branch(self, at: Position) -> None:
        self._types.clear()

    def on_change(self, at: Position, path: Path, before: Value, after: Value) -> None:
        # An item that takes another's place in a list is no field, and a message's content may be text or blocks.
        if isinstance(path[-1], int) or path[0] == END or path[0] in at.conversations:
            return
        old, new = type_label(before), type_label(after)
        if old == new:
            return
        if new == "None":
            self._types[path] = (
                old,
                before.detached() if isinstance(before, Encoded) and before.size < 10_000 else before,
            )
            return
        old, before = self._types.pop(path, (old, before)) if old == "None" else (old, before)
        is_coerced = "dict" in (old, new) and isinstance(before.shape, Fields) and isinstance(after.shape, Fields)
        is_unread = any(not v.is_text and isinstance(v.shape, Opaque) and v.shape.reason for v in (before, after))
        if old not in ("None", new) and not {old, new} <= _NUMBERS and not is_coerced and not is_unread:
            field = tuple(part for part in path if isinstance(part, str))
            if not self.noted(at, field):
                self.note(at, field, at.key, path, (old, new, before, after))

    def explain(self, context: RuleContext, anomaly: Anomaly) -> Finding:
        key, path, (old, new, before, after) = anomaly.key, anomaly.path, anomaly.evidence
        message = (
            f"At {context.at(key)}, {context.writers(key, str(path[0]))} changed {context.say(format_path(path))} "
            f"from {old} {context.quote(before)} to {new} {context.quote(after)}."
        )
        return self.finding(context, key, message, path)

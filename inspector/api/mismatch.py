"""The first request of an offline run that was not the one in the past."""

from msgspec import Raw

from inspector.analysis.diff.values import Change, diff_fields, diff_values
from inspector.api import records
from inspector.api.diff import difference
from inspector.codec.json import JsonValue
from inspector.codec.value import Fields
from inspector.replay.run import Outcome


class MismatchView:
    def __init__(self, outcome: Outcome) -> None:
        assert outcome.calls.mismatch is not None
        self.kind, self.name, self.node, self.why, before, after = outcome.calls.mismatch
        self.has_counterpart = before is not None
        self.changes = _changes(before, after)

    def record(self) -> records.Mismatch:
        return records.Mismatch(self.kind, self.name, self.node, list(map(difference, self.changes)), self.why)


def _changes(before: str | None, after: str) -> list[Change]:
    """A request with no counterpart is all new."""
    old, new = JsonValue(Raw(before or "{}")), JsonValue(Raw(after))
    if isinstance(old.shape, Fields) and isinstance(new.shape, Fields):
        return list(diff_fields(old.fields, new.fields))
    return list(diff_values(old, new, ("input",))) if before else [Change(("input",), "added", None, new)]

"""The first request of an offline run that was not the one in the past."""

from inspector.api import records
from inspector.api.diff import difference
from inspector.replay.rerun.divergence import request_changes
from inspector.replay.run import Outcome


class MismatchView:
    def __init__(self, outcome: Outcome) -> None:
        assert outcome.calls.mismatch is not None
        self.kind, self.name, self.node, self.why, before, after = outcome.calls.mismatch
        self.has_counterpart = before is not None
        self.changes = request_changes(before, after)

    def record(self) -> records.Mismatch:
        return records.Mismatch(self.kind, self.name, self.node, list(map(difference, self.changes)), self.why)

"""What the quick pass learns of a thread, from which the rules say whether it is worth opening."""

from typing import Any, NamedTuple

from inspector.store.usage import Orphans
from inspector.support.keys import Key
from inspector.support.paths import Path


class Anomaly(NamedTuple):
    """Something that looked wrong in passing. Naming the nodes and the wording come later."""

    rule: str
    key: Key
    path: Path
    evidence: Any = None
    # Tells apart a rule's kinds of anomaly, if it has several.
    kind: str = ""


class Clues:
    # The last checkpoint does not show that the run ended.
    may_have_stopped = False
    may_have_errors = False
    # Some checkpoint does not follow the one before it: there is a fork or a gap.
    may_have_forks = False
    has_delta_channels = False
    may_hold_a_secret = False

    def __init__(self, thread_id: str, orphans: list[Orphans]) -> None:
        self.thread_id = thread_id
        self.orphans = orphans
        # In the order seen, by the rule's name and its own mark for "the same fault".
        self.anomalies: dict[tuple[str, object], Anomaly] = {}

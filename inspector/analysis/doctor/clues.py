"""What the quick pass learns of a thread, from which the rules say whether it is worth opening."""

from collections.abc import Sequence
from typing import Any, Literal, TypeAlias

from msgspec import Struct

from inspector.history.ending import Ending
from inspector.store.usage import Orphans
from inspector.support.keys import Key
from inspector.support.paths import Path

Suspicion: TypeAlias = Literal[
    "route",  # a route was written more often than a checkpoint holds it
    "send",  # a Send names a node that is not seen to run
    "update",  # a Command's update names a channel that no checkpoint holds
    "input",  # a key of the input that the step applied was not written
    "join",  # a join waits, and nothing is due
    "edit",  # an update_state left out a route or a Send
    "change",  # a channel has other bytes under the same version
    "loop",  # a run that repeats itself ends with work left
    "fan-out",  # one step led to several nodes
    "fan-in",  # a node ran beside another, and then again
    "results",  # one task added several tool results, in a thread that was resumed
]


class Anomaly(Struct, frozen=True):
    """Something that looked wrong in passing. Naming the nodes and the wording come later."""

    rule: str
    key: Key
    path: Path
    evidence: Any = None
    # Tells apart a rule's kinds of anomaly, if it has several.
    kind: str = ""


class Clues(Struct):
    thread_id: str
    orphans: Sequence[Orphans]
    # The last checkpoint does not show that the run ended.
    may_have_stopped: bool = False
    may_have_errors: bool = False
    # If a LangGraph server says that the last run failed: its error, which may be empty.
    server_error: str | None = None
    may_hold_a_secret: bool = False
    may_have_unreadable_rows: bool = False
    # For each channel, the first part of it that is damaged inside a row that can be read, and why.
    damaged_parts: dict[str, tuple[Key, Path, str]] = {}
    # In a recording's own tables: a place that holds a secret, such as `prompt`, and how many rows are damaged.
    recorded_secret: str | None = None
    damaged_recorded_rows: int = 0
    # Some checkpoint does not follow the one before it: there is a fork or a gap.
    may_have_forks: bool = False
    has_delta_channels: bool = False
    # Some task called `interrupt`.
    has_questions: bool = False
    is_recorded: bool = False
    # A recorded node returned a key that no channel took.
    has_dropped_keys: bool = False
    # During the quick pass: whether the step that it is at ran Sends.
    is_after_sends: bool = False
    # The checkpoints at which control may have gone astray.
    suspects: dict[Suspicion, list[Key]] = {}
    # Of its recorded runs, oldest first, if any of them stopped short.
    endings: Sequence[Ending] = ()
    # In the order seen, by the rule's name and its own mark for "the same fault".
    anomalies: dict[tuple[str, object], Anomaly] = {}

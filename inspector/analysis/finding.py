"""Something worth a user's attention, with its evidence and what to do."""

import re
from collections.abc import Sequence
from typing import Literal, TypeAlias

from msgspec import Struct

from inspector.support.keys import Key
from inspector.support.paths import Path

Severity: TypeAlias = Literal["error", "warning", "info"]


class Evidence(Struct, frozen=True):
    """One of lgi's commands, less the database."""

    command: str
    arguments: tuple[str, ...] = ()
    # Each flag, and then its value.
    options: tuple[str, ...] = ()

    def words(self, address: Sequence[str]) -> list[str]:
        """`address` is the DB argument, and then its options."""
        db, *options = *address, *self.options
        # No argument can hold a NUL, and the start of an id is enough.
        arguments = [db, *(word.partition("\0")[0] for word in self.arguments)]
        if any(re.match(r"-(?![0-9]+\Z)", word) for word in arguments):
            return ["lgi", self.command, *options, "--", *arguments]
        return ["lgi", self.command, *arguments, *options]


class Finding(Struct, frozen=True):
    rule: str
    severity: Severity
    message: str
    fix: str
    thread_id: str | None = None
    key: Key | None = None
    step: int | None = None
    path: Path = ()
    # An estimate of the stored bytes that the fix would have saved.
    saving: int = 0
    # Findings of one rule with the same cause are shown as one, which then names the other threads.
    cause: str | None = None
    other_threads: list[str] = []
    # What to call the subgraph that `key` is in, where that is not its node's name.
    graph: str | None = None
    # The place of another finding that is this one's likely cause, and so is listed just before it.
    explained_at: Key | None = None
    # False if the rows or the recording say so themselves, and true if it is only their likeliest reading.
    is_inferred: bool = False
    # None leaves the command to whoever lists the findings.
    evidence: Evidence | None = None
    # The node that it is about, after its subgraph's. Those of one step are joined by `+`.
    node: str | None = None
    # The earlier places of the same fault in this thread, for those who count.
    also_at: tuple[Key, ...] = ()

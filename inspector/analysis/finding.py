"""Something worth a user's attention, with its evidence and what to do."""

from typing import Literal, TypeAlias

from msgspec import Struct

from inspector.support.keys import Key
from inspector.support.paths import Path

Severity: TypeAlias = Literal["error", "warning", "info"]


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

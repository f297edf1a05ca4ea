"""One call to a model or a tool."""

from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

from inspector.analysis.calls.failure import Failure
from inspector.codec.value import Value
from inspector.support.keys import Key

Kind: TypeAlias = Literal["model", "tool"]


class Prompt(NamedTuple):
    """What a model was sent."""

    messages: list[Value]
    tools: Value | None
    parameters: Value | None


class Contents(NamedTuple):
    # A tool's. None if they are not known.
    arguments: Value | None
    response: Value | None
    failure: Failure | None


@dataclass(frozen=True, eq=False)
class Call:
    kind: Kind
    name: str
    # None if the file does not say.
    node: str | None
    task_id: str | None
    # The step that its task made or, failing that, the one that the task started from.
    key: Key
    step: int | None
    tool_call_id: str | None
    # As docs/formats.md lists them. None while it runs, and if the program was killed.
    outcome: str | None
    seconds: float | None

    @property
    def is_recorded(self) -> bool:
        return False

    @property
    def started_at(self) -> float | None:
        return None

    def contents(self) -> Contents:
        """It may read the file."""
        raise NotImplementedError

    def prompt(self) -> Prompt | None:
        """It may read the file. None for a tool, and where it was not recorded."""
        return None

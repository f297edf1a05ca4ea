"""What passes between pdb, in the child, and lgi's terminal while a request waits for its reply."""

from dataclasses import dataclass
from typing import TypeAlias

# Written to the log before each `Said` and `Asked`, so that lgi can show all three in order.
LOG_MARK = b"\x00\x04\n"


@dataclass(frozen=True)
class Said:
    lines: str


@dataclass(frozen=True)
class Asked:
    prompt: str


@dataclass(frozen=True)
class Completed:
    words: list[str]


@dataclass(frozen=True)
class Typed:
    """The answer to `Asked`."""

    # None at the end of the input.
    line: str | None
    is_interrupted: bool = False


@dataclass(frozen=True)
class Completing:
    """Tab, on this part of the line. The child answers with `Completed`."""

    line: str
    start: int
    end: int


@dataclass(frozen=True)
class Interrupt:
    """Ctrl+C, while nothing is asked."""


Keystrokes: TypeAlias = Typed | Completing | Interrupt

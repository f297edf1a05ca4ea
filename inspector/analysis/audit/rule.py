"""What a rule is. Each is a file in `rules`, and a line in that package's list."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import ClassVar, NamedTuple

from inspector.analysis.audit.advice import SMALLEST_SAVING
from inspector.analysis.audit.copies import Copy
from inspector.analysis.audit.profile import ChannelProfile, Point, ThreadProfile
from inspector.analysis.finding import Finding, Severity
from inspector.store.protocol import Store
from inspector.store.usage import Usage
from inspector.support.paths import Path

_WARNING_SAVING = 500_000


class ChannelContext(NamedTuple):
    profile: ThreadProfile
    channel: ChannelProfile
    # False for bookkeeping, for what no checkpoint stores, and for what is mostly a copy. That is cured by not
    # copying it, whatever else is true of it.
    has_own_values: bool
    # What the rules earlier in the list found in this channel, by their names.
    found: dict[str, Finding]


class Rule:
    """A way to store less. A rule overrides the check for what it is about: a channel, a copy or the database."""

    name: ClassVar[str]
    # A finding may give one that fits it better.
    fix: ClassVar[str]

    def screen(self, context: ChannelContext) -> bool:
        """Whether `check` is called. A DeltaChannel's stored values are snapshots, which most rules would misread."""
        return context.has_own_values and not context.channel.is_delta

    def check(self, context: ChannelContext) -> Finding | None:
        return None

    def check_copy(self, profile: ThreadProfile, copy: Copy) -> Finding | None:
        return None

    def check_database(self, store: Store) -> Finding | None:
        return None

    def finding(self, at: Point, path: Path, saving: float, message: str, fix: str | None = None) -> Finding | None:
        """Its severity follows the saving. None if that is too small to mention."""
        if saving < SMALLEST_SAVING:
            return None
        severity: Severity = "warning" if saving >= _WARNING_SAVING else "info"
        return Finding(
            self.name, severity, message, fix or self.fix, at.key.thread_id, at.key, at.step, path, round(saving)
        )


class SummedRule(Rule, ABC):
    """A rule that also adds up what each thread wastes too little of to be opened for."""

    @abstractmethod
    def small_savings(self, usage: Usage) -> Iterable[tuple[str, int]]:
        """By channel. Called for every thread, so it must be cheap."""

    @abstractmethod
    def summed_message(self, channel: str, threads: int) -> str: ...

    @abstractmethod
    def summed_fix(self, profile: ThreadProfile, channel: str) -> str:
        """The first such thread stands for all."""

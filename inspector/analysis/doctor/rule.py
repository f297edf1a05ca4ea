"""What a rule is. Each is a file in `rules`, and a line in that package's list."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import ClassVar, Protocol

from msgspec import Struct
from msgspec.structs import replace

from inspector.analysis.doctor.clues import Anomaly, Clues, Suspicion
from inspector.analysis.doctor.context import RuleContext
from inspector.analysis.doctor.evidence import ShownBy
from inspector.analysis.finding import Finding, Severity
from inspector.codec.message_summary import MessageSummary
from inspector.codec.value import Value
from inspector.history.namespaces import node_name
from inspector.store.protocol import ScannedCheckpoint, Store
from inspector.support.keys import Key
from inspector.support.paths import Path

MOST_OF_A_KIND = 10


class Conversation(Struct, frozen=True):
    """A list of messages, followed along one branch."""

    channel: str
    messages: list[MessageSummary]
    # The checkpoint at which each message arrived, and its index then.
    arrivals: list[tuple[str, int]]
    # The list's length at each input.
    run_starts: set[int]
    # The checkpoint at which it last changed in some other way than by growing.
    rewritten_at: str | None = None


class Position(Protocol):
    """Where the quick pass is."""

    clues: Clues
    conversations: dict[str, Conversation]

    @property
    def key(self) -> Key: ...

    def arrival(self, conversation: Conversation, index: int) -> tuple[Key, Path]:
        """Where that message first showed."""


class Rule:
    """A rule finds its fault in one of two ways, and overrides only what that takes.

    `screen` asks for a thread to be opened, and `check` then examines it. Or an `on_` method calls `note` during the
    quick pass, which opens the thread, and `explain` turns each anomaly into a finding.

    One instance serves a whole run, thread after thread. `screen` and the `on_` methods run for every thread of the
    database, so they must be cheap.
    """

    name: ClassVar[str]
    # The gravest that it reports.
    severity: ClassVar[Severity]
    # A finding may give one that fits it better.
    fix: ClassVar[str]
    # Whether its findings are only the likeliest reading of the rows, and which command shows their evidence. A
    # finding may say otherwise.
    is_inferred: ClassVar[bool] = False
    shown_by: ClassVar[ShownBy] = None
    # Whether it reasons from rows that are not there, which in a truncated file may only have been cut off.
    rests_on_absence: ClassVar[bool] = False
    # Whether its findings are about the tasks that start from their checkpoint, and not those that led to it.
    is_about_next_step: ClassVar[bool] = False
    # Whether `check` also runs on a thread that was opened for another reason.
    checks_any_open_thread: ClassVar[bool] = False
    # Whether an anomaly that recurs in one channel is reported only where it starts.
    once_per_channel: ClassVar[bool] = False
    # The rules whose later findings in the same thread may be consequences of its own, and so are listed after them.
    leads_to: ClassVar[tuple[str, ...]] = ()

    def screen(self, clues: Clues) -> bool:
        """Called once the quick pass has seen all of the thread. Never wrong in saying no."""
        return False

    def check(self, context: RuleContext) -> Iterable[Finding]:
        return ()

    def check_absent(self, clues: Clues) -> Iterable[Finding]:
        """For a thread that cannot be opened, since it has write rows or recorded runs, and no checkpoint."""
        return ()

    def check_database(self, store: Store) -> Iterable[Finding]:
        """Once, for a fault that is no one thread's."""
        return ()

    def check_memory(self, store: Store) -> Iterable[Finding | None]:
        """Once, unless one thread was asked for: long-term memory. None lets the caller show its progress."""
        return ()

    def explain(self, context: RuleContext, anomaly: Anomaly) -> Finding | None:
        """None if the opened thread shows that it is no fault."""
        return None

    def on_branch(self, at: Position) -> None:
        """The next checkpoint starts a thread, a subgraph's run or a fork."""

    def on_checkpoint(
        self, at: Position, row: ScannedCheckpoint, before: Mapping[str, Value], values: Mapping[str, Value]
    ) -> None:
        """Every checkpoint, after its parent. The values include routing channels."""

    def on_change(self, at: Position, path: Path, before: Value, after: Value) -> None:
        """A value was replaced. Not called for a channel that only holds another number or text than it did."""

    def on_append(self, at: Position, channel: str, old: Value, length: int, added: Sequence[Value]) -> None:
        """The list `old` kept its `length` items and gained these."""

    def on_empty_write(self, at: Position, channel: str, value: Value) -> None:
        """The step wrote an empty value, zero or None to the channel, which holds `value` as it did before."""

    def on_messages(self, at: Position, conversation: Conversation, start: int) -> None:
        """The messages from `start` on were just appended."""

    def on_rewritten(self, at: Position, earlier: Conversation, later: Conversation) -> None:
        """A list of messages changed in some other way than by growing."""

    def on_conversation(self, at: Position, conversation: Conversation, is_final: bool) -> None:
        """The branch ends with these messages or, if not final, they are about to be edited or trimmed."""

    def note(self, at: Position, mark: object, key: Key, path: Path, evidence: object = None, kind: str = "") -> None:
        """Replaces the thread's anomaly with the same mark, if there is one."""
        at.clues.anomalies[self.name, mark] = Anomaly(self.name, key, path, evidence, kind)

    def grade(self, is_a_fault: bool) -> Severity:
        """What cannot be told from a design is info."""
        return self.severity if is_a_fault else "info"

    def noted(self, at: Position, mark: object) -> Anomaly | None:
        return at.clues.anomalies.get((self.name, mark))

    def finding(
        self,
        context: RuleContext,
        key: Key,
        message: str,
        path: Path = (),
        *,
        fix: str | None = None,
        severity: Severity | None = None,
        cause: str | None = None,
        is_inferred: bool | None = None,
        shown_by: ShownBy = None,
        nodes: Sequence[str] | None = None,
    ) -> Finding:
        """Unless `nodes` says otherwise, it is about the nodes that `is_about_next_step` points to."""
        fix = self.fix if fix is None else fix
        is_inferred = self.is_inferred if is_inferred is None else is_inferred
        found = context.finding(
            self.name, severity or self.severity, key, message, fix, path, cause, is_inferred, shown_by or self.shown_by
        )
        nodes = context.nodes_at(key, self.is_about_next_step) if nodes is None else nodes
        return replace(found, node="+".join(node_name(key, name) for name in sorted(set(nodes))) or None)


class StopRule(Rule):
    """A rule about how a run ended, which only an opened thread shows for certain."""

    checks_any_open_thread = True
    is_about_next_step = True
    shown_by: ClassVar[ShownBy] = "show"

    def screen(self, clues: Clues) -> bool:
        return clues.may_have_stopped or bool(clues.endings)


class FlowRule(Rule):
    """A rule about how control went, for which the quick pass has noted checkpoints in `Clues.suspects`."""

    suspicions: ClassVar[tuple[Suspicion, ...]]
    rests_on_absence = True

    def screen(self, clues: Clues) -> bool:
        return bool(clues.suspects) and not clues.suspects.keys().isdisjoint(self.suspicions)


def overriding(rules: Iterable[Rule], method: Callable[..., object]) -> list[Rule]:
    """So that the quick pass pays for no call that does nothing."""
    return [rule for rule in rules if getattr(type(rule), method.__name__) is not method]

"""One quick pass over a thread's values, noting what looks wrong. Naming the nodes and the wording come later."""

from collections.abc import Iterable, Mapping
from itertools import islice, repeat
from typing import Any, Literal, NamedTuple

from inspector.analysis.diff.values import diff_values, type_label
from inspector.analysis.doctor.conversation import conversation_faults
from inspector.analysis.secrets.detection import may_hold_a_secret
from inspector.codec.appending import appended_items, may_end_with
from inspector.codec.channels import END, SENDS, START, is_bookkeeping
from inspector.codec.message_summary import MessageSummary, summary_of
from inspector.codec.value import Encoded, Fields, Items, Opaque, Value
from inspector.support.paths import Path

_SCREENED_AT_ONCE = 1_000_000
_SUMMARIES_KEPT = 50_000
_NUMBERS = {"int", "float"}


class Anomaly(NamedTuple):
    kind: Literal["unanswered", "uncalled", "loop", "tool-error", "doubled", "resent", "drift"]
    ns: str
    checkpoint_id: str
    path: Path
    evidence: Any


class _Conversation(NamedTuple):
    messages: list[MessageSummary]
    # The checkpoint at which each message arrived, and its index then.
    arrivals: list[tuple[str, int]]
    run_starts: set[int]


class ValueScanner:
    """Fed a thread's checkpoints, each after its parent."""

    def __init__(self) -> None:
        self.anomalies: dict[object, Anomaly] = {}
        self.may_hold_a_secret = False
        self._unscreened: list[Any] = []
        self._unscreened_bytes = 0
        self._ns = self._id = ""
        self._conversations: dict[str, _Conversation] = {}
        self._summaries: dict[bytes, MessageSummary | None] = {}
        self._types: dict[Path, tuple[str, Value]] = {}

    def start_branch(self, ns: str, checkpoint_id: str, values: Mapping[str, Value]) -> None:
        """The next checkpoint follows from these values, and not from the last one seen."""
        self.end_branch()
        self._ns, self._id = ns, checkpoint_id
        for name, value in values.items():
            if not is_bookkeeping(name) and not value.is_text:
                self._list_replaced(name, value)

    def end_branch(self) -> None:
        for name in self._conversations:
            self._check_conversation(name, is_final=True)
        self._conversations, self._types = {}, {}

    def finish(self) -> None:
        self.end_branch()
        self._screen()

    def see(
        self, checkpoint_id: str, metadata: bytes, before: Mapping[str, Value], values: Mapping[str, Value]
    ) -> None:
        self._id = checkpoint_id
        self._unscreened.append(metadata)
        self._unscreened_bytes += len(metadata)
        for name, value in values.items():
            if is_bookkeeping(name):
                if name == SENDS:
                    self._note_bytes(name, value)
                elif name == START:
                    self._note_bytes(name, value)
                    for conversation in self._conversations.values():
                        conversation.run_starts.add(len(conversation.messages))
                continue
            old = before.get(name)
            if old is None:
                self._note_bytes(name, value)
                if value.size > 20 and not value.is_text:
                    self._list_replaced(name, value)
            elif not value.same_bytes(old):
                kind = value.primitive_type
                if kind is None or kind != old.primitive_type:
                    self._changed(name, old, value)
                elif kind == "text":
                    self._note_bytes(name, value)
        if self._unscreened_bytes > _SCREENED_AT_ONCE:
            self._screen()

    def _changed(self, name: str, old: Value, new: Value) -> None:
        grown = appended_items(old, new)
        if grown is None:
            changes = list(diff_values(old, new, (name,)))
            for change in changes:
                if change.after is not None:
                    self._note_bytes(str(change.path[-1]), change.after)
                    if change.op == "changed" and change.before is not None:
                        self._retyped(change.path, change.before, change.after)
            if new.is_text or not isinstance(new.shape, Items) or not isinstance(old.shape, Items):
                return
            length = len(old.items)
            if (
                not changes
                or not all(c.op == "added" and len(c.path) == 2 for c in changes)
                or not _starts_with(new.items, old.items)
            ):
                self._list_replaced(name, new)
                return
            grown = length, new.items[length:]
        length, added = grown
        for item in added:
            self._note_bytes("", item)
        if 0 < length <= len(added) and _repeats(added, old):
            self.anomalies["doubled", self._ns, self._id, name] = Anomaly(
                "doubled", self._ns, self._id, (name,), length
            )
        conversation = self._conversations.get(name)
        if conversation is None:
            if length == 0:
                self._list_replaced(name, new)
            return
        messages, arrivals, _ = conversation
        known = len(messages)
        for index, item in enumerate(added, length):
            messages.append(summary_of(item) or _NOT_A_MESSAGE)
            arrivals.append((self._id, index))
        if len(added) > 1 and (repeated := _resent(islice(messages, known), messages[known:])):
            self.anomalies["resent", self._ns, self._id, name] = Anomaly(
                "resent", self._ns, self._id, (name, length), repeated
            )

    def _list_replaced(self, name: str, value: Value) -> None:
        earlier = self._conversations.get(name)
        if earlier:
            self._check_conversation(name, is_final=False)
            del self._conversations[name]
        items = value.items
        if not items or (last := summary_of(items[-1])) is None:
            return
        if earlier is None:
            messages = [summary_of(item) or _NOT_A_MESSAGE for item in items[:-1]] + [last]
            self._conversations[name] = _Conversation(
                messages, [(self._id, index) for index in range(len(items))], set()
            )
            return
        messages = [self._summary(item) for item in items]
        known = {message.id: index for index, message in enumerate(earlier.messages) if message.id}
        was_at = [known.get(message.id or "") for message in messages]
        arrivals = [(self._id, index) if at is None else earlier.arrivals[at] for index, at in enumerate(was_at)]
        starts = {index + 1 for index, at in enumerate(was_at) if at is not None and at + 1 in earlier.run_starts}
        self._conversations[name] = _Conversation(messages, arrivals, starts)

    def _summary(self, item: Value) -> MessageSummary:
        """A list that is trimmed at every step shows the same messages again and again."""
        if item.digest not in self._summaries:
            if len(self._summaries) > _SUMMARIES_KEPT:
                self._summaries.clear()
            self._summaries[item.digest] = summary_of(item)
        return self._summaries[item.digest] or _NOT_A_MESSAGE

    def _check_conversation(self, name: str, is_final: bool) -> None:
        messages, arrivals, run_starts = self._conversations[name]
        for fault in conversation_faults(messages, run_starts, is_final):
            checkpoint_id, index = arrivals[fault.position]
            mark = (
                (fault.kind, frozenset((call.name, repr(call.args)) for call in fault.cycle or [fault.call]))
                if fault.kind == "loop"
                else (fault.kind, fault.call.id)
            )
            known = self.anomalies.get(mark)
            if known is None or (known.evidence.is_open, known.evidence.times) < (fault.is_open, fault.times):
                self.anomalies[mark] = Anomaly(fault.kind, self._ns, checkpoint_id, (name, index), fault)

    def _retyped(self, path: Path, before: Value, after: Value) -> None:
        """An item that takes another's place in a list is no field, and a message's content may be text or blocks."""
        if isinstance(path[-1], int) or path[0] == END or path[0] in self._conversations:
            return
        old, new = type_label(before), type_label(after)
        if old == new:
            return
        if new == "None":
            self._types[path] = (
                old,
                before.detached() if isinstance(before, Encoded) and before.size < 10_000 else before,
            )
            return
        old, before = self._types.pop(path, (old, before)) if old == "None" else (old, before)
        is_coerced = "dict" in (old, new) and isinstance(before.shape, Fields) and isinstance(after.shape, Fields)
        is_unread = any(not v.is_text and isinstance(v.shape, Opaque) and v.shape.reason for v in (before, after))
        if old not in ("None", new) and not {old, new} <= _NUMBERS and not is_coerced and not is_unread:
            field = tuple(part for part in path if isinstance(part, str))
            self.anomalies.setdefault(
                ("drift", field), Anomaly("drift", self._ns, self._id, path, (old, new, before, after))
            )

    def _note_bytes(self, name: str, value: Value) -> None:
        """A rebuilt value has no bytes of its own, and the write rows it is made of are screened anyway."""
        if isinstance(value, Encoded) and not self.may_hold_a_secret:
            self._unscreened += (name.encode(), value.raw)
            self._unscreened_bytes += _SCREENED_AT_ONCE // 20 if len(self._unscreened) > 100 else len(value.raw)

    def _screen(self) -> None:
        self.may_hold_a_secret = self.may_hold_a_secret or may_hold_a_secret(b"\0".join(self._unscreened))
        self._unscreened, self._unscreened_bytes = [], 0


_NOT_A_MESSAGE = MessageSummary("other", None, 0, [], None)


def _starts_with(items: list[Value], start: list[Value]) -> bool:
    return len(items) >= len(start) and all(map(Value.same_bytes, items, start))


def _repeats(items: list[Value], old: Value) -> bool:
    """Whether all of the list `old` is among the items, in one run."""
    if not any(map(may_end_with, repeat(old), items)):
        return False
    run = old.items
    if len(run) == 1:
        return any(map(run[0].same_bytes, items))
    return b"".join(item.digest for item in run) in b"".join(item.digest for item in items)


def _resent(earlier: Iterable[MessageSummary], added: list[MessageSummary]) -> int:
    """How many of the added messages repeat earlier ones in order, under other ids, if all but the new turn do."""
    spoken = [message for message in added if message.role != "system"]
    repeats = spoken[:-1] if len(spoken) > 1 else []
    remaining = iter(earlier)
    for message in repeats:
        same = next((old for old in remaining if (old.role, old.content) == (message.role, message.content)), None)
        if same is None or (same.id is not None and same.id == message.id):
            return 0
    return len(repeats)

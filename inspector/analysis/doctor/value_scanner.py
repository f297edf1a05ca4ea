"""One quick pass over a thread's values, which tells the rules what changed and screens the bytes for secrets."""

from collections.abc import Mapping, Sequence
from typing import Any

from msgspec import Raw

from inspector.analysis.diff.values import diff_values
from inspector.analysis.doctor.clues import Clues
from inspector.analysis.doctor.rule import Conversation, Rule, overriding
from inspector.analysis.secrets.detection import may_hold_a_secret
from inspector.codec.appending import appended_items, list_length
from inspector.codec.channels import SENDS, START, is_bookkeeping
from inspector.codec.message_summary import MessageSummary, summary_of_item
from inspector.codec.msgpack import MsgpackValue
from inspector.codec.soundness import MALFORMED, check_json, obstacle_in, obstacle_of
from inspector.codec.value import Built, Encoded, Value
from inspector.store.protocol import ScannedCheckpoint
from inspector.support.keys import Key
from inspector.support.paths import Path

_SCREENED_AT_ONCE = 1_000_000
_SUMMARIES_KEPT = 50_000


class ValueScanner:
    """Fed one thread after another, and each checkpoint after its parent. It is the rules' `Position`."""

    clues: Clues

    def __init__(self, rules: Sequence[Rule], empty_writes: Mapping[int, Sequence[str]]) -> None:
        """`empty_writes` is a `WriteScreen`'s."""
        self._empty_writes = empty_writes
        self._on_empty_write = [rule.on_empty_write for rule in overriding(rules, Rule.on_empty_write)]
        self._on_rewritten = [rule.on_rewritten for rule in overriding(rules, Rule.on_rewritten)]
        self._on_branch = [rule.on_branch for rule in overriding(rules, Rule.on_branch)]
        self._on_checkpoint = [rule.on_checkpoint for rule in overriding(rules, Rule.on_checkpoint)]
        self._on_change = [rule.on_change for rule in overriding(rules, Rule.on_change)]
        self._on_append = [rule.on_append for rule in overriding(rules, Rule.on_append)]
        self._on_messages = [rule.on_messages for rule in overriding(rules, Rule.on_messages)]
        self._on_conversation = [rule.on_conversation for rule in overriding(rules, Rule.on_conversation)]
        self.conversations: dict[str, Conversation] = {}
        self._unscreened: list[Any] = []
        self._unscreened_bytes = 0
        self._ns = self._id = ""
        self._summaries: dict[bytes, MessageSummary | None] = {}

    @property
    def key(self) -> Key:
        return Key(self.clues.thread_id, self._ns, self._id)

    def arrival(self, conversation: Conversation, index: int) -> tuple[Key, Path]:
        checkpoint_id, index_then = conversation.arrivals[index]
        return Key(self.clues.thread_id, self._ns, checkpoint_id), (conversation.channel, index_then)

    def start_thread(self, clues: Clues) -> None:
        self.clues = clues

    def start_branch(self, ns: str, checkpoint_id: str, values: Mapping[str, Value]) -> None:
        """The next checkpoint follows from these values, and not from the last one seen."""
        if self.conversations:
            self._end_branch()
        self._ns, self._id = ns, checkpoint_id
        for on_branch in self._on_branch:
            on_branch(self)
        for name, value in values.items():
            if not is_bookkeeping(name) and not value.is_text:
                self._list_replaced(name, value)

    def end_thread(self) -> None:
        self._end_branch()
        self._screen()
        self._summaries.clear()

    def see(self, row: ScannedCheckpoint, before: Mapping[str, Value], values: Mapping[str, Value]) -> None:
        self._id = row.checkpoint_id
        self._unscreened.append(row.metadata)
        self._unscreened_bytes += len(row.metadata)
        try:
            check_json(row.metadata)
        except MALFORMED:
            self._check_metadata(row.metadata)
        for name in self._empty_writes.get(hash(row.parent_id), ()):
            if name in before and name in values and values[name].same_bytes(before[name]):
                for on_empty_write in self._on_empty_write:
                    on_empty_write(self, name, values[name])
        for on_checkpoint in self._on_checkpoint:
            on_checkpoint(self, row, before, values)
        for name, value in values.items():
            if is_bookkeeping(name):
                if name == SENDS:
                    self._note_bytes(name, value)
                elif name == START:
                    self._note_bytes(name, value)
                    if type(value) is Built:
                        self._check((name,), value)
                    for conversation in self.conversations.values():
                        conversation.run_starts.add(len(conversation.messages))
                continue
            old = before.get(name)
            if old is None:
                self._note_bytes(name, value)
                if value.size > 20 and not value.is_text:
                    self._list_replaced(name, value)
                elif type(value) is Built:
                    self._check((name,), value)
            elif not value.same_bytes(old):
                kind = value.primitive_type
                if kind is None or kind != old.primitive_type:
                    self._changed(name, old, value)
                elif kind == "text":
                    self._note_bytes(name, value)
        if self._unscreened_bytes > _SCREENED_AT_ONCE:
            self._screen()

    def _end_branch(self) -> None:
        for conversation in self.conversations.values():
            for on_conversation in self._on_conversation:
                on_conversation(self, conversation, True)
        self.conversations = {}

    def _changed(self, name: str, old: Value, new: Value) -> None:
        grown = appended_items(old, new)
        if grown is None:
            changes = list(diff_values(old, new, (name,)))
            for change in changes:
                if change.after is not None:
                    self._note_bytes(str(change.path[-1]), change.after)
                    self._check(change.path, change.after)
                    if change.op == "changed" and change.before is not None:
                        for on_change in self._on_change:
                            on_change(self, change.path, change.before, change.after)
            if list_length(new) is None or (length := list_length(old)) is None:
                return
            if (
                not changes
                or not all(c.op == "added" and len(c.path) == 2 for c in changes)
                or not _starts_with(new.items, old.items)
            ):
                self._list_replaced(name, new, is_rewritten=True)
                return
            grown = length, new.items[length:]
        length, added = grown
        for item in added:
            self._note_bytes("", item)
        for on_append in self._on_append:
            on_append(self, name, old, length, added)
        conversation = self.conversations.get(name)
        if conversation is None:
            if length == 0:
                self._list_replaced(name, new)
            return
        messages, arrivals = conversation.messages, conversation.arrivals
        known = len(messages)
        for index, item in enumerate(added, length):
            messages.append(summary_of_item(item) or self._not_a_message((name, index), item))
            arrivals.append((self._id, index))
        for on_messages in self._on_messages:
            on_messages(self, conversation, known)

    def _list_replaced(self, name: str, value: Value, is_rewritten: bool = False) -> None:
        earlier = self.conversations.get(name)
        if earlier:
            for on_conversation in self._on_conversation:
                on_conversation(self, earlier, False)
            del self.conversations[name]
        items = value.items
        if not items or (last := summary_of_item(items[-1])) is None:
            self._check((name, len(items) - 1) if items else (name,), items[-1] if items else value)
            return
        if earlier is None:
            messages = [
                summary_of_item(item) or self._not_a_message((name, n), item) for n, item in enumerate(items[:-1])
            ]
            messages.append(last)
            self.conversations[name] = Conversation(
                name, messages, [(self._id, index) for index in range(len(items))], set()
            )
            return
        messages = [self._summary(item) for item in items]
        known = {message.id: index for index, message in enumerate(earlier.messages) if message.id}
        was_at = [known.get(message.id or "") for message in messages]
        arrivals = [(self._id, index) if at is None else earlier.arrivals[at] for index, at in enumerate(was_at)]
        starts = {index + 1 for index, at in enumerate(was_at) if at is not None and at + 1 in earlier.run_starts}
        later = self.conversations[name] = Conversation(name, messages, arrivals, starts, self._id)
        for on_rewritten in self._on_rewritten if is_rewritten else ():
            on_rewritten(self, earlier, later)

    def _not_a_message(self, path: Path, item: Value) -> MessageSummary:
        self._check(path, item)
        return _NOT_A_MESSAGE

    def _check(self, path: Path, value: Value) -> None:
        """Damage inside an object leaves its row whole, and shows only to whoever opens the object."""
        if not value.is_text and (obstacle := obstacle_of(value.shape)):
            self.clues.may_have_unreadable_rows = True
            if obstacle.kind == "damaged":
                self.clues.damaged_parts.setdefault(str(path[0]), (self.key, path, obstacle.reason))

    def _check_metadata(self, data: bytes) -> None:
        """It is not JSON in every store, and may be left out."""
        if data and obstacle_in(MsgpackValue(Raw(data))):
            self.clues.may_have_unreadable_rows = True

    def _summary(self, item: Value) -> MessageSummary:
        """A list that is trimmed at every step shows the same messages again and again."""
        if item.digest not in self._summaries:
            if len(self._summaries) > _SUMMARIES_KEPT:
                self._summaries.clear()
            self._summaries[item.digest] = summary_of_item(item)
        return self._summaries[item.digest] or _NOT_A_MESSAGE

    def _note_bytes(self, name: str, value: Value) -> None:
        """A rebuilt value has no bytes of its own, and the write rows it is made of are screened anyway."""
        if isinstance(value, Encoded) and not self.clues.may_hold_a_secret:
            unscreened = self._unscreened
            unscreened.append(name.encode())
            unscreened.append(value.raw)
            self._unscreened_bytes += _SCREENED_AT_ONCE // 20 if len(unscreened) > 100 else len(value.raw)

    def _screen(self) -> None:
        self.clues.may_hold_a_secret = self.clues.may_hold_a_secret or may_hold_a_secret(b"\0".join(self._unscreened))
        self._unscreened, self._unscreened_bytes = [], 0


_NOT_A_MESSAGE = MessageSummary("other", None, 0, [], None)


def _starts_with(items: list[Value], start: list[Value]) -> bool:
    return len(items) >= len(start) and all(map(Value.same_bytes, items, start))

"""What a recording adds to a thread, as values that each have a place: a step, a node and perhaps a call."""

from bisect import bisect_left
from collections.abc import Container, Iterable, Iterator
from typing import TYPE_CHECKING, NamedTuple

from inspector.analysis.provenance.appearances import CallName, Leaf
from inspector.codec.blobs import read_blob
from inspector.codec.value import UNREADABLE, Opaque, Value
from inspector.history.thread import Thread
from inspector.store.recorded import Attempt, Invocation, RecordedRows
from inspector.support.cancel import stop_if_cancelled
from inspector.support.keys import Key
from inspector.support.paths import Path

if TYPE_CHECKING:
    from inspector.store.sqlite.recording import Recording

_DEEPEST_LIST = 32
# Of the values that are records, the fields that hold the program's data. Each is a place of its own.
_FIELDS = {"settings": ("config", "context"), "process": ("command",)}
_COLUMNS = {
    "tools": ("model", "tools_value"),
    "parameters": ("model", "arguments_value"),
    "reply": ("model", "response_value"),
    "arguments": ("tool", "arguments_value"),
    "result": ("tool", "response_value"),
    "store_request": ("store", "arguments_value"),
    "store_response": ("store", "response_value"),
}
# By a call's kind, the places of its arguments and its response.
_SIDES = {"model": ("parameters", "reply"), "store": ("store_request", "store_response")}


def key_of(thread: Thread | None, row: Attempt | Invocation) -> Key:
    """The step that shows it: the one that it made, or else the one that it started from."""
    if isinstance(row, Attempt):
        ids = [row.next_checkpoint_id, row.checkpoint_id]
    else:
        ids = [row.last_checkpoint_id, row.from_checkpoint_id]
    keys = [Key(row.thread_id, row.checkpoint_ns, each or "") for each in ids]
    if thread is None:
        return max(keys)
    if saved := next((key for key in keys if key in thread), None):
        return saved
    # Under durability="exit", only the run's last checkpoint is saved.
    ns = row.checkpoint_ns if row.checkpoint_ns in thread.trees else thread.top
    later = thread.trees[ns].ids
    return thread.key(ns, later[min(bisect_left(later, max(keys).checkpoint_id), len(later) - 1)])


class _Place(NamedTuple):
    key: Key
    path: Path
    node: str | None = None
    call: CallName | None = None


class RecordedValues:
    """Each distinct value of one thread, at the first call, task or run that has it. The rows are read only once."""

    def __init__(self, recording: "Recording", thread_id: str, thread: Thread | None) -> None:
        self.recording, self._thread = recording, thread
        self.rows: RecordedRows = recording.rows(thread_id)
        self._reach = recording.reach()
        self._reach.add(self.rows.values())
        self._places: dict[int, _Place] = {}
        # How many messages each list stands for.
        self._lengths: dict[int, int] = {}
        self._place_all()

    @classmethod
    def of(cls, recording: "Recording | None", thread: Thread) -> "RecordedValues | None":
        return cls(recording, thread.id, thread) if recording else None

    @property
    def skipped(self) -> int:
        """The rows that were found damaged or missing so far."""
        return self.rows.skipped + len(self._reach.lost)

    @property
    def ids(self) -> list[int]:
        return list(self._places)

    def roots(self, but: Container[int] = ()) -> Iterator[Leaf]:
        """Whole values, oldest first. A leaf's `where` is the start of its path."""
        for stored in self._reach.stored(each for each in self._places if each not in but):
            stop_if_cancelled()
            place = self._places[stored.value_id]
            value = read_blob(stored.type, stored.data, self.recording.decrypt)
            if not value.is_text and isinstance(shape := value.shape, Opaque) and shape.type_name == UNREADABLE:
                self._reach.lost.add(stored.value_id)
            elif names := _FIELDS.get(str(place.path[0])):
                yield from (_leaf(place, (name,), value.fields[name]) for name in names if name in value.fields)
            else:
                yield _leaf(place, place.path, value)

    def all_of(self, name: str) -> Iterator[Value]:
        """Every value of a place such as `result`, even one that `roots` lists under another."""
        if name in _COLUMNS:
            kind, column = _COLUMNS[name]
            ids = {getattr(call, column) for call in self.rows.calls if call.kind == kind}
            yield from self._read(each for each in self._places if each in ids)
        elif name == "prompt":
            waiting, messages = [call.messages_value for call in self.rows.calls], set()
            while waiting:
                if (each := waiting.pop()) in self._reach.found and each not in messages:
                    messages.add(each)
                    waiting += self._reach.found[each].inside or ()
            yield from self._read(each for each in self._places if each in messages)
        else:
            yield from (leaf.value for leaf in (*self.roots(), *self.command()) if leaf.where == name)

    def messages_at(self, index: int) -> Iterator[Value]:
        """Those that stand at this index in any prompt."""
        ids = {self._message_at(call.messages_value, index) for call in self.rows.calls}
        return self._read(each for each in self._places if each in ids)

    def command(self) -> Iterator[Leaf]:
        """The one that was recorded, which all the threads share."""
        if (command := self.recording.info().command) and self.rows.invocations:
            place = _Place(key_of(self._thread, self.rows.invocations[0]), ("command",))
            yield _leaf(place, place.path, read_blob("json", command.encode(errors="replace")))

    def _read(self, ids: Iterable[int]) -> Iterator[Value]:
        return (read_blob(stored.type, stored.data, self.recording.decrypt) for stored in self._reach.stored(ids))

    def _message_at(self, value_id: int | None, index: int) -> int | None:
        index += self._lengths.get(value_id or 0, 0) if index < 0 else 0
        for _ in range(_DEEPEST_LIST):
            if value_id not in self._lengths or index < 0:
                break
            inside, value_id = self._reach.found[value_id].inside or (), None
            for each in inside:
                if index < (length := self._lengths.get(each, 1)):
                    value_id = each
                    break
                index -= length
        return value_id if index == 0 else None

    def _place_all(self) -> None:
        rows, thread = self.rows, self._thread
        attempts = {attempt.attempt_id: attempt for attempt in rows.attempts}
        for call in rows.calls:
            attempt = attempts.get(call.attempt_id)  # its row may be damaged
            key = key_of(thread, attempt) if attempt else thread.head() if thread else Key(rows.thread_id, "", "")
            place = _Place(key, (), attempt.node if attempt else None, CallName(call.kind, call.name))
            asked, answered = _SIDES.get(call.kind, ("arguments", "result"))
            self._add_messages(call.messages_value, place, 0, 0)
            self._add(call.tools_value, place, "tools")
            self._add(call.arguments_value, place, asked)
            self._add(call.response_value, place, answered)
            self._add(call.error_value, place, "error")
        # An error passes from a call to its task, and from a subgraph to the tasks around it.
        for attempt in sorted(rows.attempts, key=lambda each: each.ended_at or 0):
            if attempt.error_value or attempt.dropped_keys_value:
                place = _Place(key_of(thread, attempt), (), attempt.node)
                self._add(attempt.error_value, place, "error")
                self._add(attempt.dropped_keys_value, place, "dropped_keys")
        for invocation in rows.invocations:
            place = _Place(key_of(thread, invocation), ())
            self._add(invocation.error_value, place, "error")
            self._add(invocation.settings_value, place, "settings")
            self._add(invocation.process_value, place, "process")

    def _add(self, value_id: int | None, place: _Place, *path: str | int) -> None:
        if value_id is not None and value_id in self._reach.found and value_id not in self._places:
            self._places[value_id] = place._replace(path=path)

    def _add_messages(self, value_id: int | None, place: _Place, index: int, depth: int) -> int:
        """Gives how many messages the value stands for. A list that an earlier prompt had is not entered again."""
        found = None if value_id is None else self._reach.found.get(value_id)
        if value_id is None or found is None or found.inside is None or depth > _DEEPEST_LIST:
            self._add(value_id, place, "prompt", index)
            return 1
        if value_id not in self._lengths:
            self._lengths[value_id] = length = 0  # a damaged list may hold itself
            for each in found.inside:
                length += self._add_messages(each, place, index + length, depth + 1)
            self._lengths[value_id] = length
        return self._lengths[value_id]


def _leaf(place: _Place, path: Path, value: Value) -> Leaf:
    return Leaf(place.key, str(path[0]), path, value, node=place.node, call=place.call)

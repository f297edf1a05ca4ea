"""What a recording's tasks read from a Store, and wrote to one."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from inspector.analysis.calls.failure import Failure
from inspector.codec.value import Value
from inspector.store.held_memory import HeldMemory
from inspector.store.long_term import MemoryItem, Namespace
from inspector.store.recorded import STORE, RecordedCall
from inspector.support.cancel import stop_if_cancelled
from inspector.support.keys import Key
from inspector.support.times import parse_time

if TYPE_CHECKING:
    from inspector.store.sqlite.recording import Recording

WRITES = ("put", "delete")
_AS_RECORDED = (
    "A recording holds no Store. These are the items that its tasks wrote or read, each as it was last seen, with "
    "credentials masked."
)


class StoreContents(NamedTuple):
    request: Value | None
    # An item, or a list of items or of namespaces. None if there was none.
    response: Value | None
    failure: Failure | None

    @property
    def namespace(self) -> Namespace:
        return namespace_in(self.request) if self.request else ()

    @property
    def key(self) -> str | None:
        return key_in(self.request) if self.request else None


class StoreCall(NamedTuple):
    row: RecordedCall
    node: str
    task_id: str
    # The step that its task made or, failing that, the one that the task started from.
    key: Key
    step: int | None

    @property
    def operation(self) -> str:
        """The name of BaseStore's method."""
        return self.row.name

    @property
    def seconds(self) -> float | None:
        return None if self.row.ended_at is None else max(self.row.ended_at - self.row.started_at, 0)


def namespace_in(record: Value) -> Namespace:
    """Of a request or an item. A program may have given one text, by mistake."""
    given = record.fields.get("namespace")
    return tuple(str(label.primitive) for label in ([given] if given.is_text else given.items)) if given else ()


def key_in(record: Value) -> str | None:
    return str(record.fields["key"].primitive) if "key" in record.fields else None


def last_seen(recording: "Recording") -> HeldMemory:
    items: dict[tuple[Namespace, str], MemoryItem] = {}
    rows = [row for row in recording.calls(None).rows if row.kind == STORE and row.outcome == "done"]
    for row in rows:
        stop_if_cancelled()
        for record, is_gone in _seen_in(recording, row):
            if (key := key_in(record)) is None or not (namespace := namespace_in(record)):
                continue
            if is_gone or (value := record.fields.get("value")) is None:
                items.pop((namespace, key), None)
            else:
                updated = row.ended_at if row.name == "put" else parse_time(record.text_field("updated_at"))
                items[namespace, key] = MemoryItem(namespace, key, value, value.size, None, updated)
    return HeldMemory(items.values(), [_AS_RECORDED] if items else [])


def _seen_in(recording: "Recording", row: RecordedCall) -> Iterator[tuple[Value, bool]]:
    """Each request or item, and whether it shows that there is no such item."""
    if row.name in ("get", "search") and row.response_value is not None:
        response = recording.value(row.response_value)
        yield from ((item, False) for item in ([response] if row.name == "get" else response.items))
    elif row.name in ("get", *WRITES) and row.arguments_value is not None:
        yield recording.value(row.arguments_value), row.name != "put"

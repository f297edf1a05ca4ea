"""Browsing long-term memory: a LangGraph Store, as a tree of namespaces."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from inspector.api import records
from inspector.api.source import Source
from inspector.codec.plain import to_plain
from inspector.store.held_memory import HeldMemory
from inspector.store.long_term import LongTermMemory, MemoryItem, MemoryUsage, Namespace
from inspector.support.errors import InspectorError, did_you_mean, listing
from inspector.support.store_namespaces import likeliest, readings, spelled
from inspector.support.times import iso_time

__all__ = ["LongTermMemory", "MemoryItem", "MemoryUsage", "MemoryView", "Namespace", "item_record", "memory_in"]

_MOST_OFFERED = 1000
_LONGEST_QUOTED = 200


class MemoryView(NamedTuple):
    """A namespace with all that is under it, or one item. Nothing is listed until it is asked for."""

    memory: LongTermMemory
    # Says that there is nothing, and where else to look.
    if_empty: str
    namespace: Namespace = ()
    item: MemoryItem | None = None

    def records(self) -> Iterator[records.StoreItem]:
        return map(item_record, [self.item] if self.item else self.memory.items(self.namespace))


def memory_in(source: Source, namespace: str | Sequence[str] | None = None, key: str | None = None) -> MemoryView:
    """A text is any of a namespace's usual spellings, and a sequence its very labels."""
    whole = _whole(source)
    if not namespace and key is None:
        return whole
    if not whole.memory.holds():
        raise InspectorError(whole.if_empty)
    memory, typed = whole.memory, namespace or ""
    if not isinstance(typed, str | list | tuple):
        raise InspectorError("A namespace is a tuple such as ('users', 'ada'), or a text such as 'users/ada'.")
    if isinstance(typed, str):
        found, guess = readings(typed, memory.holds), likeliest(typed)
    else:
        guess = tuple(map(str, typed))
        found = [guess] if memory.holds(guess) else []
    if len(found) > 1:
        either = " or ".join(f"'{_listed(each)}'" for each in sorted(found)[:4])
        raise InspectorError(f"'{typed}' could mean {len(found)} namespaces. Write {either}.")
    if found:
        return whole._replace(namespace=found[0], item=None if key is None else _item(memory, found[0], str(key)))
    if key is None and len(guess) > 1 and (item := memory.item(guess[:-1], guess[-1])):
        return whole._replace(namespace=item.namespace, item=item)  # a path that ends in the key
    raise InspectorError(_no_namespace(memory, guess))


def item_record(item: MemoryItem) -> records.StoreItem:
    updated, created, expires = map(iso_time, (item.updated_at, item.created_at, item.expires_at))
    value, rest = to_plain(item.value), (item.is_expired, item.vector_size)
    return records.StoreItem(list(item.namespace), item.key, value, item.size, updated, created, expires, *rest)


def _whole(source: Source) -> MemoryView:
    store = source.database.store
    memory = store.long_term_memory
    if recording := store.recording:
        from inspector.analysis.calls.store_calls import last_seen

        if memory is None or not memory.holds():
            return MemoryView(last_seen(recording), "No task in this recording read or wrote an item of a Store.")
    if memory is None:
        advice = "If your Store keeps its items elsewhere, open that."
        return MemoryView(HeldMemory(()), f"{source.name} has no LangGraph Store. {advice}")
    return MemoryView(memory, f"The Store in {source.name} has no items yet.")


def _item(memory: LongTermMemory, namespace: Namespace, key: str) -> MemoryItem:
    if not namespace:
        raise InspectorError("An item is in a namespace. Name that before its key.")
    if item := memory.item(namespace, key):
        return item
    keys = [item.key for item in islice(memory.items_in(namespace), _MOST_OFFERED)]
    if memory.holds(inner := (*namespace, key)):
        advice = f" For the namespace of that name, write '{spelled(inner, is_exact=True)}'."
    else:
        advice = did_you_mean(key, keys) or (_some(keys) if keys else " Its items are all in namespaces under it.")
    raise InspectorError(f"{_name(namespace)} has no item '{key[:_LONGEST_QUOTED]}'.{advice}")


def _no_namespace(memory: LongTermMemory, wanted: Namespace) -> str:
    depth = 0
    while depth < len(wanted) - 1 and memory.holds(wanted[: depth + 1]):
        depth += 1
    above, label = wanted[:depth], "".join(wanted[depth : depth + 1])
    labels = [child.namespace[-1] for child in islice(memory.children(above), _MOST_OFFERED)]
    advice = did_you_mean(label, labels) or (_some(labels) if labels else " It has only items.")
    return f"{_name(above)} has no namespace '{label[:_LONGEST_QUOTED]}'.{advice}"


def _some(names: list[str]) -> str:
    shown = [name[:_LONGEST_QUOTED] for name in names]
    return f" It has {listing(shown)}." if len(shown) < _MOST_OFFERED else f" It has many, such as '{shown[0]}'."


def _name(namespace: Namespace) -> str:
    return f"The namespace {spelled(namespace)[:_LONGEST_QUOTED]}" if namespace else "The Store"


def _listed(namespace: Namespace) -> str:
    import json

    return json.dumps(namespace, ensure_ascii=False)

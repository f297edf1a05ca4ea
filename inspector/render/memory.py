"""Long-term memory as a tree. A namespace is read when it is opened, a page at a time."""

import time
from collections.abc import Iterator
from functools import cached_property
from itertools import chain, islice

from rich.text import Text

from inspector.api.memory import LongTermMemory, MemoryItem, MemoryUsage, Namespace
from inspector.render.documents import document
from inspector.render.entries import Entry, ValueEntry
from inspector.render.previews import ROOM, heading
from inspector.render.text import line
from inspector.support.store_namespaces import spelled
from inspector.support.times import iso_time, local_time
from inspector.support.units import count, format_size, format_span

PAGE = 200
# So few items are shown unfolded.
_FEW = 100
_EXPIRED = "An expired item stays until the application sweeps its Store."


def memory_entries(memory: LongTermMemory, usage: MemoryUsage, skipped: int = 0) -> list[Entry]:
    """A namespace's own namespaces, and then its own items. Pages double, since each is read from the start."""
    namespace, most = usage.namespace, max(PAGE, skipped)

    def own() -> Iterator[MemoryItem]:
        yield from memory.items_in(namespace) if namespace else ()

    parts: Iterator[MemoryUsage | MemoryItem] = chain(memory.children(namespace), own())
    page = list(islice(parts, skipped, skipped + most + 1))
    is_open = usage.items <= _FEW or len(page) == 1
    entries: list[Entry] = [
        NamespaceEntry(memory, part, is_open) if isinstance(part, MemoryUsage) else ItemEntry(part)
        for part in page[:most]
    ]
    return entries if len(page) <= most else [*entries, MoreEntry(memory, usage, skipped + most)]


def usage_summary(usage: MemoryUsage) -> str:
    vectors = f", and {format_size(usage.vector_size)} of vectors" if usage.vector_size else ""
    expired = f" · {usage.expired:,} expired" if usage.expired else ""
    return f"{count(usage.items, 'item')} in {format_size(usage.size)}{vectors}{expired}"


def item_name(item: MemoryItem) -> Text:
    return line((spelled(item.namespace)[:ROOM], "node"), "  ", (item.key[:ROOM], "key"))


def item_facts(item: MemoryItem) -> Iterator[Text]:
    vectors = f", and {format_size(item.vector_size)} of vectors" if item.vector_size else ""
    yield line(item_name(item), (f"  {format_size(item.size)}{vectors}", "dim"))
    ending = "expired" if item.is_expired else "expires"
    for name, moment in (("created", item.created_at), ("updated", item.updated_at), (ending, item.expires_at)):
        if iso := iso_time(moment):
            yield line((f"{name}  ", "warning" if name == "expired" else "dim"), local_time(iso))
    if item.is_expired:
        yield line((_EXPIRED, "dim"))


class NamespaceEntry(Entry):
    def __init__(self, memory: LongTermMemory, usage: MemoryUsage, starts_open: bool) -> None:
        name, expired = usage.namespace[-1], f"{usage.expired:,} expired  " if usage.expired else ""
        super().__init__(
            ("namespace", name),
            line((f"{name[:ROOM]}/", "node"), (f"  {count(usage.items, 'item')}", "dim")),
            note=line((expired, "warning"), _figures(usage.updated_at, usage.size + usage.vector_size)),
            children=lambda: memory_entries(memory, usage),
            starts_open=starts_open,
            in_full=lambda: [spelled(usage.namespace), usage_summary(usage)],
            copied=("the namespace", lambda: spelled(usage.namespace, is_exact=True)),
        )

    @property
    def is_heavy(self) -> bool:
        """Opening it reads."""
        return True


class ItemEntry(ValueEntry):
    def __init__(self, item: MemoryItem, with_namespace: bool = False) -> None:
        super().__init__(item.key, item.value, None)
        self._item, self._with_namespace = item, with_namespace
        self.key = (item.namespace, item.key)

    def label(self, is_open: bool) -> Text:
        name = item_name(self._item) if self._with_namespace else line((self._item.key[:ROOM], "key"))
        return line(name, "  ", heading(self._value) if is_open else self._preview)

    @property
    def note(self) -> Text:
        item, expiry = self._item, ("", "")
        if item.is_expired:
            expiry = ("expired  ", "warning")
        elif item.expires_at is not None:
            expiry = (f"expires in {format_span(item.expires_at - time.time())}  ", "dim")
        return line(expiry, _figures(item.updated_at, item.size + item.vector_size))

    @property
    def title(self) -> str:
        return self._item.key[:60] or "the item"

    def in_full(self) -> list[str | Text]:
        return [*item_facts(self._item), "", document(self._value)]

    def formatted(self, width: int) -> list[str | Text] | None:
        value = super().formatted(width)
        return None if value is None else [*item_facts(self._item), "", *value]


class MoreEntry(Entry):
    """Stands for the rest of a namespace."""

    def __init__(self, memory: LongTermMemory, usage: MemoryUsage, skipped: int) -> None:
        super().__init__(("more", skipped), (f"… more, after these {skipped:,}", "dim"))
        self._rest = memory, usage, skipped

    @cached_property
    def next_page(self) -> list[Entry]:
        return memory_entries(*self._rest)


def namespace_title(namespace: Namespace) -> str:
    return spelled(namespace)[:ROOM] or "Store"


def _figures(updated_at: float | None, size: int) -> tuple[str, str]:
    age = "" if updated_at is None else f"{format_span(time.time() - updated_at)} ago"
    return f"{age:>7}  {format_size(size):>6}", "dim"

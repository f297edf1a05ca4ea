"""Passes over long-term memory: for a text, and for credentials. None keeps more than a page of items."""

from collections.abc import Iterator

from inspector.analysis.provenance.appearances import Leaf, Screen, leaves
from inspector.analysis.provenance.search import Hit, Query
from inspector.codec.value import Encoded
from inspector.store.long_term import LongTermMemory, MemoryItem, Namespace
from inspector.support.cancel import stop_if_cancelled
from inspector.support.keys import Key
from inspector.support.paths import Path

WHERE = "store"
NO_STEP = Key("", "", "")
_ITEMS_A_BEAT = 1000


def items_with_pauses(memory: LongTermMemory) -> Iterator[MemoryItem | None]:
    """None comes now and then, so that a caller can show its progress."""
    for number, item in enumerate(memory.items(), 1):
        yield item
        if number % _ITEMS_A_BEAT == 0:
            stop_if_cancelled()
            yield None


def leaves_in(item: MemoryItem, screen: Screen) -> Iterator[Leaf]:
    if not isinstance(item.value, Encoded) or screen(bytes(item.value.raw)):
        yield from leaves(Leaf(NO_STEP, WHERE, (), item.value), screen)


def search_memory(memory: LongTermMemory, query: Query) -> Iterator[tuple[Hit, MemoryItem] | None]:
    """In values, fields' names and keys. A namespace's own name is one hit, at its first item."""
    last: Namespace = ()
    named: set[Namespace] = set()
    for item in items_with_pauses(memory):
        if item is None:
            yield None
            continue
        names = [item.key]
        if item.namespace != last:
            last = item.namespace
            for depth, label in enumerate(last, 1):
                if last[:depth] not in named and query.excerpt(label):
                    named.add(last[:depth])
                    names.append(label)
        if excerpt := next(filter(None, map(query.excerpt, names)), None):
            yield Hit(NO_STEP, None, WHERE, (), [], excerpt), item
        seen: set[Path] = set()
        for leaf in leaves_in(item, query.may_be_in):
            texts = [(leaf.path[:depth], part) for depth, part in enumerate(leaf.path, 1) if isinstance(part, str)]
            for path, text in (*([] if (own := leaf.value.primitive) is None else [(leaf.path, str(own))]), *texts):
                if path not in seen and (excerpt := query.excerpt(text)):
                    seen.add(path)
                    yield Hit(NO_STEP, None, WHERE, path, [], excerpt), item

"""Copying a source's long-term memory into an export, with its secrets masked if that is asked."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

import msgspec
from msgspec.structs import replace

from inspector.analysis.secrets.detection import MASK, Secret, secrets_of_item
from inspector.analysis.secrets.spellings import spellings
from inspector.codec.json import JsonValue
from inspector.codec.plain import TYPE_KEY, to_plain
from inspector.codec.value import DAMAGE, Opaque
from inspector.store.long_term import LongTermMemory, MemoryItem
from inspector.store.memory_writer import can_hold, write_items
from inspector.support.cancel import stop_if_cancelled
from inspector.support.errors import InspectorError
from inspector.support.pacing import Progress
from inspector.support.units import count

if TYPE_CHECKING:
    from inspector.export.placeholders import Placeholders

# The secrets are looked up by their last characters, which differ more than their first.
_TAIL = 4
_FEW_SECRETS = 200
MOST_SHARED = 200


class MemoryCopy:
    def __init__(self, memory: LongTermMemory, progress: Progress, placeholders: "Placeholders | None" = None) -> None:
        self._memory, self._progress, self._placeholders = memory, progress, placeholders
        self._skipped = self._with_objects = self._with_vectors = 0
        self._failure = ""
        self.secrets: set[str] = set()
        # To mask in the threads. Each is looked for in every text there, so only so many are kept.
        self.first_secrets: dict[str, Secret] = {}

    def look_for_secrets(self) -> None:
        """Before anything is masked: what is a credential by its name in one item may stand in prose elsewhere."""
        for _ in self._items("items searched for secrets"):
            pass

    def write(self, path: str, others_secrets: Iterable[str] | None) -> int:
        """How many items were written. `others_secrets` is None to mask nothing, or else those of the threads."""
        masks = None if others_secrets is None else _Masks([*others_secrets, *self.secrets], self._placeholders)
        return 0 if self._failure else write_items(path, self._rows(masks))

    def warnings(self) -> list[str]:
        found = [f"The Store was not copied in full: {self._failure}"] if self._failure else []
        for number, text in (
            (self._skipped, "Left out {} of the Store, damaged or with a name that SqliteStore cannot hold."),
            (self._with_objects, "Objects in {} of the Store are now plain dicts."),
            (self._with_vectors, "The embeddings of {} are not copied, so a search by meaning needs them put again."),
        ):
            found += [text.format(count(number, "item"))] if number else []
        return found

    def _items(self, doing: str) -> Iterator[tuple[MemoryItem, set[str]]]:
        """Each with its secrets. The total is not known without another pass."""
        try:
            for done, item in enumerate(self._memory.items(), 1):
                stop_if_cancelled()
                self._progress(doing, done, 0)
                own = {secret.text: secret for secret in secrets_of_item(item)}
                self.secrets.update(own)
                self.first_secrets.update(own if len(self.first_secrets) < MOST_SHARED else {})
                yield item, set(own)
        except InspectorError as error:
            self._failure = str(error)

    def _rows(self, masks: "_Masks | None") -> Iterator[tuple[MemoryItem, bytes]]:
        for item, own in self._items("items of the Store"):
            try:
                value = self._json(item)
                if masks:
                    masks.add(own)  # of an item that is newer than the first pass
                    item, value = masks.item(item), msgspec.json.encode(masks.data(msgspec.json.decode(value)))
            except (*DAMAGE, RecursionError):
                value = b""
            if value and can_hold(item):
                self._with_vectors += item.vector_size > 0
                yield item, value
            else:
                self._skipped += 1

    def _json(self, item: MemoryItem) -> bytes:
        if isinstance(item.value, JsonValue):
            msgspec.json.decode(item.value.raw)  # one bad row would fail every search of its namespace
            return bytes(item.value.raw)
        if isinstance(item.value.shape, Opaque):
            raise ValueError("unreadable")
        value = msgspec.json.encode(to_plain(item.value))
        self._with_objects += f'{{"{TYPE_KEY}":'.encode() in value
        return value


class _Masks:
    def __init__(self, secrets: Iterable[str], placeholders: "Placeholders | None") -> None:
        self._placeholders = placeholders
        self._by_tail: dict[str, set[str]] = {}
        self._numbers: dict[str, int] = {}
        self.add(secrets)

    def add(self, secrets: Iterable[str]) -> None:
        for spelled in (spelled for secret in secrets for spelled in spellings(secret) if spelled):
            self._by_tail.setdefault(spelled[-_TAIL:], set()).add(spelled)

    def item(self, item: MemoryItem) -> MemoryItem:
        return replace(item, namespace=tuple(map(self._name, item.namespace)), key=self._name(item.key))

    def data(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {self._name(name): self.data(part) for name, part in value.items()}
        if isinstance(value, list):
            return list(map(self.data, value))
        if isinstance(value, str):
            return self._text(value)
        return (self._placeholders and self._placeholders.number(value)) or value

    def _name(self, name: str) -> str:
        """Numbered, so that two masked names stay two."""
        masked = self._text(name, is_name=True)
        return (
            f"{masked}#{self._numbers.setdefault(name, len(self._numbers) + 1)}"
            if masked != name and MASK in masked
            else masked
        )

    def _text(self, text: str, is_name: bool = False) -> str:
        tails: Iterable[str] = self._by_tail
        if len(self._by_tail) > _FEW_SECRETS:  # or the time would grow with the items times the secrets
            tails = {text[at : at + size] for size in range(1, _TAIL + 1) for at in range(len(text))}
        held = [each for tail in tails if tail in self._by_tail and tail in text for each in self._by_tail[tail]]
        if self._placeholders and (masked := self._placeholders.masked(text, held, is_name)):
            return masked
        for secret in sorted(held, key=len, reverse=True):
            text = text.replace(secret, MASK)
        return text

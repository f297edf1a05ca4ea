"""Hiding credentials in an answer: those that it can be seen to hold, and any that its thread holds elsewhere."""

from collections.abc import Hashable, Iterable
from typing import Any

from inspector.analysis.provenance.recorded import RecordedValues
from inspector.analysis.secrets.detection import MASK, masked, secrets_in, secrets_of_item
from inspector.analysis.secrets.spellings import spellings
from inspector.api.source import Source
from inspector.store.long_term import MemoryItem
from inspector.support.cache import Cache

__all__ = ["Mask", "Masks", "masked"]

# A shorter text turns up inside others by chance, so it is masked only where it is a whole value.
_SHORTEST_INSIDE = 4
_SHORTEST_PIECE = 5
_LONGEST_EXCERPT = 2000
_SHORTEST_SHAPED = 12
_CUT = "…"


class Mask:
    """This one hides nothing."""

    def text(self, text: str) -> str:
        return text

    def excerpt(self, text: str) -> str:
        """For a text that may have been cut in the middle of a secret."""
        return text

    def value(self, value: Any) -> Any:
        return value


class _Hiding(Mask):
    def __init__(self, secrets: Iterable[str]) -> None:
        self._secrets = set(secrets)
        inside = {spelled for text in self._secrets if len(text) >= _SHORTEST_INSIDE for spelled in spellings(text)}
        self._inside = sorted(inside, key=len, reverse=True)

    def text(self, text: str) -> str:
        if text in self._secrets:
            return MASK
        for secret in self._inside:
            text = text.replace(secret, MASK)
        # Not all that is shown is in the thread's rows, such as a server's record of it.
        return masked(text) if _SHORTEST_SHAPED <= len(text) <= _LONGEST_EXCERPT else text

    def excerpt(self, text: str) -> str:
        pieces = self.text(text).split(_CUT)
        return masked(_CUT.join(map(self._without_ends, pieces)))

    def value(self, value: Any) -> Any:
        if isinstance(value, dict):
            hidden: dict[str, Any] = {}
            for name, inner in value.items():
                shown = name if name.isidentifier() and len(name) < 20 else self.text(name)
                hidden[f"{shown} ({len(hidden)})" if shown in hidden else shown] = self.value(inner)
            return hidden
        if isinstance(value, list | tuple):
            return list(map(self.value, value))
        return self.text(value) if isinstance(value, str) else value

    def _without_ends(self, piece: str) -> str:
        if len(piece) < _SHORTEST_PIECE:
            return piece
        for secret in self._inside:
            # An excerpt is one line.
            for whole in {secret, " ".join(secret.split())}:
                if piece.strip() in whole:
                    return MASK
                lengths = range(min(len(whole), len(piece), _LONGEST_EXCERPT), _SHORTEST_PIECE - 1, -1)
                if start := next((length for length in lengths if whole.endswith(piece[:length])), 0):
                    piece = MASK + piece[start:]
                if end := next((length for length in lengths if piece.endswith(whole[:length])), 0):
                    piece = piece[:-end] + MASK
                piece = piece.replace(whole, MASK)
        return piece


class Masks:
    """For one answer. A thread is looked through, as `export --redact` does, when its mask is first asked for."""

    def __init__(self, source: Source, hides: bool, earlier: Cache[Hashable, Mask]) -> None:
        """`earlier` outlives the answer, and spares a second look at a thread that has not changed."""
        self._database, self._hides, self._earlier = source.database, hides, earlier
        self._known: dict[str | None, Mask] = {}

    def of_thread(self, thread_id: str | None) -> Mask:
        if not self._hides:
            return Mask()
        if thread_id not in self._known:
            self._known[thread_id] = self._looked_through(thread_id) if thread_id else _Hiding(())
        return self._known[thread_id]

    def of_item(self, item: MemoryItem) -> Mask:
        return _Hiding(secret.text for secret in secrets_of_item(item)) if self._hides else Mask()

    def _looked_through(self, thread_id: str) -> Mask:
        store, thread = self._database.store, self._database.thread_if_present(thread_id)
        recorded = RecordedValues(store.recording, thread_id, thread) if store.recording else None
        saved = thread and (thread.size, *thread.oldest_first()[-1:], sum(thread.write_sizes().values()))
        version = store.name, thread_id, saved, recorded and hash(tuple(recorded.rows.values()))
        if (mask := self._earlier.get(version)) is None:
            mask = self._earlier.put(version, _Hiding(secret.text for secret in secrets_in(thread, recorded)))
        return mask

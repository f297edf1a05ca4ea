"""A TranscriptChannel's messages, which a saver keeps apart from the checkpoints that point at them."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import msgspec

from inspector.codec.msgpack import MsgpackValue
from inspector.codec.value import DAMAGE, Opaque, Value

_SMALL_ENOUGH_FOR_A_POINTER = 200


class Transcripts(NamedTuple):
    """Both are by thread, namespace and transcript."""

    # None, or the transcript that it forked from and how many of its entries it shares.
    forks: Mapping[Any, Any]
    # By position from 1, a message's id and its blob.
    entries: Mapping[Any, Any]

    def pointed_at(self, thread_id: str, ns: str, value: Value) -> list[tuple[str, Any]] | None:
        """Each message's own name and blob. None if `value` is no pointer. A message that is lost has None."""
        is_small = isinstance(value, MsgpackValue) and value.size < _SMALL_ENOUGH_FOR_A_POINTER
        if not (is_small and isinstance(shape := value.shape, Opaque) and shape.type_name == "transcript"):
            return None
        try:
            transcript, head = msgspec.msgpack.decode(shape.data, type=tuple[str, int])
            found = dict(self._walk((thread_id, ns), transcript, head))
        except DAMAGE:
            return [("", None)]
        return [found[place] for place in sorted(found)] if len(found) == head else [("", None)]

    def _walk(self, home: tuple[str, str], transcript: str | None, head: int) -> Iterator[tuple[int, tuple[str, Any]]]:
        seen = set()
        while transcript is not None and transcript not in seen:
            seen.add(transcript)
            parent, floor = self.forks.get((*home, transcript)) or (None, 0)
            for place, (_, blob) in dict(self.entries.get((*home, transcript), ())).items():
                if floor < place <= head:
                    yield place, (f"{transcript}/{place}", blob)
            transcript, head = parent if type(parent) is str else None, min(head, floor)

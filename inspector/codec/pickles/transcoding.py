"""A pickle's parts as msgpack, so that all that reads LangGraph's values reads these too."""

from typing import Any

import msgspec

from inspector.codec import limits
from inspector.codec.pickles.objects import ONE_ARGUMENT, Extension, meaning_of
from inspector.codec.pickles.parts import Call, Latin1, Name, Pairs, Refused
from inspector.support.cancel import stop_if_cancelled

_encode = msgspec.msgpack.encode
_CYCLE = _encode("<a value that holds this one>")
# A pickle stores a shared part once, and here it is spelled out each time.
_MOST_GROWTH, _SMALLEST_ALLOWANCE = 50, 4_000_000
# So that one allowance bounds both the bytes and the work.
_COST_OF_A_PART = 16


def as_msgpack(part: Any, pickled_bytes: int) -> bytes:
    """Raises `Refused`. `pickled_bytes` is the size of the pickle that it came from."""
    return _Transcoder(min(_MOST_GROWTH * pickled_bytes + _SMALLEST_ALLOWANCE, limits.max_value_bytes())).packed(part)


class _Transcoder:
    def __init__(self, allowance: int) -> None:
        self._left = allowance
        self._open: set[int] = set()

    def packed(self, part: Any) -> bytes:
        kind = type(part)
        if kind in (list, tuple, Pairs, Call):
            return self._nested(part)
        if kind is Name:
            data = _encode(f"{part.module}.{part.name}".encode(errors="replace").decode())
        elif kind is int and not -(2**63) <= part < 2**64:
            data = self._extension(Extension(ONE_ARGUMENT, Name("builtins", "int"), str(part)))
        else:
            data = _encode(bytes(part) if kind is Latin1 else _whole(part) if kind is str else part)
        self._spend(len(data))
        return data

    def _nested(self, part: Any) -> bytes:
        if id(part) in self._open:
            self._spend(len(_CYCLE))
            return _CYCLE
        if len(self._open) >= limits.MAX_DEPTH:
            raise Refused(f"it is nested past the limit of {limits.MAX_DEPTH} levels")
        stop_if_cancelled()
        self._spend(_COST_OF_A_PART)
        self._open.add(id(part))
        try:
            if type(part) is not Call:
                return self._container(part)
            self._spend(len(part.state) if type(part.state) is Pairs else 0)  # which is read even if it is not shown
            meaning = meaning_of(part)
            return self._extension(meaning) if type(meaning) is Extension else self.packed(meaning)
        finally:
            self._open.remove(id(part))

    def _container(self, part: Any) -> bytes:
        # The shortest header, as LangGraph writes, so that equal values have equal bytes.
        length, (short, long) = (len(part) // 2, (0x80, 0xDE)) if type(part) is Pairs else (len(part), (0x90, 0xDC))
        if length < 16:
            header = bytes([short + length])
        else:
            header = bytes([long]) + length.to_bytes(2) if length < 2**16 else bytes([long + 1]) + length.to_bytes(4)
        return b"".join([header, *map(self.packed, part)])

    def _extension(self, extension: Extension) -> bytes:
        code, (module, name), body = extension
        inner = self._container(body) if type(body) in (list, Pairs) else self.packed(body)
        return _encode(msgspec.msgpack.Ext(code, b"\x93" + self.packed(module) + self.packed(name) + inner))

    def _spend(self, size: int) -> None:
        self._left -= size + 1
        if self._left < 0:
            raise Refused("it is over the limit for a value, once its shared parts are spelled out")


def _whole(text: str) -> str:
    """msgpack cannot hold a lone surrogate, which is one reason that LangGraph falls back to a pickle."""
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()

"""Swapping this machine's folders for names, in a file that will be used on others, and back."""

import os
import re
import sys
from collections.abc import Mapping

import msgspec

from inspector.codec.blobs import encrypt_with_environment_key, read_blob
from inspector.codec.msgpack import MsgpackValue
from inspector.codec.rewriting import Rewriter
from inspector.codec.value import Encoded, Scalar, Value

NAME_START = "<lgi:"
_POSITIONAL_ARGUMENTS = 1


def folders_here(project: str) -> dict[str, str]:
    """By the name that stands for each."""
    folders = {"project": project, "python": sys.prefix, "home": os.path.expanduser("~")}
    return {f"{NAME_START}{name}>": os.path.abspath(folder) for name, folder in folders.items()}


def hiding(folders: Mapping[str, str]) -> "PathSwap":
    """Of two names for one folder, the first is used."""
    spelled = [(each, name) for name, folder in folders.items() for each in (folder, os.path.realpath(folder))]
    return PathSwap({folder: name for folder, name in reversed(spelled) if os.path.basename(folder)})


class PathSwap:
    def __init__(self, swaps: Mapping[str, str]) -> None:
        self._swaps = swaps
        olds = "|".join(map(re.escape, sorted(swaps, key=len, reverse=True))) or "(?!)"
        # Not in the middle of a longer path, or of a URL.
        self._pattern = re.compile(rf"(?:(?<![\w.~/-])|(?<=:///)|(?<=file://)|(?<=\\n))(?:{olds})(?![\w-]|\.\w)")
        self._rewriter = _PathAwareRewriter(self)

    def text(self, text: str, name: str | None = None) -> str:
        return self._pattern.sub(lambda found: self._swaps[found[0]], text)

    def key(self, text: str) -> str:
        return self.text(text)

    def binary(self, data: bytes) -> bytes:
        return data

    def whole(self, value: Value, name: str | None) -> None:
        return None

    def rewrite(self, column: str, tag: str | None, blob: bytes) -> bytes:
        value = read_blob(tag, blob)
        if not isinstance(value, Encoded):
            return blob
        swapped = self._rewriter.rewrite(value)
        return encrypt_with_environment_key(swapped) if tag and "+" in tag else swapped

    def recorded(self, use: str, tag: str | None, blob: bytes) -> bytes:
        return self.rewrite(use, tag, blob)


class _PathAwareRewriter(Rewriter):
    """A `pathlib.Path` is stored as its parts, and can be built from one text as well."""

    def __init__(self, swap: PathSwap) -> None:
        super().__init__(swap)
        self._swap = swap

    def rewrite(self, value: Encoded, name: str | None = None) -> bytes:
        is_a_path = isinstance(value, MsgpackValue) and b"pathlib" in bytes(memoryview(value.raw)[:16])
        if is_a_path and isinstance(shape := value.open(), Scalar) and shape.type_name:
            if (swapped := self._swap.text(str(shape.value))) == shape.value:
                return bytes(value.raw)
            stored = msgspec.msgpack.encode([*shape.type_name.rsplit(".", 1), [swapped]])
            return msgspec.msgpack.encode(msgspec.msgpack.Ext(_POSITIONAL_ARGUMENTS, stored))
        return super().rewrite(value, name)

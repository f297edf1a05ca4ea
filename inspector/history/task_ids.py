"""Recomputing task ids, which ties write rows to nodes when the file has no `task_path`.

Each method yields the id that each family of releases would give. A match proves the name; no match proves nothing.
"""

import json
from collections.abc import Iterator, Sequence
from copy import copy
from typing import TypeAlias

from xxhash import xxh3_128_hexdigest

from inspector.history.outline import Outline

PULL = "__pregel_pull"
PUSH = "__pregel_push"
HANDLER = "node_error_handler"
TaskPath: TypeAlias = "tuple[str | int | TaskPath, ...]"


def path_text(path: "str | int | TaskPath") -> str:
    """As in the `task_path` column."""
    if isinstance(path, tuple):
        return "~" + ", ".join(map(path_text, path))
    return f"{path:010d}" if isinstance(path, int) else path


class TaskIds:
    def __init__(self, outline: Outline) -> None:
        try:
            self._seed = bytes.fromhex(outline.key.checkpoint_id.replace("-", ""))
        except ValueError:
            self._seed = b""
        self._ns = outline.key.ns
        self._step = (-1 if outline.step is None else outline.step) + 1
        self._format = outline.format_version

    def node(self, name: str, fired: Sequence[str], all_triggers: Sequence[str], most: int) -> Iterator[str]:
        """`most` bounds the task's place in the step, which the earliest formula includes."""
        yield self._python(name, PULL, *all_triggers)
        if list(fired) != list(all_triggers):
            yield self._python(name, PULL, *fired)
        for trigger in fired:
            yield self._js(name, PULL, [trigger])
        yield self._js(name, PULL, fired)
        for place in range(most):
            yield from self._earliest(name, fired, place)

    def send(self, name: str, index: int) -> Iterator[str]:
        yield self._python(name, PUSH, str(index))
        yield self._js(name, PUSH, str(index))
        yield self._js(name, PUSH, index)
        yield from self._earliest(name, ["__pregel_tasks"], index)

    def call(self, name: str, caller: TaskPath, index: int) -> Iterator[str]:
        yield self._python(name, PUSH, path_text(caller), str(index))
        yield self._js(name, PUSH, caller, index)

    def handler(self, name: str, failed_id: str) -> Iterator[str]:
        yield self._python(name, PUSH, HANDLER, failed_id)
        yield self._js(name, PUSH, HANDLER, failed_id)

    def inside(self, name: str, task_id: str) -> "TaskIds":
        """For the tasks that a task starts, which are numbered within its own namespace."""
        inner = copy(self)
        inner._ns = f"{self._task_ns(name)}:{task_id}"
        return inner

    def edits(self, most: int) -> set[str]:
        """The ids under which `update_state` files its writes."""
        return {
            self._uuid5(name) for name in ("__input__", "__interrupt__", *(f"__interrupt__:{n}" for n in range(most)))
        }

    def _task_ns(self, name: str) -> str:
        return f"{self._ns}|{name}" if self._ns else name

    def _python(self, name: str, *parts: str) -> str:
        data = self._seed + "".join((self._task_ns(name), str(self._step), name, *parts)).encode()
        return _dashed(xxh3_128_hexdigest(data) if self._format > 1 else _sha1(data).hex())

    def _js(self, name: str, *parts: object) -> str:
        fields = [self._task_ns(name), str(self._step), name, *parts]
        return self._uuid5(json.dumps(fields, separators=(",", ":"), ensure_ascii=False))

    def _earliest(self, name: str, triggers: Sequence[str], place: int) -> Iterator[str]:
        if self._format == 1:
            fields = {
                "langgraph_step": self._step,
                "langgraph_node": name,
                "langgraph_triggers": triggers,
                "langgraph_task_idx": place,
            }
            yield self._uuid5(json.dumps((self._task_ns(name), fields)))
            yield self._uuid5(json.dumps(fields))

    def _uuid5(self, name: str) -> str:
        digest = bytearray(_sha1(self._seed + name.encode())[:16])
        digest[6] = digest[6] & 0x0F | 0x50
        digest[8] = digest[8] & 0x3F | 0x80
        return _dashed(digest.hex())


def _sha1(data: bytes) -> bytes:
    import hashlib  # loads OpenSSL, which most runs never need

    return hashlib.sha1(data, usedforsecurity=False).digest()


def _dashed(digits: str) -> str:
    return f"{digits[:8]}-{digits[8:12]}-{digits[12:16]}-{digits[16:20]}-{digits[20:32]}"

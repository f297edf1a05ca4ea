"""The application's caches: LangGraph's, of what nodes return, and LangChain's, of what models reply."""

from __future__ import annotations

import time
from collections.abc import Mapping, Sequence
from typing import Any

from .diverting import Diverted


class DivertedNodeCache(Diverted):
    """It starts empty. An entry's key says nothing of the node's code, so the application's would hide a change."""

    writes = ("get", "set", "clear")

    async def get(self, keys: Sequence[Any]) -> dict[Any, Any]:
        query = "SELECT encoding, val FROM cache WHERE (ns, key) = (?, ?) AND ifnull(expiry > ?, 1)"
        rows = ((key, self._execute(query, ",".join(key[0]), key[1], time.time())) for key in keys)
        return {key: self.theirs.serde.loads_typed(found[0]) for key, found in rows if found}

    async def set(self, pairs: Mapping[Any, tuple[Any, int | None]]) -> None:
        for (ns, key), (value, seconds) in pairs.items():
            expiry = None if seconds is None else time.time() + seconds
            row = ",".join(ns), key, expiry, *self.theirs.serde.dumps_typed(value)
            self._execute("INSERT OR REPLACE INTO cache VALUES (?, ?, ?, ?, ?)", *row)

    async def clear(self, namespaces: Sequence[Any] | None = None) -> None:
        for ns in [None] if namespaces is None else map(",".join, namespaces):
            self._execute("DELETE FROM cache WHERE ns = ifnull(?, ns)", ns)

    def _execute(self, statement: str, *parameters: Any) -> list[Any]:
        self.layer.execute("CREATE TABLE IF NOT EXISTS cache (ns, key, expiry, encoding, val, PRIMARY KEY (ns, key))")
        return self.layer.execute(statement, *parameters)


class DivertedModelCache(Diverted):
    """It is read through, since its key is the whole request. New replies last as long as the run."""

    reads = ("lookup",)
    writes = ("update", "clear")

    async def lookup(self, prompt: str, llm_string: str) -> Any:
        own = self._own
        if (prompt, llm_string) in own or "cleared" in own:
            return own.get((prompt, llm_string))
        return await self.read("lookup", prompt, llm_string)

    async def update(self, prompt: str, llm_string: str, return_val: Any) -> None:
        self._own[prompt, llm_string] = return_val

    async def clear(self, **_: Any) -> None:
        self._own.clear()
        self._own["cleared"] = True

    @property
    def _own(self) -> dict[Any, Any]:
        own: dict[Any, Any] = self.layer.kept.setdefault(("replies", id(self.theirs)), {"cache": self.theirs})
        return own

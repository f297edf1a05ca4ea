"""The saver that a run writes through. It serves sync and async graphs alike, and can end a run after a step."""

from __future__ import annotations

import os
import sqlite3
import uuid
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from typing import Any

from langgraph.checkpoint.base import id as checkpoint_ids
from langgraph.checkpoint.serde.encrypted import EncryptedSerializer
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.errors import GraphInterrupt

from ..credentials import MASK
from . import Refusal
from .classes import allowed_classes


class Saver(SqliteSaver):
    is_replays_own = True
    # Given a checkpoint's namespace, the checkpoint and the channels it updated.
    should_stop: Callable[[str, Any, Any], bool] | None = None
    secret_keys: tuple[str, ...] = ()

    def put(self, config: Any, checkpoint: Any, metadata: Any, new_versions: Any) -> Any:
        if self.secret_keys:  # LangGraph would copy them from the config
            given = {**config.get("metadata", {}), **config["configurable"], **metadata}
            metadata = {**metadata, **{key: MASK for key in self.secret_keys if key in given}}
        saved = super().put(config, checkpoint, metadata, new_versions)
        ns = config["configurable"].get("checkpoint_ns", "")
        if self.should_stop and metadata.get("source") == "loop" and self.should_stop(ns, checkpoint, new_versions):
            raise GraphInterrupt()  # which LangGraph takes as a breakpoint, and not as an error
        return saved

    async def aget_tuple(self, config: Any) -> Any:
        return self.get_tuple(config)

    async def alist(self, config: Any, **options: Any) -> AsyncIterator[Any]:
        for saved in list(self.list(config, **options)):
            yield saved

    async def aput(self, config: Any, checkpoint: Any, metadata: Any, new_versions: Any) -> Any:
        return self.put(config, checkpoint, metadata, new_versions)

    async def aput_writes(self, config: Any, writes: Any, task_id: str, task_path: str = "") -> None:
        self.put_writes(config, writes, task_id, task_path)

    async def aget_delta_channel_history(self, **options: Any) -> Any:
        return self.get_delta_channel_history(**options)


def open_saver(path: str, graph: Any) -> Saver:
    connection = sqlite3.Connection(path, check_same_thread=False, timeout=30)
    columns = {row[1] for row in connection.execute("PRAGMA table_info(checkpoints)")}
    if "checkpoint_ns" not in columns:
        raise Refusal(
            "This file has the tables of LangGraph 0.1, which no later release can run on. It can only be read."
        )
    serde = getattr(graph.checkpointer, "serde", None)
    is_encrypted = connection.execute("SELECT 1 FROM checkpoints WHERE type LIKE '%+aes' LIMIT 1").fetchall()
    if is_encrypted and not isinstance(serde, EncryptedSerializer):
        if not os.environ.get("LANGGRAPH_AES_KEY"):
            raise Refusal("The thread is encrypted. Set LANGGRAPH_AES_KEY to the key that wrote it.")
        serde = EncryptedSerializer.from_pycryptodome_aes()
    saver = Saver(connection, serde=serde)
    if allowed := allowed_classes(graph, saver.serde):
        saver.serde = saver.with_allowlist(allowed).serde
    return saver


def keep_ids_ahead(saver: Saver, afresh: bool = False) -> None:
    """A thread's head is its greatest id, and ids hold the time. Another machine's clock may have been ahead."""
    (newest,) = saver.conn.execute("SELECT max(checkpoint_id) FROM checkpoints").fetchone()
    with suppress(ValueError, TypeError):
        if (parsed := uuid.UUID(newest)).version == 6:
            ticks = (parsed.int >> 80 << 12) | (parsed.int >> 64 & 0xFFF)
            last = 0 if afresh else checkpoint_ids._last_v6_timestamp or 0
            checkpoint_ids._last_v6_timestamp = max(ticks, last)  # type: ignore[assignment]

"""An older LangGraph takes every resumed subgraph for one that is replayed, and runs its finished tasks again."""

from __future__ import annotations

from functools import cache, wraps
from typing import Any

from langgraph.pregel._loop import PregelLoop

from .saving import Saver


@cache
def keep_finished_tasks_of_subgraphs() -> None:
    original = PregelLoop.__init__

    @wraps(original)
    def start(loop: Any, *args: Any, **kwargs: Any) -> None:
        original(loop, *args, **kwargs)
        if isinstance(loop.checkpointer, Saver) and not loop.checkpoint_config["configurable"].get("checkpoint_id"):
            if hasattr(loop, "skip_done_tasks"):
                loop.skip_done_tasks = True
            elif getattr(loop, "is_replaying", False):
                loop.is_replaying = False

    PregelLoop.__init__ = start  # type: ignore[method-assign, assignment]

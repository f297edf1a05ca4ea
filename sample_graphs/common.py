"""What the samples share."""

from typing import Any, TypeAlias

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.pregel import Pregel

Saver: TypeAlias = "BaseCheckpointSaver[Any] | None"
Graph: TypeAlias = "Pregel[Any, Any, Any, Any]"


def on_thread(thread_id: str) -> RunnableConfig:
    return {"configurable": {"thread_id": thread_id}}

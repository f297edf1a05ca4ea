"""Whether the nodes that are due at a checkpoint can be given its state. None of them runs."""

from __future__ import annotations

from typing import Any

from pydantic import ValidationError

from ..protocol import CheckState, Invalid
from .graphs import Graphs, declared, node_names


def invalid_values(graph: Any, saver: Any, request: CheckState) -> list[Invalid]:
    inner = declared(graph)[node_names(request.ns)]
    try:
        Graphs(graph, saver, request.thread_id, set()).tasks(inner, request.ns, request.checkpoint_id)
    except ValidationError as error:
        return [Invalid(each["loc"], each["msg"]) for each in error.errors()[:10]]
    return []

"""Warnings of what the run had, and no checkpoint holds."""

from __future__ import annotations

from collections.abc import Iterator
from types import FunctionType
from typing import Any

from ..protocol import Plan
from . import quoted
from .modes import nested_code, reachable


def unsaved(plan: Plan, graphs: list[Any], inner: Any) -> Iterator[str]:
    """`graphs` starts with the root graph, and `inner` is the one that the run starts in."""
    root = graphs[0]
    schema = getattr(root, "context_schema", None)
    if schema and plan.context is None:
        name = getattr(schema, "__name__", schema)
        yield f"The graph takes a context ({name}), and has none. Give it with --context."
    untracked = [name for name, channel in inner.channels.items() if type(channel).__name__ == "UntrackedValue"]
    untracked = [name for name in untracked if not name.startswith("_")]  # a library's scratch space
    if untracked and not plan.input:
        yield f"{quoted(untracked)} is never saved, so it starts empty."
    if any(graph.cache is not None for graph in graphs):
        cached = {name for graph in graphs for name, node in graph.nodes.items() if node.cache_policy}
        yield f"The node cache starts empty, so {quoted(sorted(cached)) or 'a task'} runs even where it had a result."
    if root.store is not None and uses_a_store(root):
        if getattr(root.store, "is_stand_in", False) and not hasattr(root.store, "has_the_items"):
            yield "Neither the code nor the database has the application's Store, so the run has none of its items."
        elif type(root.store).__name__ == "InMemoryStore":
            yield "The Store is in memory, so it holds only what loading the code put there."
        elif not plan.is_stopped:
            yield "The Store is read as it is now, which may not be as it was at this step."
        if getattr(root.store, "lacks_its_index", False):
            yield "The code does not give the Store its embeddings, so a search with a query is not ranked."


def uses_a_store(graph: Any) -> bool:
    """By the names in its code. LangGraph and LangChain only hand a Store on."""
    for part in reachable(graph):
        if type(part) is FunctionType and not str(part.__module__).startswith(("langgraph.", "langchain")):
            names = {name for code in nested_code(part.__code__) for name in (*code.co_names, *code.co_varnames)}
            if names & {"store", "get_store"} or any("Store" in str(each) for each in _annotations(part)):
                return True
        elif type(part).__name__ == "StoreBackend":  # deepagents' files
            return True
    return False


def _annotations(function: FunctionType) -> list[Any]:
    try:
        return list(function.__annotations__.values())
    except NameError:  # from Python 3.14 on, they are worked out only now
        return []

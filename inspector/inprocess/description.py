"""A graph's nodes, edges and channels."""

from __future__ import annotations

from types import UnionType
from typing import Annotated, Any, Union, get_args, get_origin

from .protocol import Channel, Edge, Shape


def fixed_edges(graph: Any) -> set[tuple[str, str]]:
    joins = {(start, end) for starts, end in graph.builder.waiting_edges for start in starts}
    return {*graph.builder.edges, *joins}


def _may_branch(graph: Any, node: str) -> Any:
    return graph.builder.branches.get(node) or getattr(graph.builder.nodes.get(node), "ends", None)


def _edges(graph: Any) -> list[Edge]:
    """The drawing guesses at a branch that names no targets."""
    try:
        drawn = [Edge(edge.source, edge.target, bool(edge.conditional)) for edge in graph.get_graph().edges]
    except Exception:  # drawing runs the reducers on empty input, which some refuse
        drawn = []
    if not hasattr(graph, "builder"):
        return drawn
    fixed = fixed_edges(graph)
    others = [
        Edge(source, target, bool(is_conditional and _may_branch(graph, source)))
        for source, target, is_conditional in drawn
        if (source, target) not in fixed and (is_conditional or not graph.builder.branches.get(source))
    ]
    return sorted([*(Edge(source, target, False) for source, target in fixed), *others])


def _type_name(kind: Any) -> str:
    origin, arguments = get_origin(kind), get_args(kind)
    if origin is None or not arguments:
        return "None" if kind is type(None) else str(getattr(kind, "__name__", kind))
    if origin is Annotated or getattr(origin, "__name__", "") in ("NotRequired", "Required"):
        return _type_name(arguments[0])
    names = [_type_name(argument) for argument in arguments]
    if origin in (Union, UnionType):
        return " | ".join(names if len(names) < 5 else [*names[:3], "…"])
    return f"{_type_name(origin)}[{', '.join(names)}]"


def reducer_of(channel: Any) -> Any:
    return getattr(channel, "operator", None) or getattr(channel, "reducer", None)


def _declared_edges(graph: Any) -> list[Edge]:
    if not hasattr(graph, "builder"):
        return []
    builder = graph.builder
    named = [(node, branch.ends) for node, branches in builder.branches.items() for branch in branches.values()]
    possible = {(node, str(end)) for node, ends in named for end in (ends or {}).values()}
    possible |= {(node, str(end)) for node, spec in builder.nodes.items() for end in getattr(spec, "ends", None) or ()}
    fixed = fixed_edges(graph)
    return sorted([*(Edge(*pair, False) for pair in fixed), *(Edge(*pair, True) for pair in possible - fixed)])


def shape_of(graph: Any, may_run_reducers: bool = True) -> Shape:
    """If it may not, a branch that names no targets has no edges."""
    channels = {}
    for name, channel in graph.channels.items():
        is_managed = isinstance(channel, type)  # such as RemainingSteps, which is worked out and never stored
        if not name.startswith(("branch:", "join:", "start:", "__pregel")) and name != "__start__" and not is_managed:
            reducer = reducer_of(channel)
            reducer_name = getattr(reducer, "__name__", type(reducer).__name__).lstrip("_") if reducer else None
            channels[name] = Channel(type(channel).__name__, _type_name(channel.ValueType), reducer_name)
    edges = _edges(graph) if may_run_reducers else _declared_edges(graph)
    branches = graph.builder.branches if hasattr(graph, "builder") else {}
    routers = [str(node) for node, its_own in branches.items() if its_own]
    before, after = (
        tuple(map(str, nodes or ())) for nodes in (graph.interrupt_before_nodes, graph.interrupt_after_nodes)
    )
    kinds = {name: type(channel).__name__ for name, channel in graph.channels.items()}
    joins = {name: sorted(graph.channels[name].names) for name, kind in kinds.items() if kind == "NamedBarrierValue"}
    deferred = {name.rpartition(":")[2] for name, kind in kinds.items() if kind.endswith("AfterFinish")}
    return Shape(list(graph.nodes), edges, channels, routers, before, after, joins, tuple(sorted(deferred)))

"""The part of the protocol that `lgi check` adds: where a thread has stopped, and what keeps it from going on."""

from typing import NamedTuple


class Stop(NamedTuple):
    """The last checkpoint of a graph, or of a subgraph, that has not ended."""

    ns: str
    checkpoint_id: str
    # The channels that LangGraph rebuilds from earlier rows.
    deltas: list[str]
    is_called_by_a_tool: bool


class Fault(NamedTuple):
    rule: str
    # The node, class or field. A thread has one finding for each.
    subject: str
    message: str
    severity: str = "error"
    is_inferred: bool = False
    path: tuple[str | int, ...] = ()


class StopFaults(NamedTuple):
    stop: Stop
    faults: list[Fault]

"""The graph as its code defines it, and how that differs from what a thread recorded."""

from inspector.codec.channels import NOT_NODES, START
from inspector.history.namespaces import without_ids
from inspector.history.thread import Thread
from inspector.inprocess.protocol import Channel as Channel
from inspector.inprocess.protocol import Describe
from inspector.inprocess.protocol import Shape as Shape
from inspector.replay.process import Child
from inspector.support.errors import listing
from inspector.support.keys import Key


def shapes_of(child: Child) -> dict[str, Shape]:
    """By the subgraph's node names; the root graph's key is empty."""
    return child.ask(Describe())


def ran_nodes(thread: Thread, key: Key) -> set[str]:
    """The nodes that had run by this checkpoint, or are due at it."""
    seen = {node for node, triggers in thread.outline(key).versions_seen.items() if triggers and node not in NOT_NODES}
    return (seen | set(thread.snapshot(key).next)) - {START, "?"}


def mismatches(shapes: dict[str, Shape], thread: Thread, key: Key) -> list[str]:
    shape = shapes.get(without_ids(key.ns))
    if shape is None:
        return [f"The code has no subgraph '{without_ids(key.ns)}' that LangGraph can find."]
    found = []
    if gone := sorted(ran_nodes(thread, key) - set(shape.nodes)):
        found.append(f"The code no longer matches the thread: it has no node {listing(gone)}.")
    if dropped := sorted(thread.state(key).values.keys() - shape.channels.keys()):
        found.append(
            f"The code no longer matches the thread: it has no channel {listing(dropped)}, so a run drops that value."
        )
    return found

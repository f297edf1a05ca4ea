"""A thread's time and tokens."""

from inspector.analysis.provenance.stats import node_stats
from inspector.api.records import NodeStats, ToolStats
from inspector.api.views import ThreadView


def stats(thread: ThreadView, by_subagent: bool = False) -> list[NodeStats]:
    """`by_subagent` lists a subagent's nodes under its name, and not under the node that called it."""
    return [
        NodeStats(**{**vars(node), "tools": [ToolStats(**vars(tool)) for tool in node.tools]})
        for node in node_stats(thread.history, by_subagent, thread.database.store.recording)
    ]

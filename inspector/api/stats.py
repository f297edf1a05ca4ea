"""A thread's time and tokens."""

from collections.abc import Iterable
from typing import Any

from inspector.analysis.provenance.stats import node_stats
from inspector.api.records import NodeStats, ToolStats
from inspector.api.selector import Selector
from inspector.api.skipped import skipped_in
from inspector.api.source import Source
from inspector.api.views import ThreadView


def stats(thread: ThreadView, by_subagent: bool = False) -> list[NodeStats]:
    """`by_subagent` lists a subagent's nodes under its name, and not under the node that called it."""
    return [
        NodeStats(**{**vars(node), "tools": [ToolStats(**vars(tool)) for tool in node.tools]})
        for node in node_stats(thread.history, by_subagent, thread.database.store.recording)
    ]


def stats_or_totals(
    source: Source, thread: str | None, by: str | Iterable[str] | None, selector: Selector, config: str | None
) -> tuple[list[Any], list[str]]:
    """What `lgi stats --json` prints, and its warnings."""
    if thread is not None and by is None and config is None and not selector:
        found = source.thread(thread)
        return stats(found), skipped_in(found)
    from inspector.api.totals import totals

    summed = totals(source, () if by is None else by, thread, selector, config)
    return summed.rows, [*summed.unknown_costs, *summed.warnings]

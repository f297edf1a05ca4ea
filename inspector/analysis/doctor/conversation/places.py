"""Where a step stands in its thread, and who put a message there."""

from bisect import bisect_left
from typing import NamedTuple

from inspector.analysis.doctor.context import RuleContext
from inspector.codec.message_summary import MessageSummary, summary_of_item
from inspector.codec.value import Value
from inspector.history.thread import Thread
from inspector.support.keys import Key
from inspector.support.paths import Path


class DeclaredChannel(NamedTuple):
    kind: str
    reducer: str | None


def declared_channel(context: RuleContext, key: Key, name: str) -> DeclaredChannel | None:
    """As a recording or the graph's code has it. None with rows alone."""
    shape = context.shapes.at(key)
    channel = shape.channels.get(name) if shape else None
    return DeclaredChannel(str(channel.get("kind")), channel.get("reducer")) if isinstance(channel, dict) else None


def is_left_behind(context: RuleContext, key: Key) -> bool:
    """Whether the thread has since gone on from an earlier step, so that this one is no part of it now."""
    at: Key | None = key
    while at:
        if at.checkpoint_id not in context.once(_newest_branch, at.ns):
            return True
        at = context.once(_callers).get(at.ns)
    return False


def is_still_due(context: RuleContext, key: Key) -> bool:
    """Whether the run that made a step has work left, and no error: it may yet mend what is wrong."""
    thread = context.thread
    is_stopped = thread.snapshot(thread.head(key.ns)).status in ("interrupted", "unfinished")
    return is_stopped and context.status in ("interrupted", "unfinished")


def message_at(thread: Thread, key: Key, path: Path) -> Value | None:
    channel, index = thread.state(key).values.get(str(path[0])), int(path[1])
    return channel.items[index] if channel and index < len(channel.items) else None


def author(context: RuleContext, key: Key, channel: str) -> str:
    """Who wrote a channel in the step that led to `key`, to stand in a sentence."""
    names = context.writers(key, channel)
    if names == "'edit'":
        return "update_state"
    return f"the node {names}" if names.startswith("'") and "', '" not in names and names != "'input'" else names


def origin(context: RuleContext, key: Key, channel: str, index: int, may_be_above: bool = True) -> tuple[Key, Path]:
    """Where the message at this place first showed as it is now: in a graph above, if it was handed down."""
    thread = context.thread
    summaries = _summaries(thread, key, channel)
    wanted = summaries[index]
    copies = len(_places_of(wanted, summaries[: index + 1]))

    def places_at(at: Key) -> list[int]:
        return _places_of(wanted, _summaries(thread, at, channel))[copies - 1 :]

    while may_be_above and (caller := context.once(_callers).get(key.ns)) and places_at(caller):
        key = caller
    branch = [thread.key(key.ns, id_) for id_ in thread.trees[key.ns].branch_to(key.checkpoint_id)]
    first = branch[bisect_left(branch, True, hi=len(branch) - 1, key=lambda at: bool(places_at(at)))]
    for run in thread.runs.get((first.ns, thread.link(first).parent_id), ()):  # or handed up
        end = thread.key(run.ns, run.checkpoint_ids[-1])
        if run.checkpoint_ids[-1] < first.checkpoint_id and (inside := places_at(end)):
            return origin(context, end, channel, inside[0], may_be_above=False)
    return first, (channel, places_at(first)[0])


def _summaries(thread: Thread, key: Key, channel: str) -> list[MessageSummary | None]:
    value = thread.state(key).values.get(channel)
    return list(map(summary_of_item, value.items)) if value else []


def _places_of(wanted: MessageSummary | None, summaries: list[MessageSummary | None]) -> list[int]:
    """A message that is rebuilt from writes may not have its id yet."""
    return [
        place
        for place, each in enumerate(summaries)
        if each
        and wanted
        and (each.role, each.content, each.answers) == (wanted.role, wanted.content, wanted.answers)
        and bool(each.calls) == bool(wanted.calls)
        and (each.id == wanted.id or not (each.id and wanted.id))
    ]


def _newest_branch(context: RuleContext, ns: str) -> set[str]:
    tree = context.thread.trees[ns]
    return set(tree.branch_to(tree.head))


def _callers(context: RuleContext) -> dict[str, Key]:
    """For each subgraph's run, the checkpoint that its task started from."""
    thread = context.thread
    return {run.ns: thread.key(outer, start) for (outer, start), runs in thread.runs.items() if start for run in runs}

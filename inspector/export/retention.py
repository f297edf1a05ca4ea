"""Which of a thread's checkpoints to keep, so that every kept one still resumes as it would have."""

from typing import NamedTuple

from inspector.codec.channels import FORMAT_WITH_OWN_SENDS, SENDS
from inspector.history.namespaces import caller_of
from inspector.history.orphans import is_in_flight
from inspector.history.thread import Thread
from inspector.support.cancel import stop_if_cancelled
from inspector.support.errors import InspectorError
from inspector.support.keys import Key
from inspector.support.times import time_of_id


class Policy(NamedTuple):
    keep_last: int
    # Checkpoints made after this moment are kept too.
    keep_after: float | None = None
    # Whether Sends that show in an old checkpoint stay stored in its parent's writes. A copy moves them.
    sends_stay_apart: bool = False

    def is_recent(self, checkpoint_id: str) -> bool:
        made = time_of_id(checkpoint_id)
        return self.keep_after is not None and (made is None or made > self.keep_after)


def how_many_to_keep(keep_last: int | None, older_than: object, is_narrowed: bool, ways_to_narrow: str) -> int:
    """Refuses options that say nothing, or that would drop every thread."""
    if keep_last is None and older_than is None:
        raise InspectorError("Say what to keep: --keep-last N, --older-than AGE, or both.")
    if keep_last is not None and keep_last < 0:
        raise InspectorError(f"The last {keep_last} checkpoints cannot be kept. Give 0 or more.")
    if keep_last == 0 and older_than is None and not is_narrowed:
        raise InspectorError(f"--keep-last 0 alone would drop every thread. Keep at least 1, or add {ways_to_narrow}.")
    return 1 if keep_last is None else keep_last


class Kept(NamedTuple):
    chosen: set[Key]
    # Ancestors that are kept only because a chosen checkpoint is rebuilt from them.
    needed: set[Key]
    # Why the whole thread is kept, if it is.
    doubt: str | None = None


def kept_checkpoints(thread: Thread, policy: Policy) -> Kept:
    chosen = _chosen(thread, policy)
    needed: set[Key] = set()
    walked: set[tuple[Key, str]] = set()
    for key in chosen:
        stop_if_cancelled()
        outline, parent = thread.outline(key), thread.parent(key)
        if outline.problem and (outline.delta_channels or outline.step is None):
            everything = set(thread.oldest_first())
            return Kept(chosen, everything - chosen, outline.problem)
        if parent and _reads_sends_from(thread, key, parent, policy):
            needed.add(parent)
        for channel in thread.delta_channels(outline):
            ancestor = parent
            while ancestor and (ancestor, channel) not in walked:
                walked.add((ancestor, channel))
                needed.add(ancestor)
                earlier = thread.outline(ancestor)
                is_start = channel in earlier.sizes or (channel not in earlier.versions and not earlier.problem)
                ancestor = None if is_start else thread.parent(ancestor)
    return Kept(chosen, needed - chosen)


def kept_orphans(thread: Thread | None, orphans: list[Key], kept: Kept, policy: Policy) -> list[Key]:
    """Of the keys that have writes and no checkpoint."""
    needed = _needed_orphans(thread, kept, policy) if thread and orphans else ()
    return [key for key in orphans if key in needed or _keeps_orphans(thread, key, policy, bool(kept.chosen))]


def _needed_orphans(thread: Thread, kept: Kept, policy: Policy) -> set[Key]:
    """Where a parent has been pruned and its writes have not."""
    gaps = ((key, thread.link(key).parent_id) for key in kept.chosen if thread.parent(key) is None)
    missing = ((key, thread.key(key.ns, parent_id)) for key, parent_id in gaps if parent_id)
    return {parent for key, parent in missing if _reads_sends_from(thread, key, parent, policy)}


def _reads_sends_from(thread: Thread, key: Key, parent: Key, policy: Policy) -> bool:
    outline = thread.outline(key)
    is_old = outline.format_version < FORMAT_WITH_OWN_SENDS
    has_own = outline.sends and not policy.sends_stay_apart
    return is_old and not has_own and any(write.channel == SENDS for write in thread.writes(parent))


def incomplete_channels(thread: Thread, kept: Kept) -> dict[Key, list[str]]:
    """In the ancestors kept to rebuild one DeltaChannel, the others whose own sources are dropped."""
    keys = kept.chosen | kept.needed
    incomplete: dict[Key, list[str]] = {}
    for key in sorted(kept.needed):  # parents first
        stop_if_cancelled()
        parent = thread.parent(key)
        if parent is None:
            continue
        lost = thread.delta_channels(thread.outline(key)) if parent not in keys or parent in incomplete else []
        if lost := [name for name in lost if parent not in keys or name in incomplete[parent]]:
            incomplete[key] = lost
    return incomplete


def _keeps_orphans(thread: Thread | None, key: Key, policy: Policy, thread_is_kept: bool) -> bool:
    """Writes whose checkpoint is missing are dropped, unless that checkpoint may be on its way."""
    tree = thread.trees.get(key.ns) if thread else None
    is_ahead = tree is None or key.checkpoint_id > tree.head
    return is_ahead and (policy.is_recent(key.checkpoint_id) or (thread_is_kept and is_in_flight(key.checkpoint_id)))


def _chosen(thread: Thread, policy: Policy) -> set[Key]:
    """The last checkpoints of the outermost graph, and of each subgraph run that they lead to or rely on."""
    is_active = any(policy.is_recent(tree.head) for tree in thread.trees.values())
    last = max(policy.keep_last, is_active)
    chosen: set[Key] = set()
    pending: list[tuple[str, list[str]]] = [(thread.top, thread.trees[thread.top].ids)] if last else []
    # A subgraph with `checkpointer=True` remembers across runs, so its own head is always needed.
    pending += [(ns, tree.ids) for ns, tree in thread.trees.items() if last and ns and ":" not in ns]
    pending += [(ns, tree.ids) for ns, tree in thread.trees.items() if ns != thread.top and policy.is_recent(tree.head)]
    by_task: dict[str | None, list[str]] = {}
    for ns in thread.trees:
        by_task.setdefault(caller_of(ns)[1], []).append(ns)
    while pending:
        ns, ids = pending.pop()
        for checkpoint_id in {*ids[-last:], *filter(policy.is_recent, ids)}:
            key = thread.key(ns, checkpoint_id)
            if key in chosen:
                continue
            chosen.add(key)
            for run in thread.runs.get((ns, checkpoint_id), ()):
                pending.append((run.ns, run.checkpoint_ids))
                # Replaying this step starts such a subgraph from what it remembered then.
                if before := thread.parent(thread.key(run.ns, run.checkpoint_ids[0])):
                    pending.append((run.ns, [before.checkpoint_id]))
            for task in thread.snapshot(key).tasks if len(thread.trees) > 1 else ():
                pending += [(inner, thread.trees[inner].ids) for inner in by_task.get(task.id, ()) if task.id]
    return chosen

"""Finding the namespace and the checkpoint that a user means."""

import re
from bisect import bisect_left

from inspector.history.namespaces import without_ids
from inspector.history.subagents import graph_name, with_agent_names
from inspector.history.summary import input_preview
from inspector.history.thread import Thread
from inspector.support.errors import InspectorError, did_you_mean, listing
from inspector.support.keys import Key

LATEST = "latest"
# Shorter than this, digits are a step number and never part of an id.
_SHORTEST_NUMERIC_ID = 4
_MOST_RUNS_LISTED = 5
_ASKED_LENGTH = 40


def find_namespace(thread: Thread, typed: str | None) -> str:
    """A namespace, its node or subagent names alone (`team|sign_off`), or its unique start. "" is the outermost."""
    matches = _namespaces(thread, typed)
    if len(matches) == 1:
        return matches[0]
    matches.sort(key=lambda ns: thread.trees[ns].ids[0])
    runs = ", ".join(_described(thread, ns) for ns in matches[:_MOST_RUNS_LISTED])
    more = f" and {len(matches) - _MOST_RUNS_LISTED:,} more" if len(matches) > _MOST_RUNS_LISTED else ""
    raise InspectorError(f"Several subgraph runs match '{typed}': {runs}{more}. Give one of these.")


def find_group(thread: Thread, typed: str | None) -> str:
    """A subgraph's node names, for a figure that covers all its runs."""
    groups = {without_ids(ns) for ns in _namespaces(thread, typed)}
    return groups.pop() if len(groups) == 1 else without_ids(find_namespace(thread, typed))


def short_name(thread: Thread, ns: str) -> str:
    """A short text that `find_namespace` takes for this namespace."""
    named = with_agent_names(thread, ns)
    for spelling in dict.fromkeys((named, ns)):
        for name in (without_ids(spelling), re.sub(r"(:[0-9a-f]{8})[0-9a-f-]{28}$", r"\1", spelling)):
            if _namespaces(thread, name) == [ns]:
                return name
    return ns


def _namespaces(thread: Thread, typed: str | None) -> list[str]:
    """At least one. Subagents' names take a read each, so they are tried only if no node has the name."""
    if not typed:
        return [thread.top]
    if typed in thread.trees:
        return [typed]
    if matches := [ns for ns in thread.trees if without_ids(ns) == typed]:
        return matches
    started = [ns for ns in thread.trees if ns.startswith(typed)]
    if not started or ":" not in typed:
        named = {ns: with_agent_names(thread, ns) for ns in thread.trees}
        if matches := [ns for ns, name in named.items() if without_ids(name) == typed]:
            return matches
        started = started or [ns for ns, name in named.items() if name.startswith(typed)]
    if started:
        return [ns for ns in started if ns.count("|") == typed.count("|")] or started
    names = sorted({graph_name(thread, ns) for ns in thread.trees if ns})
    advice = did_you_mean(typed, names) or (f" It has {listing(names)}." if names else " It has no subgraphs.")
    raise InspectorError(f"There is no namespace '{typed}' in the thread '{thread.id}'.{advice}")


def _described(thread: Thread, ns: str) -> str:
    """A subagent's runs are told apart by what each was asked."""
    first = thread.key(ns, thread.trees[ns].ids[0])
    asked = " ".join(input_preview(thread.checkpoint(first)).split()) if thread.subagent(ns) else ""
    asked = asked if len(asked) <= _ASKED_LENGTH else f"{asked[:_ASKED_LENGTH]}…"
    return f"'{short_name(thread, ns)}'" + (f" ({asked})" if asked else "")


def find_checkpoint(thread: Thread, ns: str, typed: str | int) -> Key:
    """A step number on the head's own branch, a checkpoint id or its unique start or end, or `latest`."""
    text = str(typed).strip()
    if text.lower() == LATEST:
        return thread.head(ns)
    is_number = re.fullmatch(r"[-+]?\d{1,15}", text) is not None
    is_padded = re.fullmatch(r"0\d+", text) is not None  # 0007 is the end of an id before it is step 7
    if is_number and not is_padded and (found := _at_step(thread, ns, int(text))):
        return found
    if isinstance(typed, str) and text and (not is_number or len(text) >= _SHORTEST_NUMERIC_ID):
        ids = thread.trees[ns].ids
        matches = [text] if text in ids else [id_ for id_ in ids if _starts_or_ends(id_, text)]
        if len(matches) == 1:
            return thread.key(ns, matches[0])
        if matches:
            raise InspectorError(
                f"Several checkpoints match '{text}': {listing(matches, 3)}. The end of an id differs sooner."
            )
        for other, tree in thread.trees.items():
            if any(_starts_or_ends(id_, text) for id_ in tree.ids):
                raise InspectorError(f"The checkpoint '{text}' is in another namespace. Add --ns '{other}'.")
    if is_padded and (found := _at_step(thread, ns, int(text))):
        return found
    raise InspectorError(_not_found(thread, ns, text, is_number))


def _starts_or_ends(checkpoint_id: str, text: str) -> bool:
    checkpoint_id, text = checkpoint_id.lower(), text.lower()
    return checkpoint_id.startswith(text) or checkpoint_id.endswith(text)


def _at_step(thread: Thread, ns: str, step: int) -> Key | None:
    """Steps rise along a branch, so a few reads find one. Metadata may lack them, and then all are read."""
    branch = [thread.key(ns, checkpoint_id) for checkpoint_id in thread.trees[ns].branch_to(thread.trees[ns].head)]
    last = thread.outline(branch[-1]).step
    if last is not None:
        if 0 <= last - step < len(branch) and thread.outline(branch[step - last - 1]).step == step:
            return branch[step - last - 1]
        place = bisect_left(branch, step, key=lambda key: thread.outline(key).step or 0)
        if step > last:
            return None
        if place < len(branch) and thread.outline(branch[place]).step == step:
            return branch[place]
    return next((key for key in reversed(branch) if thread.outline(key).step == step), None)


def _not_found(thread: Thread, ns: str, text: str, is_number: bool) -> str:
    tree = thread.trees[ns]
    branch = tree.branch_to(tree.head)
    first, last = (thread.outline(thread.key(ns, end)).step for end in (branch[0], branch[-1]))
    span = "" if first is None or last is None else f" Its steps run from {first} to {last}."
    if not is_number:
        advice = (
            did_you_mean(text, [LATEST, *tree.ids[-2000:]]) or f" Give a step number, a checkpoint id or '{LATEST}'."
        )
        return f"There is no checkpoint '{text}' in the thread '{thread.id}'.{span}{advice}"
    aside = sorted(set(tree.ids) - set(branch))[-200:]
    elsewhere = [id_ for id_ in aside if thread.outline(thread.key(ns, id_)).step == int(text)]
    advice = (
        f" Another branch has it: give the id {listing(elsewhere, 3)}." if elsewhere else " `lgi history` lists them."
    )
    return f"There is no step {text} on the newest branch of the thread '{thread.id}'.{span}{advice}"

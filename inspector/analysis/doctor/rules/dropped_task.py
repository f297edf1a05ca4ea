"""An update_state that removed the step that was due. It runs the edges of the last node again, and not its Command."""

from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import NamedTuple

from inspector.analysis.diff.values import diff_fields
from inspector.analysis.doctor.context import RuleContext
from inspector.analysis.doctor.flow.turns import NEEDS_THE_GRAPH, alike, recurrence, turn_to
from inspector.analysis.doctor.rule import FlowRule
from inspector.analysis.finding import Finding
from inspector.codec.channels import FORMAT_WITH_OWN_SENDS, NOT_NODES, SENDS, target_of
from inspector.history.namespaces import without_ids
from inspector.history.snapshot import Snapshot
from inspector.history.task import names_its_channel
from inspector.history.thread import Thread
from inspector.support.errors import listing
from inspector.support.keys import Key

_TEXT_COMPARED = 1000
_ALIKE = 0.6


class Drop(NamedTuple):
    key: Key
    lost: list[str]
    # Why it is likely or certain to be a fault, or why it may not be.
    reason: str
    is_fault: bool
    is_inferred: bool


class DroppedTask(FlowRule):
    name = "dropped-task"
    severity = "warning"
    shown_by = "history"
    suspicions = ("edit",)
    leads_to = ("unanswered-tool-call", "unfilled-join")
    fix = (
        "Edit and go on in one call, with invoke(Command(update=...), config), which keeps what is due. To run it now, "
        "use invoke(Command(goto=...), config)."
    )

    def check(self, context: RuleContext) -> Iterator[Finding]:
        thread, edits = context.thread, context.suspects("edit")
        # An edit on a branch that was left behind cost nothing.
        kept = {id_ for ns in {key.ns for key in edits} for id_ in thread.trees[ns].lineage(thread.trees[ns].head)}
        drops = filter(None, (_drop(context, key) for key in edits if key.checkpoint_id in kept))
        for group in alike(drops, lambda drop: (without_ids(drop.key.ns), *drop.lost, drop.is_fault)):
            key, lost, reason, is_fault, is_inferred = group[0]
            message = (
                f"{listing(lost)} {'was' if len(lost) == 1 else 'were'} due, and after the update_state at "
                f"{context.at(key)} no longer {'is' if len(lost) == 1 else 'are'}. {reason}"
                f"{recurrence(context, (drop.key for drop in group))}"
            )
            path, cause = tuple(thread.step(key).changed[:1]), f"{without_ids(key.ns)} {lost} {reason}"
            severity = self.grade(is_fault)
            yield self.finding(context, key, message, path, severity=severity, cause=cause, is_inferred=is_inferred)


def _drop(context: RuleContext, key: Key) -> Drop | None:
    thread = context.thread
    step = thread.step(key)
    before, edit = step.parent, step.snapshot
    if before is None or edit.outline.source != "update" or edit.outline.problem:
        return None
    seen, seen_before = edit.outline.versions_seen, before.outline.versions_seen
    # The node that an edit is made as gains an entry, and as_node=END moves those of all that were due.
    named = {node for node in seen.keys() - NOT_NODES if seen[node] != seen_before.get(node)}
    is_a_fork = thread.children(before.outline.key)[0] != key
    named.update(task.name for task in before.scheduled if task.finished and not is_a_fork)
    due, now = {*before.next}, {*edit.next}
    named.update(
        row.channel
        for t in before.tasks
        if t.kind == "edit"
        for row in t.rows
        if row.channel in due and names_its_channel(row)
    )
    lost = sorted(due - now - named - _restored(thread, key))
    if not lost or now - due or named - due:
        return None
    sources = _sources(thread, before, lost)
    shape = context.shapes.at(before.outline.key)
    if shape and any(shape.routers and node in shape.routers for node in sources) and not named:
        return None
    if named or now or len(sources) > 1:
        return Drop(key, lost, "An edit is made as one node, and drops the tasks beside that node's own.", False, False)
    if not sources:
        return Drop(key, lost, "That may have been meant.", False, True)
    ((source, is_a_jump),) = sources.items()
    if shape and shape.fixed_targets(source) & {*lost}:
        return None
    jumped = f"'{source}' had chosen it with Command(goto=...), and an edit runs only the edges again."
    # An edit that is made as a node that has run before shows only where a recent release files its rows.
    is_filed = before.outline.format_version >= FORMAT_WITH_OWN_SENDS and any(t.kind == "edit" for t in before.tasks)
    may_be_its_own = any(node in seen_before for node in lost) and not is_filed
    if not may_be_its_own and (is_a_jump or (shape and not shape.may_route(source))):
        return Drop(key, lost, jumped, True, False)
    if not may_be_its_own and _only_rewords(thread, before.outline.key, key):
        return Drop(key, lost, f"The edit only reworded text, so most likely {jumped}", True, True)
    doubt = f"Either {jumped[:-1]}, or its conditional edge now chose END.{f' {NEEDS_THE_GRAPH}' * (shape is None)}"
    return Drop(key, lost, doubt, False, True)


def _restored(thread: Thread, key: Key) -> set[str]:
    """The nodes that a further edit, or a Command, made due again."""
    found: set[str] = set()
    at: Key | None = key
    while at:
        snapshot = thread.snapshot(at)
        for row in (row for task in snapshot.tasks if task.kind == "input" for row in task.rows):
            found.add((row.value.text_field("node") if row.channel == SENDS else target_of(row.channel)) or "")
        found.update(snapshot.next)
        if snapshot.next:
            break
        at = next((child for child in thread.children(at) if thread.outline(child).source in ("update", "fork")), None)
    return found


def _sources(thread: Thread, before: Snapshot, lost: list[str]) -> dict[str, bool]:
    """The nodes that had made these due, and whether that is known to have been a Command, as before format 3."""
    step = next((step for at in turn_to(thread, before.outline.key) if (step := thread.step(at)).tasks), None)
    return {
        task.name: ":__self__:" in row.channel
        for task in (step.tasks if step else ())
        for row in task.rows
        if (row.value.text_field("node") if row.channel == SENDS else target_of(row.channel)) in lost
    }


def _only_rewords(thread: Thread, before: Key, after: Key) -> bool:
    """A router goes by flags, numbers and labels, so it hardly changes its mind over a text that was corrected."""
    changes = list(diff_fields(thread.state(before).values, thread.state(after).values))
    for change in changes:
        old, new = (value and value.text_start(_TEXT_COMPARED) for value in (change.before, change.after))
        if not old or not new or old.endswith(new) or new.endswith(old):  # such as "valid" and "invalid"
            return False
        if SequenceMatcher(None, old, new, autojunk=False).ratio() < _ALIKE:
            return False
    return bool(changes)

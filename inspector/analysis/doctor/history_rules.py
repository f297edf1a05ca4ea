"""Findings about the shape of a thread's history: broken delta chains, missing checkpoints and ignored answers."""

from collections.abc import Iterator

from inspector.analysis.doctor.context import RuleContext
from inspector.analysis.finding import Finding
from inspector.codec.value import Value
from inspector.history.rebuild import agree
from inspector.history.thread import Thread
from inspector.store.advice import Advice
from inspector.store.usage import Orphans
from inspector.support.cancel import stop_if_cancelled
from inspector.support.keys import Key
from inspector.support.units import count


def broken_delta_chains(context: RuleContext, layout: Advice) -> Iterator[Finding]:
    thread = context.thread
    head = thread.head()
    branch = [thread.key(head.ns, checkpoint_id) for checkpoint_id in thread.trees[head.ns].lineage(head.checkpoint_id)]
    first, reported = branch[-1], set()
    for key in reversed(branch):
        stop_if_cancelled()
        for name, inference in thread.state(key).inferred.items():
            # An old step that is incomplete does no harm, unless LangGraph made a snapshot from it.
            if inference.check == "incomplete" and (key == head or inference.loss_is_stored) and name not in reported:
                reported.add(name)
                gap = f"before {context.at(first)}" if thread.link(first).parent_id else "on the way"
                yield context.finding(
                    "broken-delta-chain", "error", key,
                    f"The DeltaChannel '{name}' is rebuilt from earlier rows, and those {gap} are gone or unreadable. "
                    "LangGraph carries on without what they held, and raises no error.",
                    layout.broken_chain,
                    (name,),
                )  # fmt: skip
    yield from _missing_delta_writes(context, branch, reported, layout)


def _missing_delta_writes(
    context: RuleContext, branch: list[Key], reported: set[str], layout: Advice
) -> Iterator[Finding]:
    """Pruning may also delete write rows alone. The metadata counts the updates that they should hold."""
    thread, head = context.thread, branch[0]
    counters = thread.metadata(head).fields.get("counters_since_delta_snapshot")
    for name in set(thread.delta_channels(thread.outline(head))) - reported if counters else ():
        assert counters is not None
        updates = next((part.primitive for part in counters.fields[name].items), 0) if name in counters.fields else 0
        sources = list(thread.delta_sources(head, name))
        found = len(sources) - any(name in thread.outline(key).sizes for key in branch[1:])
        if isinstance(updates, int) and found < updates:
            yield context.finding(
                "broken-delta-chain", "error", head,
                f"The DeltaChannel '{name}' has had {count(updates, 'update')} since its last snapshot, "
                "and the database holds "
                f"{count(found, 'write row')} for them. LangGraph carries on without the rest, and raises no error.",
                layout.broken_chain,
                (name,),
            )  # fmt: skip


def missing_checkpoints(
    thread_id: str, thread: Thread | None, orphans: list[Orphans], layout: Advice
) -> Iterator[Finding]:
    """Writes that are older than every checkpoint were more likely left by pruning."""
    tree_of = (thread.trees.get(entry.ns) if thread else None for entry in orphans)
    pruned = [entry for entry, tree in zip(orphans, tree_of, strict=True) if tree and entry.checkpoint_id < tree.ids[0]]
    lost = [entry for entry in orphans if entry not in pruned] if len(pruned) < len(orphans) else []
    first = min(lost or pruned, key=lambda entry: entry.checkpoint_id)
    key = Key(thread_id, first.ns, first.checkpoint_id)
    rows = count(sum(entry.rows for entry in lost or pruned), "write row")
    what = f"{rows} started from {count(len(lost or pruned), 'checkpoint')}"
    if lost:
        message = (
            f"{what} that the database does not hold, the first being {first.checkpoint_id}. Tasks ran, but "
            "the checkpoint was "
            "never saved, or was deleted since. A value that cannot be serialized does this, and leaves no error."
        )
        fix = "See the application's log for the error. Keep clients and other live objects out of the state."
        yield Finding("missing-checkpoint", "error", message, fix, thread_id, key)
    else:
        message = f"{what} older than any that the database holds, so pruning probably left them."
        yield Finding("missing-checkpoint", "info", message, layout.orphaned_writes, thread_id, key, cause="pruned")


def ignored_resumes(context: RuleContext) -> Iterator[Finding]:
    thread = context.thread
    for key in thread.oldest_first():
        children = thread.children(key)
        if len(children) < 2 or sum(thread.outline(child).source == "loop" for child in children) < 2:
            continue
        tasks = thread.snapshot(key).tasks
        used = list(_answers_used(thread, key))
        given = [answer for task in tasks if task.kind == "input" for answer in task.answers]
        if not used or any(agree(answer, old) for answer in given for old in used):
            continue
        if given:
            happened = f"was resumed again with {context.quote(given[0])}, but LangGraph used"
        else:  # an answer given by interrupt id leaves no row of its own
            happened = "was run again. If that was to give a new answer, no row records it: LangGraph used"
        yield context.finding(
            "ignored-resume", "error" if given else "warning", key,
            f"The interrupt after {context.at(key)} had been answered, and {happened} the old answer, "
            f"{context.quote(used[-1])}.",
            "Replay first with invoke(None, old_config), so that the node asks again, and then resume on "
            "the new branch.",
        )  # fmt: skip


def _answers_used(thread: Thread, key: Key) -> Iterator[Value]:
    yield from (answer for task in thread.snapshot(key).tasks if task.kind != "input" for answer in task.answers)
    for run in thread.runs.get((key.ns, key.checkpoint_id), ()):
        for checkpoint_id in run.checkpoint_ids:
            yield from _answers_used(thread, thread.key(run.ns, checkpoint_id))

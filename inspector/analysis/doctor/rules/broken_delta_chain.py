"""A DeltaChannel whose earlier rows are gone."""

from collections.abc import Iterator
from itertools import chain

from inspector.analysis.doctor.clues import Clues
from inspector.analysis.doctor.context import RuleContext
from inspector.analysis.doctor.rule import Rule
from inspector.analysis.finding import Finding
from inspector.support.cancel import stop_if_cancelled
from inspector.support.keys import Key
from inspector.support.units import count


class BrokenDeltaChain(Rule):
    name = "broken-delta-chain"
    severity = "error"
    rests_on_absence = True
    fix = "{advice.broken_chain}"

    def screen(self, clues: Clues) -> bool:
        return clues.has_delta_channels

    def check(self, context: RuleContext) -> Iterator[Finding]:
        thread, head = context.thread, context.thread.head()
        branch = [thread.key(head.ns, id_) for id_ in thread.trees[head.ns].lineage(head.checkpoint_id)]
        fix, reported = self.fix.format(advice=context.advice), set()
        for key, name, message in chain(_missing_rows(context, branch), _missing_writes(context, branch)):
            if name not in reported:
                reported.add(name)
                yield self.finding(context, key, message, (name,), fix=fix)


def _missing_rows(context: RuleContext, branch: list[Key]) -> Iterator[tuple[Key, str, str]]:
    thread, head, first = context.thread, branch[0], branch[-1]
    for key in reversed(branch):
        stop_if_cancelled()
        for name, inference in thread.state(key).inferred.items():
            # An old step that is incomplete does no harm, unless LangGraph made a snapshot from it.
            if inference.check == "incomplete" and (key == head or inference.loss_is_stored):
                gap = f"before {context.at(first)}" if thread.link(first).parent_id else "on the way"
                message = (
                    f"The DeltaChannel '{name}' is rebuilt from earlier rows, and those {gap} are gone or unreadable. "
                    "LangGraph carries on without what they held, and raises no error."
                )
                yield key, name, message


def _missing_writes(context: RuleContext, branch: list[Key]) -> Iterator[tuple[Key, str, str]]:
    """Pruning may also delete write rows alone. The metadata counts the updates that they should hold."""
    thread, head = context.thread, branch[0]
    counters = thread.metadata(head).fields.get("counters_since_delta_snapshot")
    if not counters:
        return
    for name in sorted(set(thread.delta_channels(thread.outline(head)))):
        updates = next((part.primitive for part in counters.fields[name].items), 0) if name in counters.fields else 0
        seed = next((key for key in branch[1:] if name in thread.outline(key).sizes), None)
        if context.is_recorded and seed and thread.parent(seed) is None and thread.link(seed).parent_id:
            continue  # the recording began here, with a whole value that the program's own counters know nothing of
        if seed and thread.outline(seed).source == "update":
            continue  # LangGraph goes on counting from before the snapshot that update_state took
        sources = list(thread.delta_sources(head, name))
        found = len(sources) - (seed is not None)
        if isinstance(updates, int) and found < updates:
            message = (
                f"The DeltaChannel '{name}' has had {count(updates, 'update')} since its last snapshot, and the "
                f"database holds {count(found, 'write row')} for them. LangGraph carries on without the rest, and "
                "raises no error."
            )
            yield head, name, message

"""Two runs on one thread at once. Each goes on from the checkpoint that it loaded, and the last to save wins."""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, pairwise, takewhile

from inspector.analysis.doctor.clues import Clues
from inspector.analysis.doctor.context import RuleContext
from inspector.analysis.doctor.flow.turns import alike, recurrence
from inspector.analysis.doctor.rule import Rule
from inspector.analysis.finding import Finding
from inspector.history.namespaces import caller_of, without_ids
from inspector.history.summary import input_preview
from inspector.history.thread import Thread
from inspector.support.cancel import stop_if_cancelled
from inspector.support.keys import Key
from inspector.support.times import time_of_id

# Two runs that were each saved only on exit may have overlapped if they ended this close together.
_CLOSE_SECONDS = 60
_SUBGRAPH_FIX = "A subgraph with checkpointer=True has one memory for all calls. Leave that out, or call it in turn."


@dataclass
class Span:
    """The checkpoints that one invocation saved."""

    first: Key
    last: Key
    start: float
    end: float
    # It was saved only on exit, and nothing says when it began.
    is_undated: bool


class OverlappingRuns(Rule):
    name = "overlapping-runs"
    severity = "error"
    shown_by = "history"
    leads_to = ("unanswered-tool-call", "ignored-resume")
    fix = (
        "Run one invocation at a time for each thread_id, with a lock or a queue. On a LangGraph server, set "
        "multitask_strategy. Then send the lost input again."
    )

    def screen(self, clues: Clues) -> bool:
        return clues.may_have_forks

    def check(self, context: RuleContext) -> Iterator[Finding]:
        thread = context.thread
        # A namespace with a task's id in it is that one task's.
        shared = [ns for ns, tree in thread.trees.items() if not caller_of(ns)[1] and len(tree.leaves) > 1]
        losses = (loss for ns in shared for loss in _losses(thread, ns, _spans(context, ns)))
        for group in alike(losses, lambda loss: (without_ids(loss[0].first.ns), _is_in_doubt(*loss))):
            is_in_doubt = _is_in_doubt(*group[0])
            for number, (lost, kept) in enumerate(group[:3]):
                ours, theirs = (_described(context, span) for span in (lost, kept))
                if is_in_doubt:
                    message = (
                        f"Two runs that were saved only on exit went on from the same point, and the thread lacks the "
                        f"one that ended at {context.at(lost.last)}. Either they ran at once, or it is a fork."
                    )
                else:
                    rest = "All" if lost.first == _parting(thread, lost, kept) else "The rest"
                    message = (
                        f"Two runs were going at once: {ours}, and {theirs}. The thread went on from the second. "
                        f"{rest} of the first, up to {context.at(lost.last)}, is on a branch that no later turn sees."
                    )
                message += "" if number else recurrence(context, (each.first for each, _ in group))
                fix, severity = _SUBGRAPH_FIX if lost.first.ns else None, self.grade(not is_in_doubt)
                yield self.finding(context, lost.last, message, fix=fix, severity=severity, is_inferred=is_in_doubt)


def _is_in_doubt(lost: Span, kept: Span) -> bool:
    return lost.is_undated or kept.is_undated


def _spans(context: RuleContext, ns: str) -> list[Span]:
    thread, tree = context.thread, context.thread.trees[ns]
    began = {run.last_checkpoint_id: run.started_at for run in context.shapes.invocations.get(ns, ())}
    spans: list[Span] = []
    ending_at: dict[str | None, Span] = {}
    for checkpoint_id in tree.ids:
        stop_if_cancelled()
        key, made_at = thread.key(ns, checkpoint_id), time_of_id(checkpoint_id)
        outline, parent = thread.outline(key), thread.parent(key)
        if made_at is None or outline.step is None:
            continue
        before = thread.outline(parent) if parent else None
        steps = outline.step - (before.step or 0) if before else 1 if outline.parent_id else outline.step + 2
        goes_on = before and before.source in ("input", "loop") and outline.source == "loop" and steps == 1
        span = ending_at.pop(outline.parent_id, None) if goes_on and not thread.was_resumed(key) else None
        if span is None:
            spans.append(span := Span(key, key, made_at, made_at, outline.source == "loop" and steps > 1))
        span.last, span.end, ending_at[checkpoint_id] = key, made_at, span
    for earlier, span in pairwise([*spans[:1], *spans]):
        is_sibling = thread.link(earlier.first).parent_id == thread.link(span.first).parent_id
        if span.last.checkpoint_id in began:
            span.start, span.is_undated = min(span.start, began[span.last.checkpoint_id]), False
        elif thread.link(span.first).parent_id is None and thread.outline(span.first).step == -1 and ns == thread.top:
            span.start = spans[0].start  # it found the thread empty
        elif span.is_undated and is_sibling and span.end - earlier.end < _CLOSE_SECONDS:
            span.start = earlier.start
    return sorted(spans, key=lambda span: span.start)


def _losses(thread: Thread, ns: str, spans: list[Span]) -> Iterator[tuple[Span, Span]]:
    """Each run that was lost, with the one that the thread went on from."""
    tree = thread.trees[ns]
    for together in _overlapping(spans):
        place = bisect_left(tree.ids, together[0].start, key=lambda id_: time_of_id(id_) or 0)
        head = tree.ids[place - 1] if place else ""
        # A run that was asked for at an older checkpoint than the newest is a fork.
        runs = [
            span
            for span in together
            if (thread.link(span.first).parent_id or "") >= head and not _is_a_fork(thread, span)
        ]
        if len(runs) > 1:
            kept, oldest = max(runs, key=lambda span: span.end), min(span.first for span in runs)
            branch = set(takewhile(oldest.checkpoint_id.__le__, tree.lineage(kept.last.checkpoint_id)))
            yield from ((span, kept) for span in runs if span.last.checkpoint_id not in branch)


def _overlapping(spans: list[Span]) -> Iterator[list[Span]]:
    together, end = spans[:1], spans[0].end if spans else 0
    for span in islice(spans, 1, None):
        if span.start > end:
            yield together
            together = []
        together.append(span)
        end = max(end, span.end)
    yield from [together] if together else []


def _is_a_fork(thread: Thread, span: Span) -> bool:
    parent = thread.parent(span.first)
    if thread.outline(span.first).source in ("fork", "update"):
        return True
    if parent is None or thread.outline(parent).source not in ("fork", "update"):
        return False
    origin = thread.parent(parent)
    return origin is not None and len(thread.children(origin)) > 1


def _parting(thread: Thread, lost: Span, kept: Span) -> Key:
    """The first of a run's checkpoints that the other's branch lacks."""
    tree, first = thread.trees[lost.first.ns], lost.first.checkpoint_id
    shared = set(takewhile(first.__le__, tree.lineage(kept.last.checkpoint_id)))
    own = takewhile(lambda id_: id_ >= first and id_ not in shared, tree.lineage(lost.last.checkpoint_id))
    return thread.key(lost.first.ns, min(own, default=first))


def _described(context: RuleContext, span: Span) -> str:
    thread = context.thread
    if thread.outline(span.first).source != "input":
        return f"one that {'ended' if span.first == span.last else 'went on'} at {thread.step_name(span.first)}"
    given = input_preview(thread.checkpoint(span.first))
    return f"one with the input {context.quote(given)}" if given else f"one from {thread.step_name(span.first)}"

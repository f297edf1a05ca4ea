"""A stretch of the past beside the run that repeated it, step by step and at every depth."""

from collections.abc import Iterator
from itertools import islice

from inspector.analysis.diff.values import Change
from inspector.codec.value import Built, Items, Value
from inspector.history.namespaces import Run, without_ids
from inspector.history.task import UNKNOWN_NAME, Task, readable_error
from inspector.history.thread import Thread
from inspector.inprocess.protocol import Ended
from inspector.replay.rerun.divergence import Divergence, request_changes
from inspector.replay.rerun.stretches import Stretch
from inspector.replay.rerun.values import Differ
from inspector.replay.trail import runs_of
from inspector.support.errors import listing
from inspector.support.keys import Key

_MOST_CHANGES = 50


class Comparison:
    def __init__(self, past: Thread, new: Thread, stretch: Stretch, forks: list[Key], differ: Differ) -> None:
        """`forks` is the new run's copy of the stretch's trail."""
        self._past, self._new, self._stretch, self._differ = past, new, stretch, differ
        self._starts = {old.ns: (old, fork) for old, fork in zip(stretch.trail, forks, strict=False)}
        self.chain = chain_from(new, forks[0], new.head())

    def first_divergence(self, ended: Ended, is_recorded: bool) -> Divergence | None:
        keys, calls = self._stretch.keys, ended.calls
        if found := next(self._along(keys, self.chain), None):
            return found
        place = min(len(keys), len(self.chain)) - 1
        old, new = keys[place], self.chain[place]
        is_at_the_end = place == len(keys) - 1
        errors = [task.error for task in self._past.snapshot(old).tasks if task.error]
        if mismatch := calls.mismatch:
            # Once a bug is fixed there are calls that were never made, and a node that waits has stored none.
            if mismatch.before is None and is_at_the_end and (errors or not is_recorded):
                return None
            return call_divergence(old, ended, is_recorded)
        if ended.error:
            kind = ended.error.partition(":")[0]
            if any(readable_error(error).replace("(", ":").partition(":")[0].endswith(kind) for error in errors):
                return None
            return error_divergence(self._new, new, old, ended.error)
        if is_at_the_end and errors:
            return None
        return self._other_ending(old, new, is_at_the_end) or self._left_out(ended, is_recorded)

    def _along(self, olds: list[Key], news: list[Key]) -> Iterator[Divergence]:
        """The first of each is the same state."""
        past, pairs = self._past, list(zip(olds, news, strict=False))
        for place, (old, new) in enumerate(pairs):
            if place:
                ran = listing(list(dict.fromkeys(past.step(old).ran)))
                if changes := list(islice(self._state_changes(pairs[place - 1], old, new), _MOST_CHANGES)):
                    yield Divergence("changed-state", old, f"After {ran}{_within(old)}, the state differs.", changes)
                were, are = _next(past, old), _next(self._new, new)
                if were != are and UNKNOWN_NAME not in were and not past.snapshot(old).status_inferred:
                    summary = f"After {ran}{_within(old)}, it went to {_nodes(were)}, and now goes to {_nodes(are)}."
                    yield Divergence("changed-route", old, summary)
            if old != self._stretch.keys[-1] or self._stretch.was_stopped:
                yield from self._inside(old, new)

    def _inside(self, old: Key, new: Key) -> Iterator[Divergence]:
        """A subgraph that only one side has was inside a tool, or is a change that the state has to show."""
        if (old.ns, old.checkpoint_id) not in self._past.runs:
            return
        twins = {task.label: task for task in self._new.snapshot(new).scheduled}
        for task in self._past.snapshot(old).scheduled:
            theirs = runs_of(self._new, new, twins[task.label]) if task.label in twins else []
            for run, again in zip(runs_of(self._past, old, task), theirs, strict=False):
                start, fork = self._starts.get(run.ns, (None, None))
                if not (start and start.checkpoint_id in run.checkpoint_ids):
                    start = fork = None
                olds, news = _chain(self._past, run, start), _chain(self._new, again, fork)
                if not self._stretch.resumes and _next(self._past, olds[0]) == _next(self._new, news[0]):
                    yield from self._along(olds, news)

    def _state_changes(self, before: tuple[Key, Key], old: Key, new: Key) -> Iterator[Change]:
        """A DeltaChannel's value would be inferred, so what the step wrote to it is compared."""
        sides = (self._past, before[0], old), (self._new, before[1], new)
        deltas = {name for thread, _, key in sides for name in thread.delta_channels(thread.outline(key))}
        states = []
        for thread, start, key in sides:
            stored = thread.checkpoint(key).body.channels
            state = {name: stored[name] for name in thread.outline(key).state_channels if name not in deltas}
            rows = [row for task in thread.snapshot(start).scheduled for row in task.rows if row.channel in deltas]
            states.append(state | {name: _joined([r.value for r in rows if r.channel == name]) for name in deltas})
        # LangGraph saves an empty value for a field with a reducer that nothing has written.
        unwritten = states[1].keys() - states[0].keys() - self._new.outline(new).versions.keys()
        return self._differ.fields(states[0], {name: each for name, each in states[1].items() if name not in unwritten})

    def _other_ending(self, old: Key, new: Key, is_at_the_end: bool) -> Divergence | None:
        asked, asks = _waiting(self._past, old), _waiting(self._new, new)
        if added := [label for label in asks if label not in asked]:
            return Divergence("changed-question", old, f"{listing(added)} now stops to ask a question.")
        if not is_at_the_end:
            due = _next(self._past, old)
            if len(self._new.snapshot(new).scheduled) > sum(t.finished for t in self._new.snapshot(new).scheduled):
                summary = f"It went on to {_nodes(due)}, and now stops: that node is gone, or has a breakpoint."
                return Divergence("changed-route", old, summary)
            return Divergence("changed-route", old, f"It went on after {_nodes(due)}, and now stops there.")
        for label, questions in asked.items() if self._stretch.was_stopped else ():
            if label not in asks:
                return Divergence("changed-question", old, f"'{label}' waited for an answer, and now does not ask.")
            if changes := list(self._differ.values(_joined(questions), _joined(asks[label]), ("question",))):
                return Divergence("changed-question", old, f"'{label}' asks another question.", changes)
        return None

    def _left_out(self, ended: Ended, is_recorded: bool) -> Divergence | None:
        start, calls = self._stretch.trail[-1], ended.calls
        if calls.unasked:
            return Divergence("changed-question", start, f"{listing(calls.unasked)} no longer asks its question.")
        # A message that a node makes by itself looks like a call's result.
        if calls.unmade and is_recorded:
            names = listing(list(dict.fromkeys(calls.unmade)))
            return Divergence("changed-request", start, f"It no longer calls {names}.")
        return None


def chain_from(thread: Thread, start: Key, end: Key) -> list[Key]:
    chain = []
    for checkpoint_id in thread.trees[end.ns].lineage(end.checkpoint_id):
        chain.append(thread.key(end.ns, checkpoint_id))
        if checkpoint_id == start.checkpoint_id:
            break
    return chain[::-1]


def call_divergence(key: Key, ended: Ended, is_recorded: bool) -> Divergence:
    call = ended.calls.mismatch
    assert call is not None
    if call.before is not None:
        return Divergence("changed-request", key, call.why, request_changes(call.before, call.after), call)
    if is_recorded:
        return Divergence("changed-request", key, call.why, call=call)
    why = f"{call.why} The call is new, or its result was never put in a message."
    return Divergence("unknown-call", key, why, call=call)


def error_divergence(new: Thread, at: Key, past_key: Key, error: str, verb: str = "now raises") -> Divergence:
    failed = [task for task in new.snapshot(at).scheduled if task.error and not task.error.startswith("CancelledError")]
    raiser = f"'{failed[0].name}'" if failed else "The run"
    if failed and failed[0].finished:
        raiser = f"The edge from {raiser}"
    said = " ".join(error.split())
    return Divergence("new-error", past_key, f"{raiser} {verb} {said[:400].rstrip('.')}{'…' if said[400:] else '.'}")


def _chain(thread: Thread, run: Run, start: Key | None) -> list[Key]:
    """From its last start: a node that is tried again starts its subgraph again."""
    keys = [thread.key(run.ns, each) for each in run.checkpoint_ids]
    starts = (key for key in reversed(keys) if thread.outline(key).source != "loop")
    return chain_from(thread, start or next(starts, keys[0]), keys[-1])


def _next(thread: Thread, key: Key) -> list[str]:
    return sorted(thread.snapshot(key).next)


def _waiting(thread: Thread, key: Key) -> dict[str, list[Value]]:
    tasks: list[Task] = thread.snapshot(key).scheduled
    return {task.label: task.questions for task in tasks if task.outcome == "interrupted"}


def _joined(values: list[Value]) -> Value:
    return values[0] if len(values) == 1 else Built(Items(values))


def _within(key: Key) -> str:
    return f", in '{without_ids(key.ns)}'" if key.ns else ""


def _nodes(names: list[str]) -> str:
    counted = [name if names.count(name) == 1 else f"{name} ×{names.count(name):,}" for name in dict.fromkeys(names)]
    return listing(counted) or "the end"

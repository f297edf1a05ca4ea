"""A write that looks meant to clear a channel, and that its reducer made nothing of."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from inspector.analysis.doctor.clues import Anomaly
from inspector.analysis.doctor.context import RuleContext
from inspector.analysis.doctor.conversation.places import declared_channel
from inspector.analysis.doctor.rule import Position, Rule
from inspector.analysis.finding import Finding, Severity
from inspector.codec.channels import START
from inspector.codec.messages import is_transcript
from inspector.codec.value import Fields, Items, Scalar, Value
from inspector.history.namespaces import without_ids
from inspector.history.task import Task
from inspector.history.thread import Thread
from inspector.support.cancel import stop_if_cancelled
from inspector.support.keys import Key
from inspector.support.units import count

_WORDS = re.compile(r"[A-Z]?[a-z]+|[A-Z]+")
_CLEARING = frozenset({"reset", "clear", "cleanup", "wipe", "flush", "forget", "purge", "discard", "restart"})
# What a node that clears the state may call it, beside the channel's own name.
_STATE = frozenset(
    {"state", "all", "node", "step", "turn", "memory", "history", "context", "session", "buffer", "old", "results"}
)
_LONGEST_EMPTY = 40
_MESSAGES_FIX = "To empty it, write [RemoveMessage(id=REMOVE_ALL_MESSAGES)], or Overwrite([])."


class _Attempt(NamedTuple):
    key: Key
    task: Task
    written: Value
    kept: Value


class IneffectiveWrite(Rule):
    name = "ineffective-write"
    severity = "warning"
    fix = "A reducer merges each write into what is there. To replace that, write Overwrite({empty})."
    once_per_channel = True
    is_inferred = True
    shown_by = "show"

    def __init__(self) -> None:
        self._seen_adding: set[tuple[str, str, str]] | None = None

    def on_empty_write(self, at: Position, channel: str, value: Value) -> None:
        if not _is_empty(value):
            key = at.key
            mark = without_ids(key.ns), channel
            if known := self.noted(at, mark):
                known.evidence.append(key)
            else:
                self.note(at, mark, key, (channel,), [key])

    def explain(self, context: RuleContext, anomaly: Anomaly) -> Finding | None:
        thread, channel = context.thread, str(anomaly.path[0])
        by_writer: dict[str, list[_Attempt]] = {}
        for key in anomaly.evidence:
            if key in thread and (attempt := _attempt_at(thread, key, channel)):
                by_writer.setdefault(attempt.task.name, []).append(attempt)
        for attempts in sorted(by_writer.values(), key=lambda each: not _says_it_clears(each[0].task, channel)):
            is_meant = _says_it_clears(attempts[0].task, channel)
            if is_meant or (_may_be_meant(attempts) and not self._ever_adds(context, attempts[0], channel)):
                return self._worded(context, attempts, channel, is_meant)
        return None

    def _ever_adds(self, context: RuleContext, attempt: _Attempt, channel: str) -> bool:
        """In this thread, or in one of the newest."""
        if attempt.task.kind in ("edit", "input"):
            return False
        if self._seen_adding is None:
            self._seen_adding = {each for thread in context.newest_threads() for each in _contributions(thread)}
        wanted = without_ids(attempt.key.ns), attempt.task.name, channel
        if wanted not in self._seen_adding:
            self._seen_adding.update(context.once(_own_contributions))
        return wanted in self._seen_adding

    def _worded(self, context: RuleContext, attempts: list[_Attempt], channel: str, is_meant: bool) -> Finding:
        (key, task, written, kept), last = attempts[0], attempts[-1]
        declared = declared_channel(context, key, channel)
        who = {START: "the input", "edit": "update_state", "input": "a Command"}.get(
            task.name, f"the node '{task.name}'"
        )
        reducer = f"its reducer, {context.say(declared.reducer)}," if declared and declared.reducer else "its reducer"
        message = (
            f"At {context.at(key)}, {who} wrote {context.quote(written)} to '{channel}', and {reducer} kept "
            f"{_amount(context, kept)}."
        )
        if len(attempts) > 1:
            message += f" That happened {len(attempts):,} times, and the last left {_amount(context, last.kept)}."
        message += (
            " It looks meant to clear it."
            if is_meant
            else " It never writes anything else there, so it may be meant to clear it."
        )
        # The usual reducers are only assumed of a DeltaChannel, until a snapshot confirms one.
        inference = context.thread.state(key).inferred.get(channel)
        is_seen = inference is None or inference.check == "confirmed"
        empty = "[]" if isinstance(kept.shape, Items) else "{}" if kept.fields else '""' if kept.is_text else "0"
        fix = self.fix.format(empty=empty) if not is_transcript(kept) else _MESSAGES_FIX
        severity: Severity = "warning" if is_meant and is_seen else "info"
        return self.finding(
            context,
            key,
            message,
            (channel,),
            fix=fix,
            severity=severity,
            is_inferred=not (declared and is_meant and is_seen),
            cause=f"{without_ids(key.ns)} {task.name} {channel} {severity}",
        )


def _is_empty(value: Value) -> bool:
    if value.size > _LONGEST_EMPTY:
        return False
    shape = value.shape
    return not (value.items or value.fields or value.primitive) and isinstance(shape, Scalar | Items | Fields)


def _amount(context: RuleContext, value: Value) -> str:
    if value.has_parts:
        return count(len(value.items), "item") if value.items else count(len(value.fields), "key")
    return context.quote(value, 40)


def _attempt_at(thread: Thread, key: Key, channel: str) -> _Attempt | None:
    """Tasks that run side by side to gather something may well find nothing."""
    stop_if_cancelled()
    step = thread.step(key)
    is_an_edit = step.outline.source == "update" and step.parent
    tasks = [task for task in step.parent.tasks if task.kind == "edit"] if is_an_edit and step.parent else step.tasks
    writes = [(task, row.value) for task in tasks for row in task.rows if row.channel == channel]
    kept = thread.state(key).values.get(channel)
    if len(writes) != 1 or writes[0][0].kind == "send" or kept is None or not _is_empty(writes[0][1]):
        return None
    return _Attempt(key, *writes[0], kept)


def _says_it_clears(task: Task, channel: str) -> bool:
    """By its name, or by writing nothing else. `reset_password` is not about the state."""
    writes_only_that = all(_is_empty(row.value) for row in task.updates)
    if task.kind in ("edit", "input"):
        return writes_only_that
    words = {word.lower() for word in _WORDS.findall(re.sub("(?i)clean[_ -]up", "cleanup", task.name))}
    about = {word.lower() for word in _WORDS.findall(channel)} | _STATE
    rest = words - _CLEARING
    return rest != words and (writes_only_that or not rest or not about.isdisjoint(rest))


def _may_be_meant(attempts: list[_Attempt]) -> bool:
    """Zero and None are a node's everyday ways of adding nothing."""
    _, task, written, _ = attempts[0]
    if task.kind in ("edit", "input"):
        return True
    if len(attempts) < 2 or written.is_null:
        return False
    if task.name == START:  # unless the input only sets the graph going
        return not all(_is_empty(row.value) for row in task.updates)
    return not isinstance(written.primitive, int | float)


def _own_contributions(context: RuleContext) -> set[tuple[str, str, str]]:
    return set(_contributions(context.thread))


def _contributions(thread: Thread) -> Iterator[tuple[str, str, str]]:
    """A graph, a node and a channel, for each write that is not empty."""
    for key in thread.oldest_first():
        stop_if_cancelled()
        for task in thread.snapshot(key).tasks:
            yield from (
                (without_ids(key.ns), task.name, row.channel) for row in task.updates if not _is_empty(row.value)
            )

"""The value behind an error that names no node: one that the schema refused, or that could not be serialized."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from inspector.analysis.doctor.context import RuleContext
from inspector.analysis.doctor.flow.turns import turn_to
from inspector.codec.channels import is_bookkeeping
from inspector.codec.value import Value
from inspector.history.ending import Ending
from inspector.store.recorded import NOT_RECORDED
from inspector.support.cancel import stop_if_cancelled
from inspector.support.keys import Key
from inspector.support.paths import Path, format_path
from inspector.support.times import time_of_id

INVALID_FIX = (
    "Make that value fit the schema. LangGraph checks it as the next node starts, and not when it is returned."
)
_UNSERIALIZABLE_FIX = "Keep it out of the state: pass it in the runtime context, or give its field an UntrackedValue."
# pydantic puts each field's place on a line of its own.
_REFUSED = re.compile(r"\d+ validation errors? for .+\n(\S.*)\n")
_UNSERIALIZABLE = re.compile(
    r"Type is not \w+ serializable: (\S+)|exceeds 64-bit|Dict key must|Recursion limit reached"
)


class Culprit(NamedTuple):
    path: Path
    # With a leading space.
    sentence: str
    fix: str


def refused_value(context: RuleContext, key: Key, error: str) -> Culprit | None:
    """`key` is the checkpoint whose state was refused."""
    found = _REFUSED.search(error[:2000])
    return refused_at(context, key, tuple(found[1].split("."))) if found else None


def refused_at(context: RuleContext, key: Key, place: Path) -> Culprit | None:
    """pydantic's place also names the members of unions, so it is followed as far as the state goes."""
    thread = context.thread
    value = thread.state(key).values.get(str(place[0])) if place else None
    if value is None:
        missing = f" The state has no '{context.say(str(place[0]))}'." if len(place) == 1 else ""
        return Culprit(place, missing, "Give that field a value in the input, or a default.") if missing else None
    path: Path = (str(place[0]),)
    for part in map(str, place[1:]):
        if part.isdecimal() and len(part) < 10 and int(part) < len(value.items):
            value, path = value.items[int(part)], (*path, int(part))
        elif part in value.fields:
            value, path = value.fields[part], (*path, part)
    sentence = f" {context.say(format_path(path))} is {context.quote(value, 80)}"
    if written := next((at for at in turn_to(thread, key) if path[0] in thread.step(at).changed), None):
        sentence += f", and {context.writers(written, str(path[0]))} wrote '{path[0]}' at {thread.step_name(written)}"
    return Culprit(path, f"{sentence}.", INVALID_FIX)


def unserializable_value(context: RuleContext, ending: Ending) -> Culprit | None:
    """Where the program's saver gave up, the recorder stored a placeholder."""
    raised = ending.raised
    found = raised and raised.type.endswith(("TypeError", "EncodeError")) and _UNSERIALIZABLE.search(raised.message)
    if not found:
        return None
    first = None
    for who, key, path, kind in _placeholders(context, ending):
        sentence = f" The value is {context.say(format_path(path))} ({context.say(kind)}), {who} {context.at(key)}."
        culprit = Culprit(path, sentence, _UNSERIALIZABLE_FIX)
        if not found[1] or kind.rpartition(".")[2] == found[1].rpartition(".")[2]:
            return culprit
        first = first or culprit  # the error may name the object that holds it
    return first


def _placeholders(context: RuleContext, ending: Ending) -> Iterator[tuple[str, Key, Path, str]]:
    thread, invocation = context.thread, ending.invocation
    for key in thread.oldest_first():
        stop_if_cancelled()
        made_at = time_of_id(key.checkpoint_id) or 0
        if made_at > (invocation.ended_at or made_at):
            return
        if made_at < invocation.started_at and key.checkpoint_id != invocation.from_checkpoint_id:
            continue
        stored = thread.checkpoint(key).body.channels
        values = [("in the state at", name, value) for name, value in stored.items() if not is_bookkeeping(name)]
        for task in thread.snapshot(key).tasks:
            who = "given in the input at" if task.name == "__start__" else f"returned by '{task.label}' after"
            values += [(who, row.channel, row.value) for row in task.rows]
        for who, channel, value in values:
            if NOT_RECORDED.encode() in value.stored:
                yield from ((who, key, *each) for each in _placeholders_in(value, (channel,)))


def _placeholders_in(value: Value, path: Path) -> Iterator[tuple[Path, str]]:
    if value.is_text:
        if (text := value.text_start(300) or "").startswith(NOT_RECORDED):
            yield path, text.removeprefix(NOT_RECORDED).removesuffix(">")
        return
    parts: list[tuple[str | int, Value]] = [*enumerate(value.items), *value.fields.items()]
    for part, inner in parts:
        yield from _placeholders_in(inner, (*path, part))

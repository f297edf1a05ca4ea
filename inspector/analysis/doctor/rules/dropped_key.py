"""A key that no channel took: in an input, in a Command's update or, in a recording, in what a node returned."""

from collections.abc import Iterator
from typing import NamedTuple

from inspector.analysis.doctor.clues import Clues
from inspector.analysis.doctor.context import RuleContext
from inspector.analysis.doctor.flow.inputs import MANAGED, is_empty
from inspector.analysis.doctor.flow.shapes import GraphShape
from inspector.analysis.doctor.flow.turns import alike, caller_of_run, recurrence
from inspector.analysis.doctor.rule import FlowRule
from inspector.analysis.finding import Finding
from inspector.codec.channels import START, is_bookkeeping
from inspector.codec.sends import argument_of
from inspector.codec.value import Fields, Items, Value
from inspector.history.namespaces import without_ids
from inspector.history.outline import sends_of
from inspector.store.recorded import Attempt
from inspector.support.cancel import stop_if_cancelled
from inspector.support.errors import did_you_mean
from inspector.support.keys import Key

_INPUT, _COMMAND = "the input", "a Command's update"
_NOTHING = (Items([]), Fields({}))
_READ_BY_A_ROUTER = "Its conditional edge is still shown the key, which may be all that it is for."


class Drop(NamedTuple):
    key: Key
    giver: str
    name: str
    # Why it may be the design.
    doubt: str = ""


class DroppedKey(FlowRule):
    name = "dropped-key"
    severity = "warning"
    shown_by = "show"
    suspicions = ("input", "update")
    leads_to = ("node-loop",)
    fix = "Add it to the state's schema, or correct its name. LangGraph ignores a key that the schema lacks."

    def screen(self, clues: Clues) -> bool:
        return clues.has_dropped_keys or (bool(clues.suspects) and super().screen(clues))

    def check(self, context: RuleContext) -> Iterator[Finding]:
        drops = [drop for key in context.suspects("input") for drop in _of_input(context, key)]
        drops += [*_of_commands(context), *_of_attempts(context)]
        drops.sort(key=lambda drop: drop.key.checkpoint_id)
        for group in alike(drops, lambda drop: (without_ids(drop.key.ns), drop.giver, drop.name)):
            key, giver, name, doubt = group[0]
            shape, outline = context.shapes.at(key), context.thread.outline(context.thread.head(key.ns))
            channels = {*(shape.channels if shape else ()), *outline.versions}
            message = f"At {context.at(key)}, {giver} had the key '{context.say(name)}', which no channel took."
            fix = None
            if name in channels:
                message += " The state has it, and the input schema does not."
                fix = "Add it to the graph's input_schema, or leave it out of the input."
            else:
                message += did_you_mean(name, sorted(each for each in channels if not is_bookkeeping(each)))
            message += f"{doubt and ' '}{doubt}{recurrence(context, (drop.key for drop in group))}"
            severity, cause = self.grade(not doubt), f"{without_ids(key.ns)} {giver} {name} {doubt}"
            yield self.finding(context, key, message, (name,), fix=fix, severity=severity, cause=cause)


def _of_input(context: RuleContext, key: Key) -> Iterator[Drop]:
    """`key` is the step that applied it."""
    thread = context.thread
    step = thread.step(key)
    if step.parent is None or START not in step.ran or step.spans_steps or "__root__" in step.outline.versions:
        return
    before, now = step.parent.outline, step.outline.versions
    given, state = thread.checkpoint(before.key).body.channels.get(START), thread.state(key).values
    if given is None:
        return
    taken = {row.channel for task in step.tasks for row in task.rows}
    taken.update(name for name in given.fields if now.get(name) != before.versions.get(name))
    strays = {
        name: value
        for name, value in given.fields.items()
        if name not in taken and _matters(name) and not value.is_null and value.shape not in _NOTHING
        # As when a run's result is given as the next input.
        and not (name in state and state[name].same_bytes(value))
    }  # fmt: skip
    shape = context.shapes.at(key)
    if shape:  # an untracked channel leaves no row
        strays = {name: v for name, v in strays.items() if _kind_of(shape, name) != "UntrackedValue"}
    doubt = _READ_BY_A_ROUTER if shape and START in (shape.routers or ()) else ""
    if given.shape.type_name:  # an object has every field of its class, given or not
        strays = {name: value for name, value in strays.items() if not is_empty(value) and not key.ns}
    if not key.ns:
        yield from (Drop(before.key, _INPUT, name, doubt) for name in strays)
    elif (caller := caller_of_run(context, key)) and caller[1]:
        outer = thread.outline(caller[0])
        is_whole_state = given.fields.keys() >= {*outer.state_channels}
        for name, value in strays.items():
            if is_empty(value) or (is_whole_state and isinstance(value.primitive, int)):  # such as RemainingSteps
                continue
            if name not in outer.versions:
                yield Drop(before.key, _INPUT, name, doubt)
            elif taken.isdisjoint(given.fields):
                yield Drop(before.key, _INPUT, name, "The subgraph took none of its input, which may be the design.")


def _of_commands(context: RuleContext) -> Iterator[Drop]:
    thread = context.thread
    for key in thread.oldest_first() if "update" in context.clues.suspects else ():
        stop_if_cancelled()
        written = [row for task in thread.snapshot(key).tasks if task.kind == "input" for row in task.updates]
        later = [thread.outline(child) for child in thread.children(key)] if written else []
        shape = context.shapes.at(key) if written else None
        if shape or (later and all(each.source == "loop" and not each.problem for each in later)):
            known = {*(shape.channels if shape else ())}.union(*(each.versions for each in later))
            names = (row.channel for row in written if row.channel not in known and not is_empty(row.value))
            yield from (Drop(key, _COMMAND, name) for name in dict.fromkeys(names))


def _of_attempts(context: RuleContext) -> Iterator[Drop]:
    thread, recording = context.thread, context.recording
    if recording is None or not context.clues.has_dropped_keys:
        return
    invocations = {each.invocation_id: each for runs in context.shapes.invocations.values() for each in runs}
    # The channels of the subgraphs that each task called. To return their whole state is usual.
    inner: dict[str, set[str]] = {}
    for invocation in invocations.values():
        if shape := context.shapes.of_invocation(invocation):
            for part in invocation.checkpoint_ns.split("|"):
                inner.setdefault(part.rpartition(":")[2], set()).update(shape.channels)
    for attempt in recording.attempts(thread.id).rows:
        stop_if_cancelled()
        start = thread.key(attempt.checkpoint_ns, attempt.checkpoint_id)
        made = thread.key(attempt.checkpoint_ns, attempt.next_checkpoint_id or "")
        key = made if made in thread else start
        if attempt.dropped_keys_value is None or key not in thread or attempt.invocation_id not in invocations:
            continue
        # An input whose checkpoint was saved has been judged by its values.
        if attempt.node == START and (start in thread or attempt.checkpoint_ns):
            continue
        shape = context.shapes.of_invocation(invocations[attempt.invocation_id])
        passed_on = {
            *inner.get(attempt.task_id, ()),
            *inner.get(attempt.node, ()),
            *_sent_keys(context, start, attempt),
        }
        giver = _INPUT if attempt.node == START else f"the result of the node '{attempt.node}'"
        doubt = _READ_BY_A_ROUTER if shape and attempt.node in (shape.routers or ()) else ""
        for item in recording.value(attempt.dropped_keys_value).items:
            is_a_channel = shape and item.text in shape.channels
            if item.text and _matters(item.text) and item.text not in passed_on and not is_a_channel:
                yield Drop(key, giver, item.text, doubt)


def _sent_keys(context: RuleContext, start: Key, attempt: Attempt) -> set[str]:
    return context.once(_keys_of_sends, start).get(attempt.node, set()) if start in context.thread else set()


def _keys_of_sends(context: RuleContext, start: Key) -> dict[str, set[str]]:
    """By node. One that returns what it was sent is not trying to store it."""
    found: dict[str, set[str]] = {}
    for send in sends_of(context.thread.checkpoint(start)):
        given: Value | None = argument_of(send)
        found.setdefault(send.text_field("node") or "", set()).update(given.fields if given else ())
    return found


def _matters(name: str) -> bool:
    return name not in MANAGED and not name.startswith("__")


def _kind_of(shape: GraphShape, name: str) -> object:
    channel = shape.channels.get(name)
    return channel.get("kind") if isinstance(channel, dict) else None

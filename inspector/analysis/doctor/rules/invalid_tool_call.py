"""A reply whose tool call did not parse, or was cut off, and that no later call made good."""

from collections.abc import Collection, Iterator
from operator import attrgetter
from typing import Literal

from msgspec import Struct

from inspector.analysis.doctor.clues import Anomaly
from inspector.analysis.doctor.context import RuleContext
from inspector.analysis.doctor.conversation.places import author, is_left_behind, is_still_due, message_at
from inspector.analysis.doctor.rule import Conversation, Position, Rule
from inspector.analysis.finding import Finding
from inspector.codec.broken_calls import Breakage
from inspector.codec.message_summary import Call, MessageSummary
from inspector.codec.messages import tool_calls

_CUT_OFF_FIX = "Raise the model's max_tokens, or have the tool take less at a time. "
_breakage_of = attrgetter("breakage")
# What followed: nothing made it good; it ran as it was; another tool worked in that run; or this one did, turns later.
_Sequel = Literal["nothing", "ran", "other tool", "much later", "retried"]


class _Broken(Struct, frozen=True):
    position: int
    breakage: Breakage
    # None if the provider dropped it.
    call: Call | None
    sequel: _Sequel
    # How many more of that tool's calls broke in the same run.
    repeats: int
    is_in_last_run: bool


class InvalidToolCall(Rule):
    name = "invalid-tool-call"
    severity = "warning"
    fix = (
        "tools_condition and create_agent look only at tool_calls, and end the run. Route back to the model when a "
        "reply has invalid_tool_calls or was cut off, with an error ToolMessage for each call."
    )
    leads_to = ("unanswered-tool-call", "suspect-message", "failed", "unfinished")

    def on_conversation(self, at: Position, conversation: Conversation, is_final: bool) -> None:
        messages = conversation.messages
        if not is_final or not any(map(_breakage_of, messages)):
            return
        for broken in _broken_calls(messages, conversation.run_starts):
            reply, call = messages[broken.position], broken.call
            mark = reply.id, reply.content, call and (call.name, call.id, repr(call.args))
            known, (key, path) = self.noted(at, mark), at.arrival(conversation, broken.position)
            # A subgraph and its parent both hold the reply. The one wrote it, and the other saw what came of it.
            if known and (known.evidence.sequel == "retried" or broken.sequel == "nothing" or key.ns):
                broken = broken if broken.sequel == "retried" else known.evidence
            if known and known.key.checkpoint_id < key.checkpoint_id:
                key, path = known.key, known.path
            self.note(at, mark, key, path, broken)

    def explain(self, context: RuleContext, anomaly: Anomaly) -> Finding | None:
        key, broken = anomaly.key, anomaly.evidence
        if broken.sequel == "retried" or is_left_behind(context, key):
            return None
        if broken.is_in_last_run and not broken.repeats and is_still_due(context, key):
            return None
        breakage, call = broken.breakage, broken.call
        to = f" to '{context.say(call.name)}'" if call and call.name not in ("", "?") else ""
        stop = f" (stop reason {context.say(breakage.stop)})" if breakage.stop else ""
        what = {
            "unparsed": f"was cut off inside a call{to}{stop}"
            if breakage.is_cut_off
            else f"has a call{to} that did not parse",
            "partial": f"was cut off at its call{to}{stop}",
            "dropped": f"was cut off inside a tool call{stop}"
            if breakage.is_cut_off
            else f"lacks a tool call that the provider found malformed{stop}",
        }[breakage.kind]
        message = f"The reply that {author(context, key, str(anomaly.path[0]))} added at {context.at(key)} {what}."
        if call and call.args is not None:
            message += f" Its arguments are {context.quote(call.args)}{_parsers_word(context, anomaly)}."
        if broken.repeats:
            message += f" {broken.repeats:,} more in that run broke too."
        message += {
            "nothing": " It was never retried with success, so that work was not done.",
            "ran": " The tool ran with them, and they may be incomplete.",
            "other tool": " It was not retried, but another tool then worked, perhaps in its place.",
            "much later": " The tool did work several turns later, perhaps for the same request.",
        }[broken.sequel]
        return self.finding(
            context,
            key,
            message + context.started_by(key),
            anomaly.path,
            fix=_CUT_OFF_FIX * breakage.is_cut_off
            + (self.fix if broken.sequel != "ran" else "Check the stop reason before running a tool."),
            severity="warning" if broken.sequel == "nothing" else "info",
            is_inferred=broken.sequel != "nothing" or breakage.kind == "partial",
            shown_by="value",
        )


def _parsers_word(context: RuleContext, anomaly: Anomaly) -> str:
    reply = message_at(context.thread, anomaly.key, anomaly.path)
    errors = [call.value.text_field("error") for call in (tool_calls(reply) if reply else ())]
    # LangChain's own repeats the arguments, and ends with the parser's message.
    said = next(filter(None, errors), "").partition("\nFor troubleshooting")[0].strip().rpartition("Received ")[2]
    return f" ({' '.join(context.say(said, 120).split())})" if said else ""


def _broken_calls(messages: list[MessageSummary], run_starts: Collection[int]) -> Iterator[_Broken]:
    """The first of each tool in each run. One pass backwards knows, at each reply, what came after it."""
    run = 0
    failed: dict[str | None, bool] = {}
    # The nearest later run in which each tool was called and did not fail, and in which any reply was sound.
    worked: dict[str, int] = {}
    any_worked = replied = -2
    found: dict[tuple[int, str], _Broken] = {}
    retried: list[_Broken] = []
    for position in reversed(range(len(messages))):
        message = messages[position]
        breakage = message.breakage
        if message.role == "tool":
            failed[message.answers] = message.failed
        for place in (breakage.places or (None,)) if breakage else ():
            assert breakage is not None
            call = None if place is None else message.calls[place]
            name = call.name if call and call.name != "?" else ""
            sequel: _Sequel = "nothing"
            if worked.get(name, -2) >= run - 1 or (not name and (any_worked >= run - 1 or replied == run)):
                sequel = "retried"
            elif call and failed.get(call.id) is False and breakage.kind == "partial":
                sequel = "ran"
            elif any_worked == run:
                sequel = "other tool"
            elif name in worked:
                sequel = "much later"
            later = None if sequel == "retried" else found.get((run, name))
            broken = _Broken(position, breakage, call, sequel, later.repeats + 1 if later else 0, run == 0)
            if sequel == "retried":
                retried.append(broken)
            else:
                found[run, name] = broken
        for place, call in enumerate(message.calls):
            if not (breakage and place in breakage.places) and not failed.get(call.id):
                worked[call.name] = any_worked = run
        if message.role == "ai" and not breakage:
            replied = run
        # What a node says in the user's role, to ask the model again, starts no run.
        if position in run_starts or (message.role == "human" and not run_starts):
            run += 1
    yield from (*reversed(found.values()), *retried)

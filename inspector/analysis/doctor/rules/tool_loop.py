"""Tool calls that get nowhere within one run: the same ones again, or different ones with the same answer."""

from operator import attrgetter

from inspector.analysis.doctor.clues import Anomaly, Clues
from inspector.analysis.doctor.context import RuleContext
from inspector.analysis.doctor.conversation.answers import is_rephrased
from inspector.analysis.doctor.conversation.places import author, message_at
from inspector.analysis.doctor.conversation.repeated_calls import Loop, loops_in
from inspector.analysis.doctor.conversation.stale_calls import FEWEST, Stale, stale_calls
from inspector.analysis.doctor.rule import Conversation, Position, Rule
from inspector.analysis.finding import Finding, Severity
from inspector.codec.content_blocks import content_text
from inspector.support.keys import Key

_MOST_CALLS_NAMED = 4
# From this many on, the same answer is no longer bad luck.
_MANY = 5
# Far more than is shown, so that a secret is masked before it is cut.
_ANSWER_READ = 100_000
_calls_of = attrgetter("calls")


class ToolLoop(Rule):
    name = "tool-loop"
    severity = "warning"
    shown_by = "calls"
    fix = (
        "Read its results: the model is probably not getting what it needs. Make the tool say what to try instead, "
        "or cap the calls, as ToolCallLimitMiddleware does."
    )

    def on_conversation(self, at: Position, conversation: Conversation, is_final: bool) -> None:
        messages, starts = conversation.messages, conversation.run_starts
        if len(messages) < FEWEST or len([*filter(_calls_of, messages)]) < FEWEST:
            return
        # Where each tool was repeated as it was, which says more than that its answers were alike.
        repeated: dict[str, set[int]] = {}
        for loop in loops_in(messages, starts, is_final):
            if loop.answers != "news" or loop.is_open:
                calls = loop.cycle or [loop.call]
                self._keep(
                    at, frozenset((call.name, repr(call.args)) for call in calls), conversation, loop.position, loop
                )
                for call in calls if loop.is_open or not is_final or loop.times >= _MANY else ():
                    repeated.setdefault(call.name, set()).add(loop.position)
        for stale in stale_calls(messages, starts, is_final):
            name = stale.calls[0].name
            if _severity(stale, stale.end in ("open", "cut")) and repeated.get(name, set()).isdisjoint(stale.positions):
                self._keep(at, (name, stale.gist), conversation, stale.answer, stale)

    def _keep(self, at: Position, mark: object, conversation: Conversation, position: int, loop: Loop | Stale) -> None:
        """The longest, and of two as long the earlier: a subgraph's parent shows its loop too, but not its nodes."""
        known, (key, path) = self.noted(at, mark), at.arrival(conversation, position)
        was, now = (known.evidence.is_open, known.evidence.times) if known else (False, 0), (loop.is_open, loop.times)
        if was < now or (known and was == now and key.checkpoint_id < known.key.checkpoint_id):
            self.note(at, mark, key, path, loop)

    def explain(self, context: RuleContext, anomaly: Anomaly) -> Finding | None:
        key, loop = anomaly.key, anomaly.evidence
        if isinstance(loop, Stale):
            return self._of_stale(context, anomaly, loop)
        call, times, cycle = loop.call, loop.times, loop.cycle
        if loop.answers == "news" and not _has_stopped(context, key):
            return None
        caller = author(context, key, str(anomaly.path[0]))
        if cycle:
            calls = ", then ".join(map(context.call, cycle[:_MOST_CALLS_NAMED]))
            message = (
                f"The same {len(cycle)} calls were made {times} times over within one run, with the same arguments: "
                f"{calls}{', …' * (len(cycle) > _MOST_CALLS_NAMED)}. The third round starts at "
                f"{context.at(key)}, by {caller}."
            )
        else:
            message = (
                f"'{call.name}' was called {times} times in a row within one run, with the same arguments: "
                f"{context.quote(call.args)}. The third call is at {context.at(key)}, by {caller}."
            )
        if loop.answers == "same":
            return self.finding(context, key, message, anomaly.path)
        message += (
            " The answers differ, so it may be paging."
            if loop.answers == "news"
            else " The answer then changed, so it may have been waiting for something."
        )
        return self.finding(context, key, message, anomaly.path, severity="info", is_inferred=True)

    def _of_stale(self, context: RuleContext, anomaly: Anomaly, stale: Stale) -> Finding | None:
        key, calls = anomaly.key, stale.calls
        was_stopped = stale.end == "cut" or (stale.is_open and _has_stopped(context, key))
        if (severity := _severity(stale, was_stopped)) is None:
            return None
        answer = message_at(context.thread, key, anomaly.path)
        said = " ".join(context.say(content_text(answer, _ANSWER_READ)).split()) if answer else ""
        ending = ", until the run stopped" if was_stopped else ", before it got another" * (stale.end == "answered")
        message = (
            f"'{context.say(calls[0].name)}' was called {stale.times:,} times within one run with changing "
            f"arguments, from {context.quote(calls[0].args, 100)} to {context.quote(calls[-1].args, 100)}, and got the "
            f"same answer each time{ending}. The first is at {context.at(key)}, from "
            f"{author(context, key, str(anomaly.path[0]))}: {said or '(no text)'}"
        )
        return self.finding(context, key, message, anomaly.path, severity=severity, is_inferred=True)


def _has_stopped(context: RuleContext, key: Key) -> bool:
    """As against waiting for an answer, or ending on a tool's result by design."""
    thread = context.thread
    return thread.snapshot(thread.head(key.ns)).status in ("unfinished", "failed") and context.status != "interrupted"


def _severity(stale: Stale, was_stopped: bool) -> Severity | None:
    """Going through a list of things may get one answer for them all. A model that is stuck words one thing anew."""
    is_many = stale.times >= _MANY
    if stale.tone == "done":
        return "info" if was_stopped and is_many else None
    if stale.end == "answered":
        return "info" if is_many and stale.tone in ("error", "content") else None
    if stale.tone == "error":
        return "warning" if was_stopped or stale.times > FEWEST else "info"
    if was_stopped:
        return "warning" if is_many else "info" if stale.tone != "value" else None
    if stale.times == FEWEST:
        return None
    if is_rephrased(stale.calls):
        return "warning" if is_many and stale.tone != "value" else "info"
    return "info" if is_many and stale.tone != "value" else None


def open_loops(clues: Clues) -> list[Key]:
    """Where each loop shows that was still going when its conversation ended. Paging is not to be broken off."""
    noted = (each for each in clues.anomalies.values() if each.rule == ToolLoop.name and each.evidence.is_open)
    return [each.key for each in noted if _is_stuck(each.evidence)]


def _is_stuck(loop: Loop | Stale) -> bool:
    return _severity(loop, was_stopped=True) == "warning" if isinstance(loop, Stale) else loop.answers == "same"

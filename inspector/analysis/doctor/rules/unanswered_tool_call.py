"""A tool call with no result, or a result with no call."""

from inspector.analysis.doctor.clues import Anomaly
from inspector.analysis.doctor.context import RuleContext
from inspector.analysis.doctor.conversation.places import author
from inspector.analysis.doctor.rule import Conversation, Position, Rule
from inspector.analysis.finding import Finding
from inspector.codec.message_summary import Call, MessageSummary
from inspector.support.keys import Key
from inspector.support.paths import Path

_UNCALLED_FIX = "Remove a call and its results together when trimming, and give each result the id of its call."
_CUT_FIX = (
    "Remove a call and its results together: start what is kept at a user's message, as "
    "trim_messages(start_on='human') does."
)


class UnansweredToolCall(Rule):
    name = "unanswered-tool-call"
    severity = "error"
    fix = "Add a ToolMessage for every call before the next turn, also when a run is cancelled or a call is rejected."
    leads_to = ("failed",)

    def __init__(self) -> None:
        # Where each result on this branch was first without its call, if that was the doing of an edit.
        self._cut_off: dict[str | None, tuple[Key, Path]] = {}

    def on_rewritten(self, at: Position, earlier: Conversation, later: Conversation) -> None:
        kept = {call.id for message in later.messages for call in message.calls}
        orphans = [
            (index, each.answers)
            for index, each in enumerate(later.messages)
            if each.answers and each.answers not in kept
        ]
        had = {call.id for message in earlier.messages for call in message.calls} if orphans else set()
        self._cut_off.update((id_, (at.key, (later.channel, index))) for index, id_ in orphans if id_ in had)

    def on_conversation(self, at: Position, conversation: Conversation, is_final: bool) -> None:
        for kind, index, call in _unpaired(conversation.messages, is_final):
            if not self.noted(at, (kind, call.id)):
                cut = self._cut_off.get(call.id) if kind == "result" else None
                if cut and cut[0][:2] == at.key[:2]:
                    self.note(at, (kind, call.id), *cut, call, "cut")
                else:
                    self.note(at, (kind, call.id), *at.arrival(conversation, index), call, kind)

    def on_branch(self, at: Position) -> None:
        if self._cut_off:
            self._cut_off = {}

    def explain(self, context: RuleContext, anomaly: Anomaly) -> Finding:
        key, call = anomaly.key, anomaly.evidence
        if anomaly.kind == "call":
            message = (
                f"The call to '{call.name}' ({call.id}) at {context.at(key)} has no result before the conversation "
                "goes on. Most model providers refuse such a history."
            )
            return self.finding(context, key, message, anomaly.path)
        if anomaly.kind == "cut":
            message = (
                f"At {context.at(key)}, {author(context, key, str(anomaly.path[0]))} removed the call {call.id} "
                "but kept its result: no message before it makes that call. Most providers refuse such a history."
            )
            return self.finding(context, key, message, anomaly.path, fix=_CUT_FIX)
        message = (
            f"The tool result added at {context.at(key)} answers the call {call.id}, which no message before it "
            "makes. Most model providers refuse such a history."
        )
        return self.finding(context, key, message, anomaly.path, fix=_UNCALLED_FIX)


def _unpaired(messages: list[MessageSummary], is_final: bool) -> list[tuple[str, int, Call]]:
    """Each "call" or "result" that lacks the other, with its index. A list that is not final may yet be mended."""
    found: list[tuple[str, int, Call]] = []
    waiting: dict[str | None, tuple[str, int, Call]] = {}
    passed_over: list[tuple[str, int, Call]] = []
    called: set[str | None] = set()
    for index, message in enumerate(messages):
        if message.role == "tool":
            if message.answers in called:
                waiting.pop(message.answers, None)
            elif is_final and message.answers:
                found.append(("result", index, Call("", None, message.answers)))
            continue
        if waiting:
            passed_over += waiting.values()
            waiting = {}
        if passed_over and message.role == "ai":  # a model has now been shown the gap
            # It took one that did not parse, as create_agent answers those in the prompt.
            found += (entry for entry in passed_over if not messages[entry[1]].breakage)
            passed_over = []
        if message.calls:
            waiting = {call.id: ("call", index, call) for call in message.calls if call.id}
            called.update(waiting)
    return found + passed_over if is_final else found

"""A tool call with no result, or a result with no call."""

from inspector.analysis.doctor.clues import Anomaly
from inspector.analysis.doctor.context import RuleContext
from inspector.analysis.doctor.rule import Conversation, Position, Rule
from inspector.analysis.finding import Finding
from inspector.codec.message_summary import Call, MessageSummary

_UNCALLED_FIX = "Remove a call and its results together when trimming, and give each result the id of its call."


class UnansweredToolCall(Rule):
    name = "unanswered-tool-call"
    severity = "error"
    fix = "Add a ToolMessage for every call before the next turn, also when a run is cancelled or a call is rejected."

    def on_conversation(self, at: Position, conversation: Conversation, is_final: bool) -> None:
        for kind, index, call in _unpaired(conversation.messages, is_final):
            if not self.noted(at, (kind, call.id)):
                self.note(at, (kind, call.id), *at.arrival(conversation, index), call, kind)

    def explain(self, context: RuleContext, anomaly: Anomaly) -> Finding:
        key, call = anomaly.key, anomaly.evidence
        if anomaly.kind == "call":
            message = (
                f"The call to '{call.name}' ({call.id}) at {context.at(key)} has no result before the conversation "
                "goes on. Most model providers refuse such a history."
            )
            return self.finding(context, key, message, anomaly.path)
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
            found += passed_over
            passed_over = []
        if message.calls:
            waiting = {call.id: ("call", index, call) for call in message.calls if call.id}
            called.update(waiting)
    return found + passed_over if is_final else found

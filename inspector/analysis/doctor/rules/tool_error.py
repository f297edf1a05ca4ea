"""A tool whose last result in a conversation is an error."""

from collections.abc import Iterable
from operator import attrgetter

from msgspec import Struct

from inspector.analysis.doctor.clues import Anomaly
from inspector.analysis.doctor.context import RuleContext
from inspector.analysis.doctor.rule import Conversation, Position, Rule
from inspector.analysis.finding import Finding
from inspector.codec.content_blocks import content_text
from inspector.codec.message_summary import Call, MessageSummary

# Far more than is shown, so that a secret is masked before it is cut.
_ERROR_READ = 100_000


class _Errors(Struct, frozen=True):
    """A tool's errors in a row: the last one's position and call, and how many."""

    position: int
    call: Call
    times: int


class ToolError(Rule):
    name = "tool-error"
    severity = "info"
    fix = (
        "The model was given the error and the run went on, so check what it answered. If the arguments are wrong, "
        "make the tool's description or its error say what it takes."
    )

    def on_conversation(self, at: Position, conversation: Conversation, is_final: bool) -> None:
        if not is_final or not any(map(_has_failed, conversation.messages)):
            return
        for errors in _last_errors(conversation.messages):
            known = self.noted(at, errors.call.id)
            if known is None or known.evidence.times < errors.times:
                self.note(at, errors.call.id, *at.arrival(conversation, errors.position), errors)

    def explain(self, context: RuleContext, anomaly: Anomaly) -> Finding:
        key, call, times = anomaly.key, anomaly.evidence.call, anomaly.evidence.times
        channel, index = context.thread.state(key).values.get(str(anomaly.path[0])), int(anomaly.path[1])
        said = content_text(channel.items[index], _ERROR_READ) if channel and index < len(channel.items) else ""
        how_often = "an error" if times == 1 else f"an error {times} times in a row"
        message = (
            f"'{call.name}' returned {how_often}, and no later call to it succeeded. At {context.at(key)}, "
            f"{context.call(call)} got: {' '.join(context.say(said, 300).split()) or '(no text)'}"
        )
        return self.finding(context, key, message, anomaly.path, cause=call.name)


_has_failed = attrgetter("failed")


def _last_errors(messages: list[MessageSummary]) -> Iterable[_Errors]:
    called: dict[str | None, Call] = {}
    errors: dict[str, _Errors] = {}
    for position, message in enumerate(messages):
        if message.role != "tool":
            # One that did not parse never reached its tool, and has a rule of its own.
            broken = message.breakage.places if message.breakage else ()
            called.update((call.id, call) for at, call in enumerate(message.calls) if call.id and at not in broken)
        elif call := called.get(message.answers):
            earlier = errors.pop(call.name, None)
            if message.failed:
                errors[call.name] = _Errors(position, call, earlier.times + 1 if earlier else 1)
    return errors.values()

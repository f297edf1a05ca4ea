"""An input that repeats the messages which the checkpointer already has."""

from collections.abc import Iterable
from itertools import islice

from inspector.analysis.doctor.clues import Anomaly
from inspector.analysis.doctor.context import RuleContext
from inspector.analysis.doctor.rule import Conversation, Position, Rule
from inspector.analysis.finding import Finding
from inspector.codec.message_summary import MessageSummary
from inspector.support.units import count


class ResentHistory(Rule):
    name = "resent-history"
    severity = "warning"
    fix = "The checkpointer already has the history: send only the new message, or send the old ones with their ids."
    once_per_channel = True

    def on_messages(self, at: Position, conversation: Conversation, start: int) -> None:
        messages = conversation.messages
        if len(messages) > start + 1 and (repeated := _resent(islice(messages, start), messages[start:])):
            self.note(at, (at.key, conversation.channel), *at.arrival(conversation, start), repeated)

    def explain(self, context: RuleContext, anomaly: Anomaly) -> Finding | None:
        key, channel = anomaly.key, str(anomaly.path[0])
        if key.ns or context.writers(key, channel) not in ("the input", "'input'"):
            return None
        message = (
            f"The input applied at {context.at(key)} repeats {count(anomaly.evidence, 'earlier message')} under new "
            f"ids, so '{channel}' holds them twice and the model is sent both."
        )
        return self.finding(context, key, message, anomaly.path)


def _resent(earlier: Iterable[MessageSummary], added: list[MessageSummary]) -> int:
    """How many of the added messages repeat earlier ones in order, under other ids, if all but the new turn do."""
    spoken = [message for message in added if message.role != "system"]
    repeats = spoken[:-1] if len(spoken) > 1 else []
    remaining = iter(earlier)
    for message in repeats:
        same = next((old for old in remaining if (old.role, old.content) == (message.role, message.content)), None)
        if same is None or (same.id is not None and same.id == message.id):
            return 0
    return len(repeats)

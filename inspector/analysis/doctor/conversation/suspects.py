"""Which of the messages that a provider refused fits its complaint."""

from collections.abc import Sequence
from typing import NamedTuple

from inspector.analysis.doctor.conversation.refusals import Complaint, Refusal
from inspector.codec.message_summary import summary_of_item
from inspector.codec.messages import pair_role, tool_calls
from inspector.codec.value import Value

# Below this, a history is not what filled a model's context.
_SMALLEST_HISTORY = 1500
_THOUGHTS = ("thinking", "redacted_thinking", "reasoning", "reasoning_content")


class Suspect(NamedTuple):
    complaint: Complaint
    place: int
    # Follows the message's name in a sentence, if it is not too large.
    flaw: str
    # A model has replied since it was added, so some model took it.
    was_accepted: bool = False


def suspect_among(messages: Sequence[Value], refusal: Refusal) -> Suspect | None:
    if refusal.complaint == "too large":
        sizes = list(map(weight, messages))
        if sum(sizes) < _SMALLEST_HISTORY:
            return None
        return Suspect("too large", max(range(len(sizes)), key=lambda place: (sizes[place], place)), "")
    roles = [summary.role if (summary := summary_of_item(message)) else "" for message in messages]
    last_reply = max((place for place, role in enumerate(roles) if role == "ai"), default=-1)
    ranked: list[tuple[int, Suspect]] = []
    if refusal.complaint != "system":
        for place, message in enumerate(messages):
            if roles[place] and (emptiness := _emptiness(message, roles[place])):
                ranked.append((emptiness[0], Suspect("empty", place, emptiness[1], place < last_reply)))
    if refusal.complaint != "empty":
        begins = next((place for place, role in enumerate(roles) if role != "system"), len(roles))
        for place in (place for place, role in enumerate(roles) if role == "system" and place):
            flaw = "comes after the conversation has begun" if place > begins else "is not the first message"
            ranked.append((0 if place > begins else 4, Suspect("system", place, flaw, place < last_reply)))
    if refusal.complaint == "vague":
        ranked = [(rank, suspect) for rank, suspect in ranked if rank == 0 and not suspect.was_accepted]

    def order(entry: tuple[int, Suspect]) -> tuple[object, ...]:
        rank, suspect = entry
        return suspect.was_accepted, rank, abs(suspect.place - (refusal.place or 0))

    return min(ranked, key=order)[1] if ranked else None


def weight(message: Value) -> int:
    """The bytes of it that a model is sent, which leaves out a tool's artifact and a reply's metadata."""
    content = _content(message)
    return (content.size if content else 0) + sum(call.value.size for call in tool_calls(message))


def _content(message: Value) -> Value | None:
    return message.items[1] if pair_role(message) else message.fields.get("content")


def _emptiness(message: Value, role: str) -> tuple[int, str] | None:
    """How likely it is to be refused, from 0 for the likeliest, and in what way it is empty."""
    content, has_calls = _content(message), bool(tool_calls(message))
    blocks = [] if content is None or content.is_text else content.items
    blank = [_is_blank(block) for block in blocks]
    if content is None or _is_blank(content) or (not content.is_text and all(blank) and not content.fields):
        if not has_calls:
            return (2 if role == "tool" else 0), "is empty"
        return (1, "has a blank text") if blank or (content and content.text) else None
    if any(blank):
        return 1, "has a blank text block"
    if blocks and not has_calls and all(block.text_field("type") in _THOUGHTS for block in blocks):
        return 3, "has nothing but reasoning"
    return None


def _is_blank(block: Value) -> bool:
    text = block if block.is_text else block.fields.get("text") if block.text_field("type") in ("text", None) else None
    return text is not None and text.size < 1000 and text.is_text and not (text.text or "").strip()

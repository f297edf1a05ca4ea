"""A reply whose tool call did not parse or was cut off, in each provider's way of saying so."""

import re
from typing import Literal, NamedTuple

import msgspec

from inspector.codec.messages import ToolCall, tool_calls
from inspector.codec.value import Value

# OpenAI's two APIs, Anthropic, Bedrock and Google. Joining a stream's chunks may repeat the word.
_CUT_OFF = re.compile(
    r"(length|max_tokens|max_output_tokens|model_context_window_exceeded|model_length)\1*", re.IGNORECASE
)
_MALFORMED = re.compile(r"(malformed_function_call|malformed_tool_use|unexpected_tool_call)\1*", re.IGNORECASE)
# False only if a message's stored metadata has none of those.
may_name_a_bad_stop = re.compile(rb"length|max_tok|max_output|window_exc|malformed|MAX_TOK|MALFORMED|UNEXPECTED").search
_HOLDERS = ("response_metadata", "additional_kwargs", "incomplete_details", "messageStop")
_REASONS = ("finish_reason", "stop_reason", "stopReason", "finishReason", "done_reason", "reason")
_CALL_BLOCKS = ("tool_use", "function_call", "tool_call", "tool_call_chunk", "invalid_tool_call")


class Breakage(NamedTuple):
    # `partial` is a call that parsed, as LangChain and some providers close the JSON of one that was cut off.
    kind: Literal["unparsed", "partial", "dropped"]
    # The places of the calls among the message's. One that the provider dropped has none.
    places: tuple[int, ...]
    # The provider's own word, if it says that the reply was cut off or malformed.
    stop: str | None

    @property
    def is_cut_off(self) -> bool:
        return bool(self.stop and _CUT_OFF.fullmatch(self.stop))


def breakage_of(reply: Value) -> Breakage | None:
    calls, stop = tool_calls(reply), _bad_stop(reply, levels=2)
    if unparsed := tuple(place for place, call in enumerate(calls) if _is_unparsed(call)):
        return Breakage("unparsed", unparsed, stop)
    if stop is None:
        return None
    if _MALFORMED.fullmatch(stop):
        return None if calls else Breakage("dropped", (), stop)
    blocks = reply.fields["content"].items if "content" in reply.fields else []
    kinds = [block.text_field("type") for block in blocks]
    if calls:  # unless it went on to something else, the last one was being written
        is_past_its_calls = any(kind in _CALL_BLOCKS for kind in kinds) and kinds[-1] not in _CALL_BLOCKS
        return None if is_past_its_calls else Breakage("partial", (len(calls) - 1,), stop)
    return Breakage("dropped", (), stop) if kinds and kinds[-1] in _CALL_BLOCKS else None


def _bad_stop(holder: Value, levels: int) -> str | None:
    for name in _REASONS:
        word = (holder.text_field(name) or "")[:100].rpartition(".")[2]  # an enum's text starts with its class
        if _CUT_OFF.fullmatch(word) or _MALFORMED.fullmatch(word):
            return word
    inner = (_bad_stop(holder.fields[name], levels - 1) for name in _HOLDERS if levels and name in holder.fields)
    return next(filter(None, inner), None)


def _is_unparsed(call: ToolCall) -> bool:
    """A plain dict in OpenAI's form holds the arguments as text, which nobody has parsed yet."""
    if call.path[0] == "invalid_tool_calls":
        return True
    text = call.args.text if call.args and "function" in call.value.fields else None
    try:
        msgspec.json.decode(text or "{}", type=msgspec.Raw)
    except (ValueError, msgspec.DecodeError, RecursionError):
        return True
    return False

"""What a model's reply says of itself that decides its price."""

from msgspec import Struct

from inspector.codec.messages import usage_of
from inspector.codec.value import Value

# Above this a count is damage, and would overflow a sum in SQL.
_MOST_TOKENS = 2**40


class Billed(Struct, frozen=True, gc=False):
    model: str | None
    # All of the input: what was read from the provider's cache, or written to it, is part of this.
    input_tokens: int
    output_tokens: int
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    # The part of `cache_write_tokens` that is kept for an hour.
    cache_write_1h_tokens: int = 0
    provider: str | None = None
    service_tier: str | None = None


def model_of(message: Value) -> str | None:
    about = message.fields.get("response_metadata")
    return next(filter(None, map(about.text_field, ("model_name", "model", "model_id"))), None) if about else None


def billed_for(message: Value, model: str | None = None) -> Billed | None:
    """None if the reply reports no usage. `model` stands in where the reply names none."""
    usage = None if message.is_text else usage_of(message)
    if usage is None or not (0 <= usage.input_tokens < _MOST_TOKENS and 0 <= usage.output_tokens < _MOST_TOKENS):
        return None
    total, about = usage.input_tokens, message.fields.get("response_metadata")
    if details := _within(message, "usage_metadata", "input_token_details"):
        # langchain-openai puts the service tier before the name, and langchain-anthropic splits writes by lifetime.
        read = sum(_count(details, name) for name in details if name.endswith("cache_read"))
        written = sum(_count(details, name) for name in details if name.endswith("cache_creation"))
        hour = _count(details, "ephemeral_1h_input_tokens")
        written = max(written, hour + _count(details, "ephemeral_5m_input_tokens"))
    elif own := _within(message, "response_metadata", "usage"):
        read, written = _count(own, "cache_read_input_tokens"), _count(own, "cache_creation_input_tokens")
        hour = _count(_within(message, "response_metadata", "usage", "cache_creation"), "ephemeral_1h_input_tokens")
        if total == _count(own, "input_tokens"):  # Anthropic's own count leaves the cache out
            total += read + written
    else:
        read = _count(_within(message, "response_metadata", "token_usage", "prompt_tokens_details"), "cached_tokens")
        written = hour = 0
    if read + written > total:  # as some clients report it: beside the input, and not in it
        total += read + written
    return Billed(
        model_of(message) or model,
        total,
        usage.output_tokens,
        read,
        written,
        min(hour, written),
        about.text_field("model_provider") if about else None,
        about.text_field("service_tier") if about else None,
    )


def _within(value: Value, *names: str) -> dict[str, Value]:
    fields = value.fields
    for name in names:
        fields = fields[name].fields if name in fields else {}
    return fields


def _count(fields: dict[str, Value], name: str) -> int:
    found = fields[name].primitive if name in fields else None
    return found if type(found) is int and 0 < found < _MOST_TOKENS else 0

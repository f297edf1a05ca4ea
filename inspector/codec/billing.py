"""What a model's reply says of itself that decides its price."""

from msgspec import Struct
from msgspec.structs import replace

from inspector.codec.messages import usage_of
from inspector.codec.value import Value

# Above this a count is damage, and would overflow a sum in SQL.
MOST_TOKENS = 2**40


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
    if usage is None or not (0 <= usage.input_tokens < MOST_TOKENS and 0 <= usage.output_tokens < MOST_TOKENS):
        return None
    about = message.fields.get("response_metadata")
    provider, tier = (about.text_field(name) if about else None for name in ("model_provider", "service_tier"))
    plain = Billed(model_of(message) or model, usage.input_tokens, usage.output_tokens, 0, 0, 0, provider, tier)
    if details := _within(message, "usage_metadata", "input_token_details"):
        return with_details(plain, {name: _count(details, name) for name in details})
    if own := _within(message, "response_metadata", "usage") if not _within(message, "usage_metadata") else None:
        read, written = _count(own, "cache_read_input_tokens"), _count(own, "cache_creation_input_tokens")
        hour = _count(_within(message, "response_metadata", "usage", "cache_creation"), "ephemeral_1h_input_tokens")
        # Anthropic's own count leaves the cache out.
        return _with_cache(replace(plain, input_tokens=plain.input_tokens + read + written), read, written, hour)
    own = _within(message, "response_metadata", "token_usage", "prompt_tokens_details")
    return plain if _within(message, "usage_metadata") else _with_cache(plain, _count(own, "cached_tokens"), 0, 0)


def with_details(plain: Billed, details: dict[str, int]) -> Billed:
    """Given LangChain's `input_token_details`."""
    read = written = hour = brief = 0
    for name, tokens in details.items():
        # langchain-openai puts the service tier before the name, and langchain-anthropic splits writes by lifetime.
        if name.endswith("cache_read"):
            read += tokens
        elif name.endswith("cache_creation"):
            written += tokens
        elif name == "ephemeral_1h_input_tokens":
            hour = tokens
        elif name == "ephemeral_5m_input_tokens":
            brief = tokens
    return _with_cache(plain, read, max(written, hour + brief), hour) if read or written or hour or brief else plain


def _with_cache(plain: Billed, read: int, written: int, hour: int) -> Billed:
    total = plain.input_tokens
    if read + written > total:  # as some clients report it: beside the input, and not in it
        total += read + written
    tokens = total, plain.output_tokens, read, written, min(hour, written)
    return Billed(plain.model, *tokens, plain.provider, plain.service_tier)


def _within(value: Value, *names: str) -> dict[str, Value]:
    fields = value.fields
    for name in names:
        fields = fields[name].fields if name in fields else {}
    return fields


def _count(fields: dict[str, Value], name: str) -> int:
    found = fields[name].primitive if name in fields else None
    return found if type(found) is int and 0 < found < MOST_TOKENS else 0

"""LangChain's own messages in a write, decoded in one go, for a pass that counts every call in a database."""

from typing import Annotated, Literal

import msgspec
from msgspec import Raw, Struct
from msgspec.msgpack import Decoder, Ext

from inspector.codec.billing import MOST_TOKENS, Billed, with_details
from inspector.codec.msgpack import EXTENSION_HEADERS, LIST_HEADERS
from inspector.codec.value import DAMAGE

_Tokens = Annotated[int, msgspec.Meta(ge=0, lt=MOST_TOKENS)]
_PYDANTIC_CODES = (4, 5)


class _Usage(Struct, gc=False):
    input_tokens: _Tokens
    output_tokens: _Tokens
    input_token_details: dict[str, _Tokens] | None = None


class _About(Struct, gc=False, frozen=True):
    model_name: str | None = None
    model: str | None = None
    model_id: str | None = None
    model_provider: str | None = None
    service_tier: str | None = None


class _Call(Struct, gc=False):
    name: str
    id: str | None = None


class StoredMessage(Struct, gc=False):
    type: Literal["human", "ai", "tool", "system", "remove"]
    content: Raw
    id: str | None = None
    name: str | None = None
    tool_calls: tuple[_Call, ...] = ()
    invalid_tool_calls: tuple[_Call, ...] = ()
    tool_call_id: str | None = None
    status: str | None = None
    usage_metadata: _Usage | None = None
    response_metadata: _About = _About()

    @property
    def model(self) -> str | None:
        about = self.response_metadata
        return about.model_name or about.model or about.model_id or None

    def billed(self) -> Billed | None:
        """As `billed_for` gives it, except that None may also mean that the usage is only in the provider's words."""
        usage, about = self.usage_metadata, self.response_metadata
        if usage is None:
            return None
        tokens = usage.input_tokens, usage.output_tokens, 0, 0, 0
        plain = Billed(self.model, *tokens, about.model_provider, about.service_tier)
        return with_details(plain, usage.input_token_details) if usage.input_token_details else plain


class _Object(Struct, array_like=True, gc=False):
    module: Raw
    name: Raw
    fields: StoredMessage


_decode_items, _decode_object = Decoder(list[Ext]).decode, Decoder(_Object).decode


def stored_messages(data: bytes) -> list[StoredMessage] | None:
    """Of a msgpack value that is one message or a list of them. None for anything else."""
    if data[0] in EXTENSION_HEADERS:
        data = b"\x91" + data
    elif data[0] not in LIST_HEADERS:
        return None
    messages = []
    try:
        for item in _decode_items(data):
            if item.code not in _PYDANTIC_CODES:
                return None
            messages.append(_decode_object(item.data).fields)
    except (*DAMAGE, RecursionError):
        return None
    return messages

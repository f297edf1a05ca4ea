"""All that a message holds, in order: its words, its reasoning, a refusal, and the tools that the provider ran.

Each provider stores these its own way, in `content`, `additional_kwargs` or `response_metadata`, and LangChain's
standard blocks are one more. A block is known by its own type, since most stored messages do not name their provider.
"""

from collections.abc import Iterator
from typing import Literal, NamedTuple, TypeAlias

from inspector.codec.messages import ToolCall, pair_role, role_of, tool_calls
from inspector.codec.value import Built, Fields, Value, built
from inspector.support.paths import Path

# `other` is an image, a file or the like, and has only its name.
Kind: TypeAlias = Literal["text", "reasoning", "refusal", "call", "result", "other"]


class Block(NamedTuple):
    kind: Kind
    # As stored, and where that is inside the message.
    value: Value
    path: Path
    # Its words, in pieces. Reasoning that is encrypted or redacted has none.
    texts: tuple[Value, ...] = ()
    # A tool's name, the provider's code for why it refused, or the type of an `other`.
    name: str = ""
    # A call's arguments, or what a result holds.
    data: Value | None = None
    # Of a call: whether the provider ran it.
    is_server_side: bool = False
    failed: bool = False

    @property
    def call(self) -> ToolCall:
        return ToolCall(self.name, self.data, None, self.value, self.path)

    def text(self, most: int) -> str:
        lines = []
        for piece in self.texts:
            if most <= 0:
                break
            lines.append(piece.text_start(most) or "")
            most -= len(lines[-1]) + 1
        return "\n".join(lines)


_REASONING = frozenset({"reasoning", "thinking", "redacted_thinking", "reasoning_content"})
# Where reasoning has its words, or a part that has them.
_REASONING_FIELDS = ("reasoning", "thinking", "text", "summary", "content", "reasoning_content", "reasoningText")
_OWN_CALLS = frozenset({"tool_use", "tool_call", "function_call", "custom_tool_call", "invalid_tool_call"})
_SERVER_CALLS = frozenset({"server_tool_use", "mcp_tool_use", "server_tool_call", "server_tool_call_chunk"})
# OpenAI's Responses API has a call and its result in one block: the field of the arguments, and of the result.
_CALLS_WITH_RESULTS = {
    "web_search_call": ("action", "sources"),
    "file_search_call": ("queries", "results"),
    "code_interpreter_call": ("code", "outputs"),
    "image_generation_call": ("revised_prompt", ""),
    "mcp_call": ("arguments", "output"),
    "mcp_list_tools": ("server_label", "tools"),
    "tool_search_call": ("arguments", ""),
}
_RESULT_FIELDS = ("output", "content", "code_execution_result", "tools")
_STOP_FIELDS = ("stop_reason", "stopReason", "finish_reason", "finishReason")
_REFUSING_STOPS = frozenset(
    {"refusal", "content_filter", "content_filtered", "guardrail_intervened"}
    | {"SAFETY", "PROHIBITED_CONTENT", "BLOCKLIST", "SPII", "RECITATION", "IMAGE_SAFETY"}
)
# What a tool's output says, leaving out ids and encrypted copies of pages.
_OUTPUT_FIELDS = ("text", "stdout", "stderr", "logs", "error_code", "message", "content", "sources")
_DEEPEST = 4


def blocks_of(message: Value) -> Iterator[Block]:
    """The calls in its `tool_calls` are left out."""
    is_pair = bool(pair_role(message))
    content = message.items[1] if is_pair else message.fields.get("content")
    if is_pair or role_of(message) != "ai":
        yield from _content(message, content, (1 if is_pair else "content",))
        return
    own = list(_content(message, content, ("content",)))
    kinds = {block.kind for block in own}
    # A provider's own dict has at the top what LangChain keeps in `additional_kwargs`.
    at: Path = ("additional_kwargs",) if "additional_kwargs" in message.fields else ()
    extras = message.fields["additional_kwargs"] if at else message
    for name in () if "reasoning" in kinds else ("reasoning_content", "reasoning", "thinking"):
        if (kept := extras.fields.get(name)) and (texts := _reasoning(kept)):
            yield Block("reasoning", kept, (*at, name), texts)
            break
    for index, output in enumerate(_at(extras, "tool_outputs").items):
        yield from _block(message, output, (*at, "tool_outputs", index))
    yield from _grounding(message)
    yield from own
    if "refusal" not in kinds:
        if texts := _texts(extras, "refusal"):
            yield Block("refusal", texts[0], (*at, "refusal"), texts)
        else:
            yield from _refusing_stop(message)


def content_text(message: Value, most: int) -> str:
    """Up to `most` characters of what a message says. Blocks that are not text appear as `[image]` and the like."""
    parts: list[str] = []
    for block in blocks_of(message):
        if block.kind in ("text", "other") or (block.kind == "result" and block.texts and role_of(message) != "ai"):
            parts.append(f"[{block.name}]" if block.kind == "other" else block.text(most))
            most -= len(parts[-1]) + 1
            if most <= 0:
                break
    return "\n".join(parts)


def _content(message: Value, content: Value | None, path: Path) -> Iterator[Block]:
    if content is not None and content.is_text:
        yield from _block(message, content, path)
    elif content is not None:
        for index, block in enumerate(content.items):
            yield from _block(message, block, (*path, index))


def _block(message: Value, block: Value, path: Path) -> Iterator[Block]:
    if block.is_text:
        yield from [Block("text", block, path, (block,))] if block.text_start(1) else ()
        return
    if block.text_field("type") == "non_standard" and _at(block, "value").fields:
        block, path = block.fields["value"], (*path, "value")
    fields, kind = block.fields, block.text_field("type") or "block"
    if kind in _REASONING or _at(block, "thought").primitive is True:
        yield Block("reasoning", block, path, _reasoning(block))
    elif kind == "refusal":
        yield Block("refusal", block, path, _texts(block, "refusal"), _refusal_code(_at(block, "extras")))
    elif kind in _OWN_CALLS or kind in _SERVER_CALLS:
        if kind in _SERVER_CALLS or not tool_calls(message):
            name = _at(block, "extras").text_field("tool_name") or block.text_field("name") or "?"
            yield Block("call", block, path, (), name[:200], _arguments(block), kind in _SERVER_CALLS)
    elif kind in _CALLS_WITH_RESULTS:
        yield from _call_with_result(block, path, kind)
    elif kind in ("executable_code", "executableCode"):
        code = _at(block, kind)
        arguments = Built(Fields({"code": code.fields.get("code", code)}))
        yield Block("call", block, path, (), "code_execution", arguments, is_server_side=True)
    elif kind == "codeExecutionResult":
        yield _result(block, path, _at(block, kind, "output"), _at(block, kind, "outcome").text != "OUTCOME_OK")
    elif kind.endswith("tool_result") or kind in ("code_execution_result", "tool_search_output"):
        output = next((fields[name] for name in _RESULT_FIELDS if name in fields), None)
        yield _result(block, path, output, _has_failed(block))
    elif "text" in fields and fields["text"].is_text:
        yield from [Block("text", block, path, texts)] if (texts := _texts(block, "text")) else ()
    else:
        yield Block("other", block, path, (), kind[:60])


def _reasoning(value: Value, depth: int = _DEEPEST) -> tuple[Value, ...]:
    if value.is_text:
        return (value,) if value.text_start(1) else ()
    parts = (*value.items, *(value.fields[name] for name in _REASONING_FIELDS if name in value.fields))
    return tuple(text for part in parts for text in _reasoning(part, depth - 1)) if depth else ()


def _arguments(block: Value) -> Value | None:
    """A streamed call may have an empty `input`, and its arguments as the text `partial_json`."""
    found = (block.fields[name] for name in ("args", "input", "arguments", "partial_json") if name in block.fields)
    return next((each for each in found if each.has_parts or each.text_start(1)), None)


def _call_with_result(block: Value, path: Path, kind: str) -> Iterator[Block]:
    argument_field, result_field = _CALLS_WITH_RESULTS[kind]
    given = {} if _at(block, argument_field).is_null else {argument_field: block.fields[argument_field]}
    output = block.fields.get(result_field)
    if "action" in given:
        given, output = dict(given["action"].fields), given["action"].fields.get(result_field)
        given = {name: field for name, field in given.items() if name != result_field and not field.is_null}
    name = block.text_field("name") or kind.removesuffix("_call")
    is_server_side = block.text_field("execution") != "client"
    yield Block("call", block, path, (), name[:200], given.get("arguments") or Built(Fields(given)), is_server_side)
    if not _at(block, "error").is_null:
        yield _result(block, path, block.fields["error"], failed=True)
    elif _has_failed(block) or (output and (output.has_parts or output.text_start(1))):
        yield _result(block, path, output, _has_failed(block))
    elif kind == "image_generation_call" and _at(block, "result").is_text:
        yield Block("other", block, path, (), "image")


def _has_failed(block: Value) -> bool:
    return (
        block.text_field("status") in ("error", "failed")
        or _at(block, "is_error").primitive is True
        or _at(block, "outcome").primitive not in (None, 1, "OUTCOME_OK")
        or bool(_at(block, "content", "error_code").primitive or _at(block, "content", "return_code").primitive)
    )


def _result(block: Value, path: Path, output: Value | None, failed: bool) -> Block:
    output = None if output is None or not (output.has_parts or output.primitive not in (None, "")) else output
    return Block("result", block, path, tuple(_output(output)) if output else (), "", output, failed=failed)


def _output(value: Value, depth: int = _DEEPEST) -> Iterator[Value]:
    if value.is_text:
        yield from [value] if value.text_start(1) else ()
    elif place := value.text_field("url") or value.text_field("filename") or value.text_field("name"):
        yield built(f"{value.text_field('title') or ''}  {place[:500]}".strip())
    elif depth:
        for part in (*value.items, *(value.fields[name] for name in _OUTPUT_FIELDS if name in value.fields)):
            yield from _output(part, depth - 1)


def _grounding(message: Value) -> Iterator[Block]:
    """Gemini tells of its searches only in the metadata."""
    for names in (("grounding_metadata", "web_search_queries"), ("groundingMetadata", "webSearchQueries")):
        path = ("response_metadata", *names)
        if (queries := _at(message, *path)).has_parts:
            yield Block("call", queries, path, (), "google_search", Built(Fields({"queries": queries})), True)


def _refusing_stop(message: Value) -> Iterator[Block]:
    about = _at(message, "response_metadata")
    if code := _refusal_code(about):
        texts = _texts(_at(about, "stop_details"), "explanation") or _texts(about, "finish_message")
        yield Block("refusal", about, ("response_metadata",), texts, "" if code == "refusal" else code)


def _refusal_code(about: Value) -> str:
    stops = (*(_at(about, name) for name in _STOP_FIELDS), _at(about, "incomplete_details", "reason"))
    if stop := next((stop.text for stop in stops if stop.text in _REFUSING_STOPS), None):
        return stop
    blocked = _at(about, "prompt_feedback", "block_reason").primitive or _at(about, "block_reason").primitive
    return str(blocked)[:60] if blocked and not str(blocked).endswith("UNSPECIFIED") else ""


def _texts(holder: Value, name: str) -> tuple[Value, ...]:
    text = _at(holder, name)
    return (text,) if text.text_start(1) else ()


_NULL = built(None)


def _at(value: Value, *names: str) -> Value:
    for name in names:
        value = _NULL if value.is_text else value.fields.get(name, _NULL)
    return value

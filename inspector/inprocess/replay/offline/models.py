"""A model's stand-in: a copy of it whose provider methods answer from the past.

All else is LangChain's own code, so callbacks, streaming, parsers and middleware work as they did.
"""

from __future__ import annotations

import asyncio
import copy
import json
import uuid
from collections.abc import AsyncIterator, Iterator, Sequence
from typing import Any, NamedTuple

from langchain_core.language_models import chat_models
from langchain_core.language_models.chat_models import BaseChatModel
from langchain_core.language_models.llms import BaseLLM
from langchain_core.messages import AIMessage, AIMessageChunk
from langchain_core.outputs import (
    ChatGeneration,
    ChatGenerationChunk,
    ChatResult,
    Generation,
    GenerationChunk,
    LLMResult,
)

from ...past import PastCall
from ...recording.patches import Patches
from .replies import outlast, past_error, stop_unless_ended
from .run import MODEL, OfflineRun, Request

_ENTRANCES = ("generate", "agenerate", "stream", "astream")
# Only later releases have these.
_LATER_ENTRANCES = ("_chat_model_stream_v3", "_achat_model_stream_v3")
_MARK = "_lgi_is_offline"


class _Normalized(list[Any]):
    """LangChain rewrites some content for the provider. What was recorded is `given`."""

    given: Sequence[Any]


def install(patches: Patches) -> None:
    def standing_in(original: Any) -> Any:
        def entrance(model: Any, *args: Any, **kwargs: Any) -> Any:
            return original(model if _MARK in vars(model) else _stand_in(model), *args, **kwargs)

        return entrance

    def remembering(original: Any) -> Any:
        def _normalize_messages(messages: Any) -> Any:
            normalized = _Normalized(original(messages))
            normalized.given = messages
            return normalized

        return _normalize_messages

    for name in _ENTRANCES:
        patches.wrap(BaseChatModel, name, standing_in)
        patches.wrap(BaseLLM, name, standing_in)
    for name in _LATER_ENTRANCES:
        if hasattr(BaseChatModel, name):
            patches.wrap(BaseChatModel, name, standing_in)
    if hasattr(chat_models, "_normalize_messages"):
        patches.wrap(chat_models, "_normalize_messages", remembering)


def _stand_in(model: Any) -> Any:
    run, twin = OfflineRun.current, copy.copy(model)
    names = (getattr(model, field, None) for field in ("model_name", "model", "model_id"))
    name = next((each for each in names if each and isinstance(each, str)), type(model).__name__)
    vars(twin)[_MARK] = True
    if run.is_live(MODEL, name):
        # The model itself does the work, since it may keep count of its calls.
        vars(twin).update({method: getattr(model, method) for method in _METHODS})
        return twin
    provider = (_ChatProvider if isinstance(model, BaseChatModel) else _TextProvider)(run, model, name)
    vars(twin).update({method: getattr(provider, method) for method in _METHODS})
    vars(twin).update(
        cache=False,
        rate_limiter=None,
        _serialized=getattr(model, "_serialized", None),
        _stream_chat_model_events=None,
        _astream_chat_model_events=None,
        _requires_finish_signal=lambda: False,
        _combine_llm_outputs=lambda _: {},
    )
    return twin


_METHODS = ("_generate", "_agenerate", "_stream", "_astream")


class _Reply(NamedTuple):
    request: Request
    # None for a stub.
    call: PastCall | None
    # As much as had come, if it failed.
    value: Any


class _Provider:
    def __init__(self, run: OfflineRun, model: Any, name: str) -> None:
        self._run, self._model, self._name = run, model, name

    def _reply(self, messages: Sequence[Any], parameters: Any) -> _Reply:
        run = self._run
        request = Request(MODEL, self._name, run.requests.of_model(messages, parameters))
        if stub := run.stub(MODEL, self._name):
            return _Reply(request, None, stub[0])
        call = run.answer(request)
        return _Reply(request, call, None if call.response is None else run.requests.revived(call.response))

    def _end(self, reply: _Reply) -> None:
        if reply.call:
            if error := past_error(self._run, reply.call):
                raise error
            stop_unless_ended(self._run, reply.request, reply.call)


class _ChatProvider(_Provider):
    def _generate(self, messages: Any, stop: Any = None, **kwargs: Any) -> ChatResult:
        return self._result(self._chat_reply(messages, stop, kwargs))

    async def _agenerate(self, messages: Any, stop: Any = None, **kwargs: Any) -> ChatResult:
        reply = self._chat_reply(messages, stop, kwargs)
        await outlast(reply.call)
        return self._result(reply)

    def _stream(self, messages: Any, stop: Any = None, **kwargs: Any) -> Iterator[ChatGenerationChunk]:
        reply = self._chat_reply(messages, stop, kwargs)
        yield from _chunks(reply.value)
        self._end(reply)

    async def _astream(self, messages: Any, stop: Any = None, **kwargs: Any) -> AsyncIterator[ChatGenerationChunk]:
        reply = self._chat_reply(messages, stop, kwargs)
        for chunk in _chunks(reply.value):
            yield chunk
        await outlast(reply.call)
        self._end(reply)

    def _chat_reply(self, messages: Any, stop: Any, kwargs: dict[str, Any]) -> _Reply:
        kwargs.pop("run_manager", None)
        parameters = self._model._get_invocation_params(stop=stop, **kwargs)
        reply = self._reply(getattr(messages, "given", messages), parameters)
        if reply.call is None:
            return reply._replace(value=_stubbed(reply.value))
        if isinstance(reply.value, dict):  # a node stored it as a dict
            return reply._replace(value=_stubbed({"content": "", **reply.value}))
        return reply

    def _result(self, reply: _Reply) -> ChatResult:
        self._end(reply)
        return ChatResult(generations=[ChatGeneration(message=reply.value)])


class _TextProvider(_Provider):
    def _generate(self, prompts: Any, *_: Any, **__: Any) -> LLMResult:
        return LLMResult(generations=[[Generation(text=self._text(prompt))] for prompt in prompts])

    async def _agenerate(self, prompts: Any, *_: Any, **__: Any) -> LLMResult:
        await asyncio.sleep(0)
        return self._generate(prompts)

    def _stream(self, prompt: Any, *_: Any, **__: Any) -> Iterator[GenerationChunk]:
        yield GenerationChunk(text=self._text(prompt))

    async def _astream(self, prompt: Any, *_: Any, **__: Any) -> AsyncIterator[GenerationChunk]:
        yield GenerationChunk(text=self._text(prompt))

    def _text(self, prompt: str) -> str:
        reply = self._reply([prompt], None)
        self._end(reply)
        text = getattr(reply.value, "content", reply.value)
        return text if isinstance(text, str) else json.dumps(text)


def _stubbed(answer: Any) -> AIMessage:
    """An object with neither `content` nor `tool_calls` is structured output."""
    if isinstance(answer, dict) and answer.keys() & {"content", "tool_calls"}:
        calls = [{"id": f"stub_{uuid.uuid4().hex}", "args": {}, **call} for call in answer.get("tool_calls") or ()]
        return AIMessage(answer.get("content") or "", tool_calls=calls)
    if isinstance(answer, str):
        return AIMessage(answer)
    return AIMessage(json.dumps(answer), additional_kwargs={"parsed": answer})


def _chunks(message: Any) -> Iterator[ChatGenerationChunk]:
    """One, since how a reply was cut up is not recorded."""
    if message is None:
        return
    calls = [*({**c, "args": json.dumps(c["args"])} for c in message.tool_calls), *message.invalid_tool_calls]
    parts = [{"name": c["name"], "args": c["args"], "id": c["id"], "index": place} for place, c in enumerate(calls)]
    same = ("content", "additional_kwargs", "response_metadata", "usage_metadata", "id", "name")
    last = {"chunk_position": "last"} if "chunk_position" in AIMessageChunk.model_fields else {}
    fields = {name: getattr(message, name) for name in same}
    yield ChatGenerationChunk(message=AIMessageChunk(**fields, **last, tool_call_chunks=parts))  # type: ignore[arg-type]

"""Watching model and tool calls, in the managers that LangChain tells of them.

A handler of our own would show in every config, and would be called for each chain and token as well.
"""

from __future__ import annotations

import inspect
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from langchain_core.callbacks import manager as managers

from ..endings import hide_this_frame
from ..invocation import Attempt

if TYPE_CHECKING:
    from ..recorder import Recorder

_CHAT_MODELS = "langchain_core.language_models.chat_models"


def install(recorder: Recorder) -> Callable[[], None]:
    """Gives what to call before each task."""
    watch = _Watch(recorder)
    for prefix in ("", "Async"):
        for owner, name, note, is_after in (
            ("CallbackManager", "on_chat_model_start", watch.model_start, True),
            ("CallbackManager", "on_llm_start", watch.model_start, True),
            ("CallbackManager", "on_tool_start", watch.tool_start, True),
            ("CallbackManagerForLLMRun", "on_llm_end", watch.model_end, False),
            ("CallbackManagerForLLMRun", "on_llm_error", watch.model_error, False),
            ("CallbackManagerForToolRun", "on_tool_end", watch.tool_end, False),
            ("CallbackManagerForToolRun", "on_tool_error", watch.tool_error, False),
        ):
            recorder.patches.wrap(getattr(managers, prefix + owner), name, _noting(recorder, note, is_after))
    return watch.keep_messages_as_sent


def _noting(recorder: Recorder, note: Callable[..., None], is_after: bool) -> Callable[[Any], Any]:
    """A start is noted after the handlers, and with its result, which has the call's id. An end is noted before."""

    def wrapper_of(original: Any) -> Any:
        def before(args: Any, kwargs: Any) -> None:
            if not is_after:
                recorder.safely(lambda: note(*args, **kwargs))

        def after(result: Any, args: Any, kwargs: Any) -> Any:
            if is_after:
                recorder.safely(lambda: note(result, *args, **kwargs))
            return result

        def plain(*args: Any, **kwargs: Any) -> Any:
            before(args, kwargs)
            try:
                return after(original(*args, **kwargs), args, kwargs)
            except BaseException as error:
                hide_this_frame(error)
                raise

        async def awaited(*args: Any, **kwargs: Any) -> Any:
            before(args, kwargs)
            try:
                return after(await original(*args, **kwargs), args, kwargs)
            except BaseException as error:
                hide_this_frame(error)
                raise

        return awaited if inspect.iscoroutinefunction(original) else plain

    return wrapper_of


class _Watch:
    def __init__(self, recorder: Recorder) -> None:
        self._recorder, self._calls = recorder, recorder.calls
        self._keeps_messages = False
        # By the id of the list that handlers get: that list, and the messages that the model gets.
        self._as_sent: dict[int, tuple[Any, Any]] = {}

    def keep_messages_as_sent(self) -> None:
        """LangChain rewrites images and files for its handlers. Its chat models are too slow to import unasked."""
        if self._keeps_messages or not hasattr(module := sys.modules.get(_CHAT_MODELS), "_format_for_tracing"):
            return
        self._keeps_messages = True

        def remembering(original: Any) -> Any:
            def _format_for_tracing(messages: Any) -> Any:
                traced = original(messages)
                if self._recorder.is_on and any(a is not b for a, b in zip(traced, messages, strict=False)):
                    self._as_sent[id(traced)] = (traced, messages)
                return traced

            return _format_for_tracing

        self._recorder.patches.wrap(module, "_format_for_tracing", remembering)

    def _attempt(self, manager: Any) -> Attempt | None:
        ns = manager.metadata.get("langgraph_checkpoint_ns")
        return self._recorder.attempt_at(ns.rpartition(":")[2] if isinstance(ns, str) else None)

    def model_start(self, runs: Any, manager: Any, serialized: Any, *given: Any, **more: Any) -> None:
        prompts = given[0] if given else more.get("messages") or more.get("prompts") or ()
        sent = [self._as_sent.pop(id(prompt), (None, prompt))[1] for prompt in prompts]
        if attempt := self._attempt(manager):
            parameters = more.get("invocation_params") or {}
            names = (manager.metadata.get("ls_model_name"), parameters.get("model"), parameters.get("model_name"))
            fallback = more.get("name") or (serialized or {}).get("name") or "model"
            name = next((each for each in names if each and isinstance(each, str)), str(fallback))
            for run, prompt in zip(runs, sent, strict=False):
                self._calls.model_started(
                    attempt, run.run_id, name, [prompt] if isinstance(prompt, str) else prompt, parameters
                )

    def tool_start(self, run: Any, manager: Any, serialized: Any, input_str: Any, *_: Any, **more: Any) -> None:
        if attempt := self._attempt(manager):
            name = str((serialized or {}).get("name") or more.get("name") or "tool")
            arguments = input_str if more.get("inputs") is None else more["inputs"]
            self._calls.tool_started(attempt, run.run_id, name, more.get("tool_call_id"), arguments)

    def model_end(self, run: Any, response: Any, **_: Any) -> None:
        self._calls.model_ended(run.run_id, response, None)

    def model_error(self, run: Any, error: BaseException, **more: Any) -> None:
        self._calls.model_ended(run.run_id, more.get("response"), error)

    def tool_end(self, run: Any, output: Any, **_: Any) -> None:
        self._calls.ended(run.run_id, output, None)

    def tool_error(self, run: Any, error: BaseException, **_: Any) -> None:
        self._calls.ended(run.run_id, None, error)

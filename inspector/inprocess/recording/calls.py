"""Model and tool calls, as LangChain reports them once middleware has had its say."""

from __future__ import annotations

import time
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from langchain_core.messages import BaseMessageChunk, message_chunk_to_message

from .endings import error_record, outcome_of
from .invocation import Attempt
from .masking import Plain

if TYPE_CHECKING:
    from .recorder import Recorder

_TOOL_PARAMETERS = ("tools", "functions")
# A schema's `password` is the name of an argument. Only beside it may a provider's own tool hold a credential.
_SCHEMAS = ("function", "parameters", "input_schema", "description", "function_declarations")
_FORMATS = ("response_format", "output_format", "output_config", "response_schema", "response_json_schema")


class Calls:
    """`run_id` is LangChain's id of a call."""

    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder
        self._open: dict[object, tuple[int | None, Attempt]] = {}

    def model_started(
        self, attempt: Attempt, run_id: object, name: str, messages: Sequence[Any], parameters: Mapping[str, Any]
    ) -> None:
        recorder, cipher = self._recorder, attempt.invocation.cipher
        plain = Plain(recorder.masker)
        offered = (parameters.get(key) for key in _TOOL_PARAMETERS)
        tools = [self._tool(tool) for each in offered if isinstance(each, (list, tuple)) for tool in each]
        rest = {key: value for key, value in parameters.items() if key not in _TOOL_PARAMETERS}
        formats = {key: _schema(rest.pop(key)) for key in _FORMATS if key in rest}
        blobs = [recorder.encoder.blob(each) for each in (tools, {**plain.of(rest, ()), **formats})]
        with recorder.file:
            stored = [recorder.values.messages(messages, cipher), *(recorder.values.store(b, cipher) for b in blobs)]
            self._insert(attempt, run_id, "model", recorder.masker.text(name), None, stored)

    def tool_started(self, attempt: Attempt, run_id: object, name: str, tool_call_id: Any, arguments: Any) -> None:
        blob = self._recorder.encoder.blob(arguments)
        with self._recorder.file:
            stored = [None, None, self._recorder.values.store(blob, attempt.invocation.cipher)]
            self._insert(attempt, run_id, "tool", name, tool_call_id and str(tool_call_id), stored)

    def model_ended(self, run_id: object, result: Any, error: BaseException | None) -> None:
        """After an error, `result` may hold as much of the reply as had come."""
        generation = next((each[0] for each in getattr(result, "generations", ()) if each), None)
        reply: Any = getattr(generation, "message", None) or getattr(generation, "text", None)
        if isinstance(reply, BaseMessageChunk):
            reply = message_chunk_to_message(reply)
        elif error:  # what LangChain puts here then is the HTTP response, with its headers
            reply = None
        self.ended(run_id, reply, error)

    def ended(self, run_id: object, response: Any, error: BaseException | None, outcome: str = "") -> None:
        call_id, attempt = self._open.pop(run_id, (None, None))
        if attempt is None:
            return
        attempt.open_calls.discard(run_id)
        now, recorder, cipher = time.time(), self._recorder, attempt.invocation.cipher
        outcome = outcome or outcome_of(error)
        blob = recorder.encoder.blob(response) if response is not None or outcome == "done" else None
        record = error_record(error, recorder.masker)
        with recorder.file as connection:
            connection.execute(
                "UPDATE lgi_calls SET ended_at = ?, outcome = ?, response_value = ?, error_value = ? WHERE call_id = ?",
                (
                    now,
                    outcome,
                    blob and recorder.values.store(blob, cipher),
                    recorder.values.json(record, cipher),
                    call_id,
                ),
            )

    def give_up(self, attempt: Attempt, outcome: str) -> None:
        """On the calls that a task left unfinished, of which LangChain may never say more."""
        for run_id in list(attempt.open_calls):
            self.ended(run_id, None, None, outcome)

    def _insert(
        self, attempt: Attempt, run_id: object, kind: str, name: str, tool_call_id: str | None, stored: Sequence[Any]
    ) -> None:
        cursor = self._recorder.file.connect().execute(
            "INSERT INTO lgi_calls (attempt_id, thread_id, kind, name, tool_call_id, started_at, messages_value,"
            " tools_value, arguments_value) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (attempt.id, attempt.invocation.thread_id, kind, name, tool_call_id, time.time(), *stored),
        )
        self._open[run_id] = (cursor.lastrowid, attempt)
        attempt.open_calls.add(run_id)

    def _tool(self, tool: Any) -> Any:
        if isinstance(tool, dict):
            plain = Plain(self._recorder.masker).of({key: tool[key] for key in tool if key not in _SCHEMAS}, ())
            return {key: plain.get(key, value) for key, value in tool.items()}
        from langchain_core.utils.function_calling import convert_to_openai_tool

        try:  # a model that binds its tools as they are
            return convert_to_openai_tool(tool)
        except Exception:
            return tool


def _schema(wanted: Any) -> Any:
    """A pydantic class as the JSON schema that is sent for it."""
    try:
        return wanted.model_json_schema() if isinstance(wanted, type) else wanted  # type: ignore[attr-defined]
    except Exception:
        return wanted

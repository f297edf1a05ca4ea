"""Model and tool calls, as LangChain reports them once middleware has had its say."""

from __future__ import annotations

import time
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from langchain_core.messages import BaseMessageChunk, message_chunk_to_message

from .endings import error_record, outcome_of
from .invocation import Attempt
from .parameters import tools_and_parameters

if TYPE_CHECKING:
    from .recorder import Recorder


class Calls:
    """`run_id` is LangChain's id of a call."""

    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder
        self._open: dict[object, tuple[int | None, str, Attempt]] = {}

    def model_started(
        self, attempt: Attempt, run_id: object, name: str, messages: Sequence[Any], parameters: Mapping[str, Any]
    ) -> None:
        recorder, cipher = self._recorder, attempt.invocation.cipher
        blobs = [recorder.encoder.blob(each) for each in tools_and_parameters(parameters, recorder.masker)]
        with recorder.file:
            stored = [recorder.values.messages(messages, cipher), *(recorder.values.store(b, cipher) for b in blobs)]
            self._insert(attempt, run_id, "model", recorder.masker.text(name), None, stored)

    def tool_started(self, attempt: Attempt, run_id: object, name: str, tool_call_id: Any, arguments: Any) -> None:
        if not attempt.open_calls:
            attempt.take_writes()  # these were the node's own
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
        call_id, kind, attempt = self._open.pop(run_id, (None, None, None))
        if attempt is None:
            return
        attempt.open_calls.discard(run_id)
        now, recorder, cipher = time.time(), self._recorder, attempt.invocation.cipher
        outcome = outcome or outcome_of(error)
        if outcome == "interrupted" and error and error.args and error.args[0]:
            response = error.args[0][0].value
        blob = recorder.encoder.blob(response) if response is not None or outcome == "done" else None
        written = attempt.take_writes() if kind == "tool" and outcome == "done" else None
        writes = written and recorder.encoder.blob(written)
        record = error_record(error, recorder.masker)
        with recorder.file as connection:
            connection.execute(
                "UPDATE lgi_calls SET ended_at = ?, outcome = ?, response_value = ?, error_value = ?, writes_value = ?"
                " WHERE call_id = ?",
                (
                    now,
                    outcome,
                    blob and recorder.values.store(blob, cipher),
                    recorder.values.json(record, cipher),
                    recorder.values.store(writes, cipher) if writes else None,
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
        self._open[run_id] = (cursor.lastrowid, kind, attempt)
        attempt.open_calls.add(run_id)

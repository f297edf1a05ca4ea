"""What a task read from a Store or wrote to one, as rows of lgi_calls.

No replay needs these, and a Store is where applications keep users' tokens. So, unlike the state, they are masked.
"""

from __future__ import annotations

import time
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from langgraph.store.base import GetOp, Item, ListNamespacesOp, PutOp, SearchOp

from ..credentials import is_secret_name
from .endings import error_record, outcome_of
from .format import STORE
from .masking import Masker, Plain

if TYPE_CHECKING:
    from .invocation import Attempt
    from .recorder import Recorder

# Each of BaseStore's methods, and the arguments that it takes by position.
ARGUMENTS = {
    "get": ("namespace", "key"),
    "put": ("namespace", "key", "value", "index"),
    "delete": ("namespace", "key"),
    "search": ("namespace",),
    "list_namespaces": (),
}
_OPERATIONS = {GetOp: "get", PutOp: "put", SearchOp: "search", ListNamespacesOp: "list_namespaces"}
_OPTIONS = ("query", "filter", "limit", "offset", "index", "ttl", "suffix", "max_depth")


def record_call(
    recorder: Recorder,
    attempt: Attempt,
    started_at: float,
    operation: str,
    given: Mapping[str, Any],
    result: Any,
    error: BaseException | None,
) -> None:
    now, cipher, masker = time.time(), attempt.invocation.cipher, recorder.masker
    if operation == "put" and given.get("value", ...) is None:
        operation = "delete"
    request, record = _request(operation, given, masker), error_record(error, masker)
    response = None if error or operation in ("put", "delete") else _response(result, masker)
    with recorder.file as connection:
        stored = [recorder.values.json(each, cipher) for each in (request, response, record)]
        connection.execute(
            "INSERT INTO lgi_calls (attempt_id, thread_id, kind, name, started_at, ended_at, outcome, arguments_value,"
            " response_value, error_value) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (attempt.id, attempt.invocation.thread_id, STORE, operation, started_at, now, outcome_of(error), *stored),
        )


def record_batch(
    recorder: Recorder,
    attempt: Attempt,
    started_at: float,
    ops: Sequence[Any],
    results: Any,
    error: BaseException | None,
) -> None:
    """A row for each operation, with the time and the error of the whole."""
    answers = results if type(results) in (list, tuple) and len(results) == len(ops) else [None] * len(ops)
    with recorder.file:
        for op, answer in zip(ops, answers, strict=True):
            if operation := _OPERATIONS.get(type(op)):
                given = op._asdict()
                given.update((each.match_type, each.path) for each in given.get("match_conditions") or ())
                record_call(recorder, attempt, started_at, operation, given, answer, error)


def _request(operation: str, given: Mapping[str, Any], masker: Masker) -> dict[str, Any]:
    namespace = next((given[name] for name in ("namespace", "namespace_prefix", "prefix") if name in given), None)
    request = {"namespace": _plain(() if namespace is None else namespace, masker)}
    if "key" in given:
        request["key"] = _plain(given["key"], masker)
    if operation == "put":
        request["value"] = _value(given.get("value"), request.get("key"), masker)
    for name in _OPTIONS:
        if (option := given.get(name)) is not None and type(option).__name__ != "NotProvided":
            request[name] = _plain(option, masker)
    return request


def _response(result: Any, masker: Masker) -> Any:
    if type(result) is list:
        return [_response(each, masker) for each in result]
    if not issubclass(type(result), Item):
        return _plain(result, masker)
    item = {name: _plain(getattr(result, name, None), masker) for name in ("namespace", "key", "updated_at", "score")}
    item["value"] = _value(getattr(result, "value", None), item["key"], masker)
    return {name: part for name, part in item.items() if part is not None}


def _value(value: Any, key: Any, masker: Masker) -> Any:
    """An item's key names its value, as in `put(ns, "api_key", {"value": ...})`."""
    return Plain(masker).of(value, ("value",), type(key) is str and is_secret_name(key))


def _plain(value: Any, masker: Masker) -> Any:
    return Plain(masker).of(value, ())

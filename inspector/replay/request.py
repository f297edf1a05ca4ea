"""What the user asks of a run, read from the texts they type."""

import json
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from inspector.codec.lookup import value_at
from inspector.codec.value import Value
from inspector.inprocess.protocol import Input
from inspector.support.errors import InspectorError
from inspector.support.paths import Path, format_path, parse_path

_PYTHON_WORDS = {"True": True, "False": False, "None": None}
# Up to the first `=` that is not inside a quoted key.
_PATH_THEN_VALUE = re.compile(r"""((?:[^="']|"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')+)=(.*)""", re.DOTALL)


class Edit(NamedTuple):
    path: Path
    value: Any
    # False: this is the value afterwards. True: this is an update for the channel's reducer.
    through_reducer: bool = False


class OfflineOptions(NamedTuple):
    is_loose: bool
    live: list[str]
    # By a call's name, its answers in turn.
    stubs: dict[str, list[Any]]
    reuses_answers: bool


class Request(NamedTuple):
    edits: tuple[Edit, ...] = ()
    answers: tuple[Any, ...] = ()
    # The node whose question the answers are for, if several are waiting.
    answer_to: str | None = None
    steps: int | None = None
    until_node: str | None = None
    until_change: Path | None = None
    context: Any = None
    config: Mapping[str, Any] | None = None
    # The config's keys whose values must not be saved.
    secret_keys: tuple[str, ...] = ()
    # None leaves it to what the code needs.
    is_async: bool | None = None
    input: Input | None = None
    reroutes: bool = False
    offline: OfflineOptions | None = None
    # Where the thread stopped, the tasks that had finished run again too.
    reruns: bool = False


def parse_json(typed: str, what: str, text_is_fine: bool = False) -> Any:
    """Python's spellings work too. So does a bare text where one is fine, since a shell removes its quotes."""
    text = typed.strip().removeprefix("\ufeff")
    try:
        return _PYTHON_WORDS[text] if text in _PYTHON_WORDS else json.loads(text, strict=False)
    except RecursionError:
        raise InspectorError(f"{what} is nested too deeply. Flatten it.") from None
    except ValueError as error:
        if text.startswith(("{", "[", "'")):
            import ast

            try:
                return json.loads(json.dumps(ast.literal_eval(text)))
            except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                pass
        if text_is_fine and text and not text.startswith(("{", "[", '"', "'", "“", "‘")):
            return text
        advice = (
            "Use straight quotes."
            if re.search("[“”‘’]", text)
            else 'Write a number, true, null, "text", [...] or {...}.'
        )
        raise InspectorError(f"{what} is not JSON: {error}. {advice}") from None


def parse_input(typed: str) -> Input:
    """Whatever is not JSON is a message, unless it starts as an object or a list of them does."""
    try:
        value = parse_json(typed, "The input")
    except InspectorError as error:
        if re.match(r"\s*(\{|\[\s*[{\[\"'])", typed):
            raise InspectorError(f"{error} To send it as a message, write it as a JSON text.") from None
        value = typed
    value = typed.strip() if value is None else value
    if isinstance(value, str) and not value.strip():
        raise InspectorError("The input is empty. Give a message, or the graph's input as JSON.")
    return Input(value, None if isinstance(value, dict | list) else value if isinstance(value, str) else typed.strip())


def parse_edit(typed: str, state: Mapping[str, Value], through_reducer: bool = False) -> Edit:
    """`PATH=JSON`."""
    match = _PATH_THEN_VALUE.fullmatch(typed)
    if match is None:
        raise InspectorError(f"'{typed}' is not an edit. Write PATH=JSON, such as profile.days=5.")
    return edit_of(match[1], match[2], state, through_reducer)


def edit_of(typed_path: str, typed_value: str, state: Mapping[str, Value], through_reducer: bool) -> Edit:
    path = parse_path(typed_path)
    if not path or not isinstance(path[0], str):
        raise InspectorError("An edit's path starts with a channel, such as profile.days.")
    if through_reducer and len(path) > 1:
        raise InspectorError(
            f"A reducer takes an update for a whole channel. Name {path[0]} alone, or set {format_path(path)}."
        )
    try:
        current = value_at(state, path)[0]
        is_text = current.is_text or current.text is not None or current.is_null or through_reducer
    except InspectorError:
        is_text = True
    return Edit(path, parse_json(typed_value, f"The value for {format_path(path)}", is_text), through_reducer)


def parse_config(typed: str | None) -> dict[str, Any] | None:
    """Keys that a config does not have at its top are taken as `configurable`."""
    if not typed:
        return None
    given = parse_json(typed, "The config")
    if not isinstance(given, dict) or not isinstance(given.get("configurable", {}), dict):
        raise InspectorError(
            'The config must be an object, such as {"configurable": {"user_id": 7}, "recursion_limit": 50}.'
        )
    top = {
        key: given.pop(key)
        for key in ("recursion_limit", "max_concurrency", "tags", "metadata", "run_name")
        if key in given
    }
    configurable = {**given.pop("configurable", {}), **given}
    if reserved := configurable.keys() & {"thread_id", "checkpoint_id", "checkpoint_ns"}:
        raise InspectorError(
            f"The config may not set {min(reserved)}. The thread and the step say where the run starts."
        )
    return {**top, "configurable": configurable}

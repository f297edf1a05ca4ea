"""Validation of budgets."""

import math
from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError, model_validator

from inspector.support.errors import InspectorError, did_you_mean
from inspector.support.units import parse_size

_KEYS = ("max-checkpoint", "max-channel", "max-thread", "prices", "keys")


def _size(value: Any) -> int:
    if (
        isinstance(value, int | float)
        and not isinstance(value, bool)
        and math.isfinite(value)
        and value == int(value) >= 0
    ):
        return int(value)
    try:
        if isinstance(value, str):
            return parse_size(value)
    except InspectorError as error:
        raise ValueError(str(error)) from None
    raise ValueError(f"{value!r:.60} is not a size. Write whole bytes, or a text such as '2MB'.")


def _channels(value: Any) -> dict[str, Any]:
    """A table, or `NAME=SIZE` texts as on the command line."""
    if isinstance(value, Mapping):
        flat = {}
        for name, inner in value.items():  # TOML reads an unquoted a.b as a table inside a table
            nested = _channels(inner) if isinstance(inner, Mapping) else None
            flat.update({name: inner} if nested is None else {f"{name}.{rest}": size for rest, size in nested.items()})
        return flat
    pairs = [str(text).rpartition("=") for text in (value if isinstance(value, list | tuple) else [value])]
    for name, _, size in pairs:
        if not name.strip():
            raise ValueError(f"'{size}' names no channel. Write NAME=SIZE, such as messages=500k, or '*=500k' for all.")
    return {name.strip(): size for name, _, size in pairs}


Size = Annotated[int, BeforeValidator(_size)]


class BudgetsModel(BaseModel):
    model_config = ConfigDict(extra="forbid", alias_generator=lambda name: name.replace("_", "-"))

    max_checkpoint: Size | None = None
    max_thread: Size | None = None
    max_channel: Annotated[dict[str, Size], BeforeValidator(_channels)] = {}

    @model_validator(mode="before")
    @classmethod
    def _one_spelling(cls, table: Any) -> Any:
        if not isinstance(table, Mapping):
            raise ValueError("It must be a table of budgets.")
        spelled = {name.strip().lower().replace("_", "-"): value for name, value in table.items()}
        if len(spelled) < len(table):
            raise ValueError("A key is given twice, in two spellings. Remove one.")
        spelled.pop("prices", None)  # analysis/prices reads them
        spelled.pop("keys", None)  # and the TUI these
        return spelled


def validated(table: Any, where: str) -> BudgetsModel:
    try:
        return BudgetsModel.model_validate(table)
    except ValidationError as invalid:
        error = invalid.errors()[0]
        key = ".".join(map(str, error["loc"]))
        if error["type"] == "extra_forbidden":
            advice = did_you_mean(key, _KEYS) or f" The keys are {', '.join(_KEYS)}."
            raise InspectorError(f"{where} has the unknown key '{key}'.{advice}") from None
        raise InspectorError(f"{where}{key and ', '}{key}: {error['msg'].removeprefix('Value error, ')}") from None

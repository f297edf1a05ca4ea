"""A run's config and context: the recorded ones, under what the user gives. No mask is passed on as a value."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from inspector.codec.value import Encoded, Fields, Items, Value
from inspector.inprocess.credentials import MASK
from inspector.inprocess.recording.format import NOT_RECORDED
from inspector.replay.recorded import Settings
from inspector.replay.request import Request, parse_json
from inspector.support.cancel import stop_if_cancelled
from inspector.support.errors import InspectorError, listing
from inspector.support.paths import Path, format_path

_MOST_NAMED = 20
_ANY_MASK = re.compile(f"{re.escape(NOT_RECORDED)}|{re.escape(MASK)}".encode())


class Withheld(NamedTuple):
    # It starts with `config` or `context`.
    path: Path
    # What the recording holds in its place.
    shown: str

    @property
    def name(self) -> str:
        return format_path(self.path)

    @property
    def is_secret(self) -> bool:
        return not self.shown.startswith(NOT_RECORDED)

    @property
    def what(self) -> str:
        if self.is_secret:
            return "a secret" if self.shown == MASK else f"a secret, in {self.shown[:80]}"
        return f"an object, {self.shown.removeprefix(NOT_RECORDED).removesuffix('>')[:80]}"

    @property
    def flag(self) -> str:
        """A list is given whole."""
        keys = self.path[1:]
        named = next((place for place, key in enumerate(keys) if isinstance(key, int)), len(keys))
        text = "..." if named == len(keys) else "[...]"
        for key in reversed(keys[:named]):
            text = f"{{{json.dumps(key, ensure_ascii=False)}: {text}}}"
        return f"--{self.path[0]} '{text}'"


class ValuesNeeded(InspectorError):
    def __init__(self, values: list[Withheld]) -> None:
        self.values = values
        named = "; ".join(f"{each.name} ({each.what}) with {each.flag}" for each in values[:_MOST_NAMED])
        more = f"; and {len(values) - _MOST_NAMED:,} more" if len(values) > _MOST_NAMED else ""
        super().__init__(
            f"The run had values that were not recorded. Give {named}{more}. One flag can hold several, null will do "
            "for one that the run does not need, and a terminal asks for them."
        )


def withheld_in(settings: Settings) -> list[Withheld]:
    return list(_masks(_recorded(settings), ()))


def with_settings(request: Request, settings: Settings, given: Mapping[str, str]) -> tuple[Request, list[str]]:
    """And warnings. `given` is what was typed for each withheld value, by its name. An empty text leaves it out."""
    recorded = _recorded(settings)
    flags = {"config": dict(request.config or {}), **({} if request.context is None else {"context": request.context})}
    merged = _merged(_recorded(settings), flags)
    missing = list(_masks(merged, ()))
    if needed := [each for each in missing if each.name not in given]:
        raise ValuesNeeded(needed)
    left_out = []
    for each in missing:
        typed, holder = given[each.name], _at(merged, each.path[:-1])
        if not typed:
            left_out.append(each.name)
            holder.pop(each.path[-1]) if isinstance(holder, dict) else holder.__setitem__(each.path[-1], None)
        elif each.is_secret and isinstance(holder[each.path[-1]], str):
            holder[each.path[-1]] = typed
        else:
            holder[each.path[-1]] = parse_json(typed, f"The value for {each.name}", text_is_fine=True)
    if still := list(_masks(merged, ())):
        raise ValuesNeeded(still)
    warnings = [f"The run goes without {listing(left_out)}."] if left_out else []
    plain = [path for path in settings.flattened if path and _at(flags, path) is None and _at(merged, path) is not None]
    if plain:
        warnings.append(f"The run gets plain data in place of the object at {listing([*map(format_path, plain)])}.")
    secrets = {str(each.path[2]) for each in _masks(recorded, ()) if each.path[0] == "config" and len(each.path) == 3}
    changed = {"config": merged.get("config"), "context": merged.get("context"), "secret_keys": tuple(sorted(secrets))}
    return request._replace(**changed), warnings


def state_warnings(channels: Mapping[str, Value]) -> list[str]:
    """Of the values that a run will start from."""
    found = [path for name, value in channels.items() for path in _placeholders(value, (name,))]
    if not found:
        return []
    return [
        f"The recording lacks the real value of {listing([*map(format_path, found)])}. A node that reads it gets a "
        f"placeholder, such as '{NOT_RECORDED}…>' or '{MASK}', unless an edit sets it."
    ]


def _recorded(settings: Settings) -> dict[str, Any]:
    """A copy that may be changed."""
    config, context = json.loads(json.dumps([settings.config, settings.context]))
    own, metadata = config.get("configurable"), config.get("metadata")
    if not isinstance(own, dict):
        own = config["configurable"] = {}
    # LangGraph copies these into the metadata, and will again.
    config["metadata"] = {k: v for k, v in metadata.items() if k not in own} if isinstance(metadata, dict) else {}
    return {"config": config, "context": context}


def _merged(old: Any, new: Any) -> Any:
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return new
    kept = {key: value for key, value in old.items() if not (new and _is_mask(key))}
    return {**kept, **{key: _merged(old.get(key), value) for key, value in new.items()}}


def _is_mask(value: object) -> bool:
    return isinstance(value, str) and (MASK in value or value.startswith(NOT_RECORDED))


def _masks(value: Any, path: Path) -> Iterator[Withheld]:
    """By their text and not by the recording's list, since a redacted copy has more."""
    if _is_mask(value):
        yield Withheld(path, value)
    elif isinstance(value, dict) and (key := next(filter(_is_mask, value), None)):
        yield Withheld(path, f"{{{json.dumps(key)}: …}}")
    elif isinstance(value, dict | list):
        for part, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _masks(item, (*path, part))


def _at(value: Any, path: Path) -> Any:
    try:
        for part in path:
            value = value[part]
    except (LookupError, TypeError):
        return None
    return value


def _placeholders(value: Value, path: Path) -> Iterator[Path]:
    stop_if_cancelled()
    if isinstance(value, Encoded) and not _ANY_MASK.search(value.raw):
        return
    shape = value.shape
    if isinstance(shape, Fields | Items):
        for part, item in shape.fields.items() if isinstance(shape, Fields) else enumerate(shape.items):
            yield from _placeholders(item, (*path, part))
    elif (text := value.text) and (text == MASK or text.startswith(NOT_RECORDED)):
        yield path

"""Finding the value that a path names."""

import re
from collections.abc import Mapping

from inspector.codec.value import Built, Fields, Items, Value
from inspector.support.errors import InspectorError, did_you_mean, listing
from inspector.support.paths import Path, format_path
from inspector.support.units import count


def value_at(values: Mapping[str, Value], path: Path) -> tuple[Value, Path]:
    """The value, and its path in the standard form. Raises with what is there instead."""
    value: Value = Built(Fields(dict(values)))
    walked: Path = ()
    for part in path:
        where = format_path(walked) or "the state"
        shape = value.shape
        if isinstance(shape, Items):
            index = int(part) if re.fullmatch(r"-?[0-9]{1,18}", str(part)) else None
            if index is None or not -len(shape.items) <= index < len(shape.items):
                advice = f" Use an index from 0 to {len(shape.items) - 1}." if shape.items else ""
                raise InspectorError(
                    f"There is no [{part}] in {where}, a list of {count(len(shape.items), 'item')}.{advice}"
                )
            value, walked = shape.items[index], (*walked, index % len(shape.items))
        elif isinstance(shape, Fields):
            if str(part) not in shape.fields:
                known = f" It has {listing(list(shape.fields), 8)}." if shape.fields else " It is empty at this step."
                advice = _as_a_file(shape, path, walked) or did_you_mean(str(part), shape.fields) or known
                raise InspectorError(f"There is no '{part}' in {where}.{advice}")
            value, walked = shape.fields[str(part)], (*walked, str(part))
        else:
            raise InspectorError(f"There is no '{part}' in {where}, which has no parts. End the path there.")
    return value, walked


def _as_a_file(shape: Fields, path: Path, walked: Path) -> str:
    """A file's name has a dot, which a path splits at, and a deep agent keeps its files in one channel."""
    name, fields = ".".join(map(str, path[len(walked) :])), shape.fields
    if not walked and "files" in fields and (len(path) > 1 or name.startswith("/")):
        fields, walked = fields["files"].fields, ("files",)
    key = next((each for each in (name, f"/{name}") if each in fields), None)
    return f" For that name, write '{format_path((*walked, key))}'." if key else ""

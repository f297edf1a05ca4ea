"""Having the server leave out the threads that cannot be among those chosen."""

import re
from typing import Any

import msgspec

from inspector.store.mongodb.connection import Document
from inspector.store.mongodb.queries import Collections
from inspector.store.thread_filter import ThreadFilter, stored_values

# A dot or a dollar means something else to the server.
_PLAIN_KEY = re.compile(r"[\w -]+")


def candidate_ids(stored: Collections, wanted: ThreadFilter) -> list[str] | None:
    """None if the server can make none of the tests."""
    tests = [_holding(key, values) for key, values in wanted.meta.items() if _PLAIN_KEY.fullmatch(key)]
    recent = None if wanted.since is None else {"checkpoint_id": {"$gte": wanted.id_bounds[0]}}
    test = recent or next(filter(None, tests), None)
    if test is None:
        return None
    spans = ({**where, **test} for where in stored.ranges(stored.checkpoints))
    return [each for where in spans for (each,) in stored.grouped(stored.checkpoints, where, ["thread_id"])]


def _holding(key: str, typed: tuple[str, ...]) -> Document | None:
    """A leaf is its type and its bytes. Where those are not msgpack, as from JavaScript, the document passes."""
    values: list[Any] = [value for each in typed for value in stored_values(each)]
    if any(isinstance(value, list | dict) for value in values):
        return None
    try:
        numbers = [value for value in values if type(value) in (int, float)]
        leaves = [msgspec.msgpack.encode(value) for value in (*values, *map(int, numbers), *map(float, numbers))]
    except (OverflowError, UnicodeError):
        return None
    field = f"metadata.{key}"
    unknown = {field: {"$exists": True}, f"{field}.0": {"$ne": "msgpack"}}
    return {"$or": [{field: {"$in": leaves}}, unknown, {"metadata": {"$type": "binData"}}]}

"""The config that a plain checkpoint file keeps. LangGraph copies its texts, numbers and booleans into the metadata."""

from typing import Any

from inspector.codec.plain import TYPE_KEY, to_plain
from inspector.history.thread import Thread
from inspector.inprocess.credentials import MASK
from inspector.replay.recorded import RecordedRun
from inspector.replay.request import Request
from inspector.replay.target import Target
from inspector.replay.withheld import with_settings, withheld_in
from inspector.store.protocol import Store
from inspector.support.errors import listing
from inspector.support.keys import Key

# LangGraph's and LangChain's own. A `run_id` that is given again makes LangGraph ignore the input.
_OWN_KEYS = {"source", "step", "parents", "writes", "thread_id", "thread_ts", "run_id", "run_attempt"}
_OWN_KEYS |= {f"langgraph_{name}" for name in ("step", "node", "triggers", "path", "checkpoint_ns")}
_OWN_PREFIXES = ("__", "checkpoint_", "lc_", "ls_")


def with_stored_config(request: Request, thread: Thread, key: Key) -> tuple[Request, list[str]]:
    """And warnings. The file does not say which were metadata and which configurable, so each is given as both."""
    given = dict(request.config or {})
    configurable, metadata = given.get("configurable", {}), given.get("metadata")
    stored = _stored(thread, key)
    masked = [name for name, value in stored.items() if MASK in str(value)]
    stored = {name: configurable.get(name, value) for name, value in stored.items() if name not in masked}
    if stored:
        given["configurable"] = {**stored, **configurable}
        given["metadata"] = {**stored, **(metadata if isinstance(metadata, dict) else {})}
    lacking = [name for name in masked if name not in configurable]
    warnings = [f"The file has a mask in place of {listing(lacking)}. Give that with --config."] if lacking else []
    return request._replace(config=given, secret_keys=tuple(masked)), warnings


def settings_to_load_with(thread: Thread, key: Key, recorded: RecordedRun | None) -> Request:
    """Where no node will run, so that what a recording withheld can be left out."""
    if recorded is None:
        return with_stored_config(Request(), thread.unattached(), key)[0]
    settings = recorded.settings()
    if settings is None:
        return Request()
    return with_settings(Request(), settings, {each.name: "" for each in withheld_in(settings)})[0]


def for_factory(target: Target, request: Request, store: Store, thread_id: str) -> Target:
    config = dict(request.config or {})
    config["configurable"] = {**config.get("configurable", {}), "thread_id": thread_id}
    return target._replace(config=config, context=request.context, source=store.location)


def _stored(thread: Thread, key: Key) -> dict[str, Any]:
    """That of the invocation that first went on from the step, or else of the one that made it."""
    went_on = [child for child in sorted(thread.children(key)) if thread.outline(child).source == "loop"]
    key, seen = next(iter(went_on), key), set()
    while thread.outline(key).source in ("fork", "update") and key not in seen and (parent := thread.parent(key)):
        seen.add(key)
        key = parent
    metadata = to_plain(thread.metadata(key))
    return {
        name: value
        for name, value in (metadata if isinstance(metadata, dict) and TYPE_KEY not in metadata else {}).items()
        if isinstance(value, str | int | float) and name not in _OWN_KEYS and not name.startswith(_OWN_PREFIXES)
    }

"""Record what LangGraph's own get_state_history reports, as the expected result for a database."""

import dataclasses
import datetime
import decimal
import enum
import json
import sqlite3
import uuid

import msgspec
from langchain_core.messages import BaseMessage


def plain(value):
    """Reduce a live value to the JSON that check.py compares."""
    if isinstance(value, BaseMessage):
        fields = {"type": value.type, "content": value.content, "id": value.id}
        if getattr(value, "tool_calls", None):
            fields["tool_calls"] = [{"$has": {k: call[k] for k in ("name", "args", "id")}} for call in value.tool_calls]
        return {"$has": fields}
    if isinstance(value, enum.Enum):
        return {"$mentions": [str(value.value)]}
    if isinstance(value, datetime.datetime):
        return {"$mentions": [value.isoformat()]}
    if isinstance(value, (decimal.Decimal, uuid.UUID, datetime.date)):
        return {"$mentions": [str(value)]}
    if isinstance(value, (set, frozenset)):
        return {"$mentions": sorted(map(str, value))}
    if isinstance(value, bytes):
        return {"$mentions": []}
    if dataclasses.is_dataclass(value):
        return {f.name: plain(getattr(value, f.name)) for f in dataclasses.fields(value)}
    if hasattr(type(value), "model_fields"):
        return {name: plain(getattr(value, name)) for name in type(value).model_fields}
    if isinstance(value, dict):
        return {str(k): plain(v) for k, v in value.items()}
    if isinstance(value, (list, tuple)):
        return [plain(v) for v in value]
    return value


class Stored(msgspec.Struct):
    v: int
    channel_values: dict[str, msgspec.Raw] = {}


def stored_rows(connection):
    """Map each checkpoint id to its format version and its channels' undecoded values."""
    columns = {row[1] for row in connection.execute("PRAGMA table_info(checkpoints)")}
    key, tag = ("checkpoint_id", "type") if "type" in columns else ("thread_ts", "'json'")
    rows = {}
    for checkpoint_id, kind, blob in connection.execute(f"SELECT {key}, {tag}, checkpoint FROM checkpoints"):
        rows[checkpoint_id] = {"json": msgspec.json, "msgpack": msgspec.msgpack}[kind].decode(blob, type=Stored)
    return rows


def _id(config):
    keys = (config or {}).get("configurable", {})
    return keys.get("checkpoint_id") or keys.get("thread_ts")


def snapshot(state, rows):
    checkpoint_id = _id(state.config)
    record = {
        "checkpoint_id": checkpoint_id,
        "parent_id": _id(state.parent_config),
        "step": state.metadata["step"],
        "source": state.metadata.get("source"),
        "next": sorted(state.next),
        "values": plain(state.values),
        "v": rows[checkpoint_id].v,
        "sizes": {name: len(raw) for name, raw in rows[checkpoint_id].channel_values.items()},
    }
    if hasattr(state, "tasks"):
        record["tasks"] = [
            {
                "id": task.id,
                "name": task.name,
                "error": None if task.error is None else str(task.error),
                "interrupts": [plain(i.value) for i in getattr(task, "interrupts", ())],
            }
            for task in state.tasks
        ]
    return record


def expectation(graph, status, thread, namespaces, rows):
    histories = {}
    for ns in namespaces:
        config = {"configurable": {"thread_id": thread, "checkpoint_ns": ns}}
        histories[ns] = [snapshot(state, rows) for state in graph.get_state_history(config)]
    return {"status": status, "histories": histories}


def record(path, connection: sqlite3.Connection, runs):
    """Write PATH's expected file. `runs` maps a thread id to its graph and its final status."""
    rows = stored_rows(connection)
    columns = {row[1] for row in connection.execute("PRAGMA table_info(checkpoints)")}
    threads = {}
    for thread, (graph, status) in runs.items():
        namespaces = [""]
        if "checkpoint_ns" in columns:
            query = "SELECT DISTINCT checkpoint_ns FROM checkpoints WHERE thread_id = ? ORDER BY 1"
            namespaces = [ns for (ns,) in connection.execute(query, (thread,))]
        threads[thread] = expectation(graph, status, thread, namespaces, rows)
    text = json.dumps(threads, ensure_ascii=False, indent=1)
    path.with_suffix(".expected.json").write_text(text + "\n", encoding="utf-8")
    connection.commit()
    connection.close()
    print(f"{path.name}: {len(threads)} threads, {len(rows)} checkpoints")

"""A thread as one JSON document: each step with its changes, and the state at the head."""

from typing import Any

import msgspec

from inspector.analysis.diff.comparison import Comparison
from inspector.analysis.finding import Finding
from inspector.api.records import diff_record, finding_record, snapshot_record
from inspector.codec.channels import START, is_routing
from inspector.codec.plain import to_plain
from inspector.history.thread import Thread
from inspector.support.errors import InspectorError
from inspector.support.keys import Key
from inspector.support.pacing import Progress


def write_json(path: str, thread: Thread, findings: list[Finding], is_redacted: bool, progress: Progress) -> None:
    head, keys = thread.head(), thread.oldest_first()
    opening = {
        "thread_id": thread.id,
        "status": thread.snapshot(head).status,
        "redacted": is_redacted,
        "findings": [finding_record(finding) for finding in findings],
        "head": snapshot_record(thread, head, to_plain),
    }
    with open(path, "wb") as file:
        file.write(msgspec.json.encode(opening)[:-1] + b',"steps":[')
        for done, key in enumerate(keys):
            progress("writing", done, len(keys))
            file.write((b",\n" if done else b"\n") + msgspec.json.encode(_step(thread, key)))
        file.write(b"\n]}\n")


def _step(thread: Thread, key: Key) -> dict[str, Any]:
    try:
        changes = diff_record(Comparison(thread, key)).changes
    except InspectorError:  # this row or its parent cannot be read
        changes = None
    given = thread.checkpoint(key).body.channels.get(START)
    writes = [
        {"node": task.name, "task_id": task.id, "channel": row.channel, "value": to_plain(row.value)}
        for task in thread.snapshot(key).tasks
        for row in task.rows
        if not is_routing(row.channel)
    ]
    return {
        "ns": key.ns,
        **msgspec.to_builtins(snapshot_record(thread, key, None)),
        "input": given and to_plain(given),
        "changes": changes,
        "writes": writes,
        "metadata": to_plain(thread.metadata(key)),
    }

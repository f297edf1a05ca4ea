"""A thread as one JSON document: each step with its changes, and the state at the head."""

from collections.abc import Iterator
from typing import Any

import msgspec

from inspector.api.checks import finding_record
from inspector.api.diff import DiffView
from inspector.api.export import Report
from inspector.api.exported_calls import exported_calls, tracebacks
from inspector.api.store_calls import store_calls_of
from inspector.api.views import StepView
from inspector.codec.channels import START, is_routing
from inspector.codec.plain import to_plain
from inspector.support.errors import InspectorError


def thread_document(report: Report) -> Iterator[bytes]:
    thread, keys = report.thread, report.thread.history.oldest_first()
    opening = {
        "thread_id": thread.id,
        "status": thread.status,
        "redacted": report.is_redacted,
        "findings": [finding_record(finding) for finding in report.findings],
        "head": thread.head().record(),
    }
    yield msgspec.json.encode(opening)[:-1] + b',"steps":['
    for done, key in enumerate(keys):
        report.progress("writing", done, len(keys))
        yield (b",\n" if done else b"\n") + msgspec.json.encode(_step(thread.at(key)))
    if thread.recorded:
        yield b'\n],"tracebacks":' + msgspec.json.encode(tracebacks(thread)) + b',"calls":['
        for call in exported_calls(thread, report.progress):
            yield (b",\n" if call.number else b"\n") + msgspec.json.encode(call.record())
        if (stores := store_calls_of(thread)).all:
            yield b'\n],"store_calls":['
            for number, each in enumerate(stores.all):
                yield (b",\n" if number else b"\n") + msgspec.json.encode(stores.record(each))
    yield b"\n]}\n"


def _step(step: StepView) -> dict[str, Any]:
    thread, key = step.located
    try:
        changes = DiffView(step).record().changes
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
        **msgspec.to_builtins(step.record(None)),
        "input": given and to_plain(given),
        "changes": changes,
        "writes": writes,
        "metadata": to_plain(thread.metadata(key)),
    }

"""A checkpoint's channel values as the graph sees them, and the edits of them."""

from __future__ import annotations

from typing import Any

from pydantic import ValidationError

from ..protocol import PlannedEdit
from . import Refusal, suggestion
from .editing import ABSENT, checked, complaint, with_value

INPUT_TASK = "00000000-0000-0000-0000-000000000000"


def command_updates(saved: Any) -> list[tuple[str, Any]]:
    return [(name, value) for task_id, name, value in saved.pending_writes or () if task_id == INPUT_TASK]


def stored_values(graph: Any, saver: Any, saved: Any) -> dict[str, Any]:
    """With each DeltaChannel rebuilt by its real reducer, and any Command's update applied."""
    values = dict(saved.checkpoint["channel_values"])
    deltas = [
        name
        for name, channel in graph.channels.items()
        if hasattr(channel, "replay_writes") and name in saved.checkpoint["channel_versions"]
    ]
    missing = [name for name in deltas if name not in values]
    histories = saver.get_delta_channel_history(config=saved.config, channels=missing) if missing else {}
    for name in deltas:
        channel = graph.channels[name].from_checkpoint(values.get(name, histories.get(name, {}).get("seed")))
        channel.replay_writes(histories.get(name, {}).get("writes", []))
        values[name] = channel.get()
    for name, value in command_updates(saved):
        if name in graph.channels:
            values[name] = reduced(graph.channels[name], values.get(name, ABSENT), value)
    return values


def unwritten_deltas(graph: Any, saved: Any) -> dict[str, Any]:
    """Each DeltaChannel that the next step wrote first, empty. A fork without it would be read with those writes."""
    written = {name for _, name, _ in saved.pending_writes or ()} - saved.checkpoint["channel_versions"].keys()
    channels = {name: graph.channels.get(name) for name in written}
    return {name: each.from_checkpoint(None).get() for name, each in channels.items() if hasattr(each, "replay_writes")}


def apply_edits(graph: Any, values: dict[str, Any], edits: list[PlannedEdit], what: str = "edit of") -> list[str]:
    """Changes `values`, and gives the names of the channels that were edited."""
    schema = getattr(getattr(graph, "builder", None), "state_schema", None)
    for edit in edits:
        name = edit.channel
        try:
            if name not in graph.channels or name.startswith(("branch:", "join:")):
                raise Refusal(f"the graph has no such channel.{suggestion(name, graph.channels)}")
            if edit.through_reducer:
                values[name] = reduced(graph.channels[name], values.get(name, ABSENT), edit.value)
            else:
                values[name] = with_value(values.get(name, ABSENT), edit.path, edit.value)
            values[name] = checked(schema, values, name)
        except Exception as error:
            why = complaint(error.errors()[0]) if isinstance(error, ValidationError) else str(error).partition("\n")[0]
            stop = "" if why.endswith((".", "?")) else "."
            raise Refusal(f"The {what} {edit.shown} is not valid: {why}{stop}") from None
    return list(dict.fromkeys(edit.channel for edit in edits))


def reduced(channel: Any, value: Any, write: Any) -> Any:
    live = channel.copy() if value is ABSENT else channel.from_checkpoint(value)
    live.update([write])
    return live.get() if hasattr(live, "replay_writes") else live.checkpoint()

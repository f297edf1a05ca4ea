"""Channels whose value is not simply in the checkpoint."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from langgraph._internal._typing import MISSING
from langgraph.checkpoint.serde import types

COUNTERS = "counters_since_delta_snapshot"


def names_of(channels: Mapping[str, Any], class_name: str) -> list[str]:
    """By name, since older releases lack these classes."""
    return [name for name, each in channels.items() if any(k.__name__ == class_name for k in type(each).__mro__)]


def current_values(channels: Mapping[str, Any], names: Iterable[str]) -> dict[str, Any]:
    values = ((name, channels[name].checkpoint()) for name in names if name in channels)
    return {name: value for name, value in values if value is not MISSING}


def made_whole(
    checkpoint: Mapping[str, Any], channels: Mapping[str, Any], deltas: Iterable[str], transcripts: Iterable[str]
) -> Mapping[str, Any]:
    """With a snapshot of those DeltaChannels, and the messages of those TranscriptChannels in place of a pointer."""
    written = checkpoint["channel_versions"]
    values = {name: types._DeltaSnapshot(channels[name].get()) for name in deltas if _is_set(name, written, channels)}
    values.update({name: channels[name].get() for name in transcripts if _is_set(name, written, channels)})
    return {**checkpoint, "channel_values": {**checkpoint["channel_values"], **values}} if values else checkpoint


def _is_set(name: str, written: Mapping[str, Any], channels: Mapping[str, Any]) -> bool:
    return name in written and bool(channels[name].is_available())


def without_counters(metadata: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in metadata.items() if key != COUNTERS}


class DeltaSchedule:
    """When a saver would be given a DeltaChannel's snapshot. With no saver, LangGraph's counters never start again."""

    def __init__(self, channels: Mapping[str, Any]) -> None:
        self._every = {name: channels[name].snapshot_frequency for name in names_of(channels, "DeltaChannel")}
        self._at_snapshot: dict[str, tuple[int, int]] = {}

    def due(self, metadata: Mapping[str, Any]) -> tuple[list[str], Mapping[str, Any]]:
        """And the metadata, with counters that start at each snapshot."""
        due, counters = [], {}
        for name, (updates, steps) in (metadata.get(COUNTERS) or {}).items():
            before = self._at_snapshot.get(name, (0, 0))
            # An input that goes straight to the channel is in no write.
            if updates - before[0] >= self._every[name] or (updates and metadata["source"] == "input"):
                due.append(name)
                self._at_snapshot[name] = (updates, steps)
            else:
                counters[name] = (updates - before[0], steps - before[1])
        return due, {**without_counters(metadata), **({COUNTERS: counters} if counters else {})}

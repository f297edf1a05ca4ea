"""Which nodes run next, worked out without the graph's code."""

from collections.abc import Iterable

from inspector.codec.channels import NOT_NODES, START, target_of
from inspector.codec.checkpoint import Version
from inspector.history.outline import Outline


class Wiring:
    """What some checkpoints reveal of their graph. `versions_seen` only grows, so the last ones reveal most."""

    def __init__(self, outlines: Iterable[Outline] = ()) -> None:
        # Every node or task that ran, and the channels that have triggered it.
        self.triggers: dict[str, set[str]] = {}
        self.joins: set[str] = set()
        self.delta_channels: set[str] = set()
        for outline in outlines:
            for node, seen in outline.versions_seen.items():
                if node not in NOT_NODES:
                    self.triggers.setdefault(node, set()).update(seen)
            self.joins.update(name for name in outline.versions if name.startswith("join:"))
            self.delta_channels.update(outline.delta_channels)


def triggered_nodes(outline: Outline, wiring: Wiring) -> dict[str, list[str]]:
    """Each node that is due, and the channels that make it so. Sends are in `outline.sends`."""
    pairs = {(node, channel) for channel in outline.ready if (node := target_of(channel))}
    for known in (outline.versions_seen, wiring.triggers):
        for node, channels in known.items():
            if node not in NOT_NODES and not outline.ready.isdisjoint(channels):
                pairs.update((node, channel) for channel in outline.ready.intersection(channels))
    if START in outline.ready and all(channel != START for _, channel in pairs):
        pairs.add((START, START))  # unless an entrypoint is known to take the input

    due: dict[str, list[str]] = {}
    for node, channel in sorted(pairs):
        if is_newer(outline.versions.get(channel), outline.versions_seen.get(node, {}).get(channel)):
            due.setdefault(node, []).append(channel)
    return due


def is_newer(version: Version | None, seen: Version | None) -> bool:
    if not version or not seen:
        return bool(version)
    if isinstance(version, str) and isinstance(seen, str) and version.find(".") == seen.find(".") > 0:
        return version > seen
    return _number(version) > _number(seen)


def _number(version: Version) -> float:
    if not isinstance(version, str):
        return version
    whole = version.partition(".")[0]
    return int(whole) if whole.isdecimal() and len(whole) < 100 else 0

"""The items or fields of one channel, over every checkpoint of a thread."""

from collections import deque
from typing import Literal

from inspector.analysis.size.parts import Part, keys_in, scan_parts, stored_at, written_parts
from inspector.analysis.size.scan import SizeScan
from inspector.api.records import PartSize
from inspector.api.sizes import Describe
from inspector.history.lookup import find_group
from inspector.history.thread import Thread
from inspector.support.errors import InspectorError, did_you_mean
from inspector.support.paths import format_path, parse_path
from inspector.support.units import format_size


def parts_of(thread: Thread, scan: SizeScan, ns: str, typed: str, describe: Describe) -> tuple[list[PartSize], str]:
    """Rows that add up to the value in one graph, and a sentence that says so."""
    path = parse_path(typed)
    group = ns if ns in scan.namespaces else find_group(thread, ns)
    graph = f"the subgraph '{group}'" if group else "the root graph"
    channels = scan.namespaces[group].channels if group in scan.namespaces else {}
    channel = channels.get(str(path[0])) if path else None
    if channel is None:
        holder = next((name for name, usage in scan.namespaces.items() if path and path[0] in usage.channels), None)
        if holder is None:
            advice = did_you_mean(typed, scan.total.channels) or " Without --path, the channels are listed."
        else:
            advice = f" Use --ns '{holder}'." if holder else " Leave out --ns."
        raise InspectorError(f"In '{thread.id}', {graph} does not store '{typed}'.{advice}")
    found = deque(scan_parts(thread, group, path, describe), maxlen=1)[0]
    in_writes = not found.bytes
    if in_writes:
        found = written_parts(thread, group, path, describe)
        if not found.bytes:
            raise InspectorError(f"In '{thread.id}', {graph} does not store '{typed}'. Try --path {path[0]}.")
    parts = sorted(found.parts, key=lambda part: -part.bytes)
    if not parts and found.key:  # a text or the like is its own only part
        holders = (key for key in keys_in(thread, group) if path[0] not in thread.link(key).shared)
        copies = sum(stored_at(thread, key, path) is not None for key in holders)
        repeated = channel.repeated_bytes if len(path) == 1 else 0
        parts = [Part(path, found.key, 0, False, found.description, found.bytes, repeated, copies)]
    rows = [_record(part, "written" if in_writes else "stored") for part in parts]
    if len(path) == 1 and not in_writes and channel.write_bytes:
        rows.append(PartSize("writes", format_path(path), channel.write_bytes, 0, 0, None, None, "write rows"))
    if framing := found.bytes - sum(part.bytes for part in parts):
        rows.append(PartSize("framing", format_path(path), framing, 0, 0, None, None, "keys and headers"))
    scope = f"These add up to {format_size(sum(row.bytes for row in rows))}, and cover {graph} only."
    if in_writes:
        scope += " No checkpoint stores the value, so the parts are those of its write rows."
    return rows, scope + (" --ns names another graph." if len(scan.namespaces) > 1 else "")


def _record(part: Part, kind: Literal["stored", "written"]) -> PartSize:
    sizes = (part.bytes, part.repeated_bytes, part.copies)
    return PartSize(kind, format_path(part.path), *sizes, part.key.checkpoint_id, part.step, part.description)

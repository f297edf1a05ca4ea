"""A thread's links, in which a blob that several checkpoints share is charged to the first."""

from collections.abc import Iterable
from typing import TypeAlias

from inspector.store.protocol import Link

# The sizes of a row and of its metadata, and each blob's channel, version and size.
Measured: TypeAlias = tuple[int, int, list[tuple[str, str, int]]]


def links_of(rows: Iterable[tuple[str, str, int, str | None, Measured]]) -> list[Link]:
    """From each row's namespace, id, serial, parent and sizes, in the order of their keys."""
    links, seen = [], set[tuple[str, str, str]]()
    for ns, checkpoint_id, serial, parent_id, (size, metadata_size, blobs) in rows:
        shared = {channel: size for channel, version, size in blobs if (ns, channel, version) in seen}
        seen.update((ns, channel, version) for channel, version, _ in blobs)
        size += sum(blob[2] for blob in blobs)
        links.append(
            Link(ns, checkpoint_id, parent_id, size, metadata_size, serial, tuple(shared), sum(shared.values()))
        )
    return links

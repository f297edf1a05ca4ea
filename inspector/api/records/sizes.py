"""Where the bytes are."""

from typing import Literal

from msgspec import Struct


class StoreSize(Struct, frozen=True, omit_defaults=True):
    namespace: list[str]
    items: int
    bytes: int
    vector_bytes: int
    expired_items: int
    # Of the whole Store: the largest of its outermost namespaces.
    namespaces: "list[StoreSize] | None" = None


class ChannelSize(Struct, frozen=True):
    channel: str
    checkpoint_bytes: int
    write_bytes: int
    repeated_bytes: int
    disk_bytes: int


class ThreadSize(Struct, frozen=True):
    thread_id: str
    bytes: int
    repeated_bytes: int
    disk_bytes: int


class NamespaceSize(Struct, frozen=True):
    ns: str
    bytes: int


class PartSize(Struct, frozen=True):
    kind: Literal["stored", "written", "writes", "framing"]
    path: str
    bytes: int
    repeated_bytes: int
    copies: int
    checkpoint_id: str | None
    step: int | None
    preview: str


class NodeSize(Struct, frozen=True):
    node: str
    write_bytes: int


class RecordedSize(Struct, frozen=True):
    table: str
    holds: str
    bytes: int


class Sizes(Struct, frozen=True, omit_defaults=True, repr_omit_defaults=True):
    file_bytes: int
    breakdown: dict[str, int]
    channels: list[ChannelSize]
    threads: list[ThreadSize]
    namespaces: list[NamespaceSize] | None = None
    parts: list[PartSize] | None = None
    nodes: list[NodeSize] | None = None
    # What the figures leave out, or are not sure of.
    warnings: list[str] = []
    # These add up to the breakdown's `recording`.
    recording: list[RecordedSize] | None = None
    # Long-term memory, if it has items.
    store: StoreSize | None = None

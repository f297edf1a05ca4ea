"""What a database's bytes are spent on."""

from msgspec import Struct


class ChannelUsage(Struct, gc=False, array_like=True):
    checkpoint_bytes: int = 0
    write_bytes: int = 0
    # The parts of `checkpoint_bytes` that the parent checkpoint also held: as the whole value, as the items of a
    # list, and inside any other value that changed.
    unchanged_bytes: int = 0
    kept_item_bytes: int = 0
    kept_field_bytes: int = 0
    # What compression takes off `bytes` on disk.
    compressed_away: int = 0
    # In a subgraph, what else of `checkpoint_bytes` the graph that called it already held.
    inherited_bytes: int = 0

    @property
    def bytes(self) -> int:
        return self.checkpoint_bytes + self.write_bytes

    @property
    def disk_bytes(self) -> int:
        return self.bytes - self.compressed_away

    @property
    def repeated_bytes(self) -> int:
        return self.unchanged_bytes + self.kept_item_bytes + self.kept_field_bytes + self.inherited_bytes

    def add(self, other: "ChannelUsage") -> None:
        self.checkpoint_bytes += other.checkpoint_bytes
        self.write_bytes += other.write_bytes
        self.unchanged_bytes += other.unchanged_bytes
        self.kept_item_bytes += other.kept_item_bytes
        self.kept_field_bytes += other.kept_field_bytes
        self.inherited_bytes += other.inherited_bytes
        self.compressed_away += other.compressed_away


class Usage(Struct, array_like=True):
    """Of one namespace of one thread. A large one may come in several pieces, which add up."""

    thread_id: str
    ns: str
    channels: dict[str, ChannelUsage]
    checkpoints: int = 0
    # Whole checkpoint blobs, which hold the channels' `checkpoint_bytes` and the `unreadable_bytes`.
    blob_bytes: int = 0
    unreadable_bytes: int = 0
    metadata_bytes: int = 0
    write_bytes: int = 0
    compressed_away: int = 0

    @property
    def bytes(self) -> int:
        return self.blob_bytes + self.metadata_bytes + self.write_bytes

    @property
    def disk_bytes(self) -> int:
        return self.bytes - self.compressed_away

    def add(self, other: "Usage") -> None:
        self.checkpoints += other.checkpoints
        self.blob_bytes += other.blob_bytes
        self.unreadable_bytes += other.unreadable_bytes
        self.metadata_bytes += other.metadata_bytes
        self.write_bytes += other.write_bytes
        self.compressed_away += other.compressed_away
        for name, channel in other.channels.items():
            own = self.channels.get(name)
            if own is None:
                own = self.channels[name] = ChannelUsage()
            own.add(channel)


class Space(Struct, frozen=True):
    # The database and its log, on disk.
    file_bytes: int
    log_bytes: int
    # The database as a reader sees it. Its newest pages may be only in the log.
    page_bytes: int
    free_bytes: int


class Orphans(Struct, frozen=True):
    """The write rows of one checkpoint that is not in the database."""

    thread_id: str
    ns: str
    checkpoint_id: str
    rows: int
    bytes: int
    holds_sends: bool

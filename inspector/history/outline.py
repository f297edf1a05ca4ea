"""What is worth remembering of a checkpoint once its blob is dropped."""

from msgspec import Struct

from inspector.codec.channels import FORMAT_WITH_NAMED_EDGES, ROUTING_PREFIXES, SENDS, is_bookkeeping, target_of
from inspector.codec.checkpoint import Version
from inspector.codec.sends import tools_called
from inspector.codec.value import Built, Encoded, Items, Value
from inspector.store.protocol import Checkpoint
from inspector.support.keys import Key
from inspector.support.times import iso_time, parse_time, time_of_id

_LARGEST_METADATA_KEPT = 1000
_LONGEST_VALUE_KEPT = 60


class Outline(Struct, frozen=True):
    key: Key
    parent_id: str | None
    size: int
    problem: str | None
    format_version: int
    created_at: str | None
    step: int | None
    source: str | None
    sizes: dict[str, int]
    # Of the channels that are state, and not bookkeeping.
    digests: dict[str, bytes]
    versions: dict[str, Version]
    versions_seen: dict[str, dict[str, Version]]
    # Channels that hold a value and would trigger a node that has not seen it.
    ready: frozenset[str]
    sends: tuple[str, ...]
    delta_channels: tuple[str, ...]
    # None if it is large, as in the releases that copy each step's writes into it.
    metadata: Value | None
    # The tool that each Send calls. Empty if none calls one.
    tools: tuple[str | None, ...] = ()
    # Channels whose value is no encoded bytes, and so may be encrypted, pickled or damaged.
    unopened: tuple[str, ...] = ()
    # The state's numbers, flags and short texts, so that their changes can be told without the blobs.
    short_values: dict[str, Value] = {}

    @property
    def time(self) -> float | None:
        return parse_time(self.created_at)

    @property
    def is_half_applied(self) -> bool:
        """Saved on exit after a reducer raised: nodes have seen their triggers, and those were never cleared."""
        return any(
            name.startswith("branch:to:")
            and self.versions_seen.get(target_of(name) or "", {}).get(name, "") == self.versions.get(name)
            for name in self.ready
        )

    @property
    def state_channels(self) -> list[str]:
        return list(self.digests)


def outline_of(checkpoint: Checkpoint) -> Outline:
    body, metadata = checkpoint.body, checkpoint.metadata
    has_node_channels = body.format_version < FORMAT_WITH_NAMED_EDGES
    sizes, digests, ready = {}, {}, []
    short_values: dict[str, Value] = {}
    unopened: tuple[str, ...] = ()
    for name, value in body.channels.items():
        sizes[name] = value.size
        if type(value) is Built:
            unopened += (name,)
        if not name.startswith(ROUTING_PREFIXES) or _is_open(name, value):
            ready.append(name)
        if not is_bookkeeping(name) and not (has_node_channels and _is_node_channel(name, value, checkpoint)):
            digests[name] = value.digest
            if sizes[name] <= _LONGEST_VALUE_KEPT and isinstance(value, Encoded):
                short_values[name] = value.detached()
    sends = sends_of(checkpoint)
    sent_to = tuple(send.text_field("node") or "?" for send in sends)
    return Outline(
        checkpoint.key,
        checkpoint.parent_id,
        checkpoint.size,
        body.problem,
        body.format_version,
        body.created_at or iso_time(time_of_id(checkpoint.key.checkpoint_id)),
        metadata.step,
        metadata.source,
        sizes,
        digests,
        body.versions,
        body.versions_seen,
        frozenset(ready),
        sent_to,
        metadata.delta_channels,
        metadata.value if metadata.value.size < _LARGEST_METADATA_KEPT else None,
        tools_called(sends, sent_to) if sends else (),
        unopened,
        short_values,
    )


def sends_of(checkpoint: Checkpoint) -> list[Value]:
    sends = checkpoint.body.channels.get(SENDS) or checkpoint.body.pending_sends
    # Opened without being kept, since each Send may carry a copy of the state.
    shape = sends.open() if sends else None
    return shape.items if isinstance(shape, Items) else []


def _is_node_channel(name: str, value: Value, checkpoint: Checkpoint) -> bool:
    """Such a channel holds its own name. State may too, so the name must also be known as a node's."""
    if value.size > 6 * len(name) + 8 or value.text != name:
        return False
    is_edit = checkpoint.metadata.source == "update"  # update_state writes as a node that need not have run
    return is_edit or name in checkpoint.body.versions_seen


def _is_open(name: str, value: Value) -> bool:
    """A join waits for all its sources, and a deferred node for the end of the run."""
    if value.size > len("null") and value.is_null:
        return False  # JS keeps an emptied channel, as `undefined`
    parts = value.items if value.size > 1 else []
    if len(parts) == 2 and isinstance(finished := parts[1].primitive, bool):
        return finished
    if name.endswith("::then"):  # holds the nodes awaited and the nodes seen
        return len(parts) == 2 and 0 < len(parts[0].items) == len(parts[1].items)
    if name.startswith("join:"):
        sources = name.removeprefix("join:").rpartition(":")[0]
        return len("+".join(part.text or "" for part in parts)) == len(sources)
    return True
